import { type GroupKey, groupId } from "../../manifest/group-id.ts";
import { imagePath } from "../../manifest/image-link.ts";
import { nameOf, relativePath, sameResource } from "../../manifest/links.ts";
import { isFields } from "../../manifest/values.ts";
import type { Body } from "../../model/compute.ts";
import { digest } from "../../model/digest.ts";
import type { TemplateValues } from "../../model/releases.ts";
import type { FieldChange } from "../../model/status.ts";
import { bootDiskIn, type Template, type TemplateDisk, type TemplateProperties } from "../../model/template.ts";
import { shownValue } from "../../model/template-changes.ts";
import { differingKeys, valuesIn, viewOf } from "./values.ts";

/** A name has 63 characters, and the digest and its hyphen take 17. */
const MAX_STEM_LENGTH = 46;
const MAX_CHANGES_KEPT = 20;
const API_LINK = /^https:\/\/(?:www|compute)\.googleapis\.com\/compute\//;

/** The base's properties with these values laid over them. All else is kept as it was read, known to Drover or not. */
export function withValues(base: TemplateProperties, values: TemplateValues): TemplateProperties {
  const { image, machineType, metadata, labels } = viewOf(values);
  const copy = structuredClone(base);
  const disk = bootDiskIn(copy);
  if (image && disk) bootFrom(disk, image);
  if (machineType) copy.machineType = machineType;
  if (labels) copy.labels = { ...copy.labels, ...labels };
  if (metadata) {
    const items = new Map((copy.metadata?.items ?? []).map((item) => [item.key, item]));
    for (const [key, value] of Object.entries(metadata)) items.set(key, { ...items.get(key), key, value });
    copy.metadata = { ...copy.metadata, items: [...items.values()] };
  }
  // The server works these out from the contents.
  for (const part of [copy.metadata, copy.tags]) if (isFields(part)) delete part.fingerprint;
  return copy;
}

/** A disk has one source. */
function bootFrom(disk: TemplateDisk, image: string): void {
  const { sourceSnapshot: _snapshot, sourceSnapshotEncryptionKey: _key, ...params } = disk.initializeParams ?? {};
  disk.initializeParams = sameResource(params.sourceImage, image) ? params : { ...params, sourceImage: image };
}

/** The image or snapshot that its VMs boot from. */
export function bootImageOf(properties: TemplateProperties, project: string): string | undefined {
  const { sourceImage, sourceSnapshot } = bootDiskIn(properties)?.initializeParams ?? {};
  return sourceImage ? imagePath(sourceImage, project) : sourceSnapshot && relativePath(sourceSnapshot);
}

/** Two templates that make the same VMs give the same here, however Compute spells them. */
function essenceOf(properties: TemplateProperties, project: string): { values: TemplateValues; rest: Body } {
  const { machineType, labels, metadata: { items = [] } = {} } = properties;
  const metadata = Object.fromEntries(items.map(({ key, value = "" }) => [key, value]));
  const image = bootImageOf(properties, project);
  const { machineType: _type, labels: _labels, metadata: _metadata, ...rest } = withValues(properties, { image: "-" });
  return { values: valuesIn({ image, machineType, labels, metadata }, project), rest: plain(rest, project) as Body };
}

/** Compute may give a link in another API version, and the project's number for its id. */
function plain(value: unknown, project: string): unknown {
  if (Array.isArray(value)) return value.map((item) => plain(item, project));
  if (isFields(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item, project)]));
  const isLink = typeof value === "string" && API_LINK.test(value);
  return isLink ? relativePath(value).replace(/^projects\/\d+\//, `projects/${project}/`) : value;
}

/** In the group's project, and regional if the base is. The same group and properties always give the same name. */
export function pathOfCopy(group: GroupKey, from: string, properties: TemplateProperties): string {
  const { project, name } = groupId(group);
  const scope = /\/(regions\/[^/]+)\//.exec(from)?.[1] ?? "global";
  const hash = digest([group, essenceOf(properties, project)]);
  return `projects/${project}/${scope}/instanceTemplates/${name.slice(0, MAX_STEM_LENGTH)}-${hash}`;
}

/** A template has no labels of its own, so its description says whose it is. */
function markOf(group: GroupKey): string {
  return `Made by Drover for ${group}, and deleted once that group no longer needs it.`;
}

export function bodyOfCopy(group: GroupKey, path: string, properties: TemplateProperties): Template & Body {
  return { name: nameOf(path), description: markOf(group), properties };
}

export function isMadeFor(group: GroupKey, template: Template): boolean {
  return template.description === markOf(group);
}

/** A template, and the values in it that a manifest or a release set. */
interface Compared {
  properties: TemplateProperties;
  given: TemplateValues;
}

/**
 * Values come with what they were and become. Any other property that differs is only named, and so is the base's own
 * metadata, which may hold passwords.
 */
export function changesBetween(before: Compared, after: Compared, project: string): FieldChange[] {
  const [old, fresh] = [essenceOf(before.properties, project), essenceOf(after.properties, project)];
  const ofValues = differingKeys(old.values, fresh.values).map((key) => {
    const isPrivate = (values: TemplateValues, { given }: Compared): boolean =>
      key.startsWith("metadata.") && values[key] !== given[key];
    if (isPrivate(fresh.values, after)) return { path: key };
    const from = isPrivate(old.values, before) ? undefined : shownValue(key, old.values[key]);
    return { path: key, from, to: shownValue(key, fresh.values[key]) };
  });
  const others = Object.keys({ ...old.rest, ...fresh.rest }).filter(
    (key) => digest(old.rest[key]) !== digest(fresh.rest[key]),
  );
  return [...ofValues, ...others.map((path) => ({ path }))].slice(0, MAX_CHANGES_KEPT);
}
