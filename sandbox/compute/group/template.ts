import { isDeepStrictEqual } from "node:util";
import { imageBehind } from "../core/images.ts";
import { isObject, objectsIn, omit, valueAt } from "../core/json.ts";
import { parseLink, type Ref } from "../core/links.ts";
import type { Json } from "../core/types.ts";
import type { Disruption } from "./spec.ts";
import type { World } from "./world.ts";

export interface Template {
  ref: Ref;
  properties: Json;
  /** The labels that say how its VMs behave: its own, and over them its boot image's. */
  script: Json;
}

const DEFAULT_BOOT_SECONDS = 30;
const DEFAULT_ERROR_PERCENT = 0.1;

/** Throws 404 if the template has been deleted. */
export function templateAt(world: World, link: string): Template {
  const { ref, body } = world.resources.named(parseLink(link, "instanceTemplates", ""));
  const properties = isObject(body.properties) ? body.properties : {};
  const source = valueAt(bootDiskIn(properties), "initializeParams.sourceImage");
  const image = source ? imageBehind(world.resources, String(source), ref.project).image : undefined;
  return { ref, properties, script: Object.assign({}, properties.labels, image?.body.labels) };
}

const bootDiskIn = (properties: Json): Json | undefined => objectsIn(properties.disks).find((disk) => disk.boot);

export function labelsOf({ properties }: Template): Record<string, string> {
  const labels = isObject(properties.labels) ? properties.labels : {};
  return Object.fromEntries(Object.entries(labels).map(([key, value]) => [key, String(value)]));
}

export function metadataOf({ properties }: Template): Record<string, string> {
  const items = objectsIn(valueAt(properties, "metadata.items"));
  return Object.fromEntries(items.map(({ key, value }) => [String(key), String(value ?? "")]));
}

// A label value cannot hold a dot, so 0_5 is read as 0.5.
function numericLabel(template: Template, label: string, fallback: number): number {
  const value = Number(String(template.script[label]).replace("_", "."));
  return value >= 0 ? value : fallback;
}

export const bootSeconds = (template: Template): number =>
  numericLabel(template, "sandbox-boot-seconds", DEFAULT_BOOT_SECONDS);

export const errorPercent = (template: Template): number =>
  numericLabel(template, "sandbox-error-percent", DEFAULT_ERROR_PERCENT);

export const isFailing = (template: Template): boolean => template.script["sandbox-health"] === "failing";

/** The least that must be done to a VM to take it from one template to another. */
export function actionBetween(from: Template, to: Template): Disruption {
  if (from.properties === to.properties) return "NONE";
  const differIn = (part: (template: Template) => unknown): boolean => !isDeepStrictEqual(part(from), part(to));
  const bootDisk = ({ properties }: Template): unknown => bootDiskIn(properties);
  const fixedParts = ({ properties }: Template): unknown =>
    omit(properties, ["metadata", "labels", "tags", "disks", "machineType"]);

  if (differIn(bootDisk) || differIn(fixedParts)) return "REPLACE";
  if (differIn(({ properties }) => properties.machineType)) return "RESTART";
  if (differIn(metadataOf) || differIn(({ properties }) => omit(properties, ["metadata"]))) return "REFRESH";
  return "NONE";
}
