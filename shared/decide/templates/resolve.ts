import { groupId } from "../../manifest/group-id.ts";
import { nameOf } from "../../manifest/links.ts";
import type { Cause } from "../../model/cause.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { ReleaseRequest, TemplateCopy, TemplateValues } from "../../model/releases.ts";
import type { Image, Template } from "../../model/template.ts";
import { shownValue } from "../../model/template-changes.ts";
import { copyAt, originOf } from "../group/copies.ts";
import { foundAt, type Snapshot } from "../group/observed.ts";
import { changesBetween, pathOfCopy, withValues } from "./copy.ts";
import { machineTypePaths, recipeOf } from "./recipe.ts";
import {
  overridden,
  tooMuchMetadata,
  unfaithfulCopy,
  unknownMachineType,
  unreadableBase,
  unreadableImage,
  unusableImage,
} from "./refusals.ts";
import { valuesIn } from "./values.ts";

export type Sources = Pick<Snapshot, "manager" | "vms" | "lookups">;

/** The template that a request comes to. */
export interface Resolved {
  template: string;
  /** Absent when that is someone else's template, which the group already runs. */
  copy?: TemplateCopy;
  /** What the manifest's image means. */
  pinnedImage?: string;
}

/** All that `resolve` needs to have been looked up. */
export function sourcesOf(
  record: ReadonlyRecord,
  request: DeepReadonly<ReleaseRequest>,
  manager: Snapshot["manager"],
): string[] {
  const { from, before, manifest, released } = recipeOf(record, request, manager);
  const { image, machineType } = { ...manifest, ...released };
  const toPin = record.intent.releases?.pinnedImage ? undefined : manifest.image;
  const machineTypes = machineType ? machineTypePaths(record, manager, machineType).paths : [];
  return [from, before, image, toPin, ...machineTypes].filter((path) => path !== undefined);
}

/** The one image that a link to an image or a family means. Compute's own link may have the project's number. */
export function imageAt(sources: Sources, link: string): string | undefined {
  const image = foundAt<Image>(sources, link);
  return image && link.replace(/(?<=\/global\/images\/).*$/, image.name);
}

export function resolve(
  record: ReadonlyRecord,
  request: DeepReadonly<ReleaseRequest>,
  sources: Sources,
): Resolved | Cause {
  const { from, before, manifest, released } = recipeOf(record, request, sources.manager);
  const { project } = groupId(record.group);
  const base = foundAt<Template>(sources, from);
  if (!base) return unreadableBase(from, sources.lookups?.[from]);

  const named: TemplateValues = { ...manifest, ...released };
  const pinnedImage = record.intent.releases?.pinnedImage ?? (manifest.image && imageAt(sources, manifest.image));
  const image = named.image && imageAt(sources, named.image);
  const unread = (pinnedImage ? undefined : manifest.image) ?? (image ? undefined : named.image);
  if (unread) {
    const inManifest = valuesIn(record.intent.spec.template, project).image;
    return unreadableImage(unread, sources.lookups?.[unread], unread === pinnedImage ? inManifest : undefined);
  }

  const values = image ? { ...named, image } : named;
  const properties = withValues(base.properties ?? {}, values);
  const asked = [...Object.keys(request.values), ...(request.manifestKeys ?? [])].filter((key) => key in values);
  const bootsFrom = foundAt<Image>(sources, named.image);
  const refusal =
    unfaithfulCopy(record, from, properties, values) ??
    (bootsFrom && unusableImage(bootsFrom, properties)) ??
    (values.machineType ? unknownMachineType(record, sources, values.machineType) : undefined) ??
    tooMuchMetadata(properties) ??
    asked.map((key) => overridden(record, sources, key)).find(Boolean);
  if (refusal) return refusal;

  const running = foundAt<Template>(sources, before)?.properties;
  const changes = running
    ? changesBetween(
        { properties: running, given: copyAt(record, before)?.values ?? {} },
        { properties, given: values },
        project,
      )
    : firstChanges(from, values);
  const template = before && changes.length === 0 ? before : pathOfCopy(record.group, from, properties);
  if (template === before && !copyAt(record, before)) return { template, pinnedImage };
  const origin = record.intent.spec.template ? from : originOf(record, from);
  // The same release again is still the change that it was, and still a copy of its own base.
  const known = template === before ? copyAt(record, before) : undefined;
  const copy = {
    from: known && from === before ? known.from : from,
    values: known && from === before ? { ...known.values, ...values } : values,
    released: Object.keys(released),
    origin,
    changes: known ? [...known.changes] : changes,
    before: known ? known.before : before,
  };
  return { template, copy, pinnedImage };
}

/** With nothing to compare it with, a copy is known by what it sets. */
function firstChanges(from: string, values: TemplateValues): TemplateCopy["changes"] {
  const set = Object.entries(values).map(([key, value]) => ({ path: key, to: shownValue(key, value) }));
  return set.length > 0 ? set.slice(0, 5) : [{ path: "from", to: nameOf(from) }];
}
