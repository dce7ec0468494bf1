import { groupId, isZone } from "../../manifest/group-id.ts";
import { nameOf, relativePath, resourcePath, sameResource } from "../../manifest/links.ts";
import type { Manager } from "../../model/compute.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { ReleaseRequest, TemplateValues } from "../../model/releases.ts";
import { hasBegun } from "../../model/rollout-state.ts";
import { baseInManifest, copyAt, namedInManifest, originOf } from "../group/copies.ts";
import type { Snapshot } from "../group/observed.ts";
import { leavesTemplateToOthers, versionsOf } from "../group/versions.ts";
import { lastFinished } from "../rollout/history.ts";
import { isOnlyHotfix, isPausedByUser, leavesBehind, underWay } from "./overtaking.ts";
import { releasedIn, valuesIn, valuesWhere } from "./values.ts";

/** What a requested release is made of. An image may still be a family. */
export interface Recipe {
  from: string;
  manifest: TemplateValues;
  released: TemplateValues;
  /** The last finished revision's template. Absent for a group that is still to be made. */
  before?: string;
}

export function recipeOf(record: ReadonlyRecord, request: DeepReadonly<ReleaseRequest>, manager?: Manager): Recipe {
  const { spec } = record.intent;
  const before = finishedTemplate(record, manager);
  const finished = copyAt(record, before);
  const isAlone = leavesBehind(record, request);
  const kept = isOnlyHotfix(request) ? templateUnderHotfix(record, isAlone, before) : undefined;
  if (kept) {
    const copy = copyAt(record, kept);
    const released = releasedIn(copy);
    const manifest = valuesWhere(copy?.values ?? {}, (key) => !(key in released));
    return { from: copy?.from ?? kept, manifest, released: { ...released, ...request.values }, before };
  }
  // Going back to the template that the finished revision was made from is no change to the manifest.
  const goesBack = before && sameResource(originOf(record, before), namedInManifest(record));
  const coming = isAlone && goesBack ? undefined : comingFromManifest(record, before);
  const base = spec.template?.from ?? coming ?? before;
  const named = base ?? record.rollouts.current?.template ?? spec.manager?.instanceTemplate;
  // The manifest's new template has cleared what the last finished revision had.
  const earlier = isAlone ? releasedIn(coming ? undefined : finished) : releasedValues(record);
  // In a group that does not exist yet, the first release may not have been made either.
  const unfinished = base ? undefined : copyAt(record, named);
  return {
    from: unfinished?.from ?? resourcePath("instanceTemplates", named ?? "", groupId(record.group)),
    manifest: manifestValues(record),
    released: { ...earlier, ...request.values },
    before,
  };
}

/** What a hotfix builds on in place of the manifest, which may have a change that was paused or taken back. */
function templateUnderHotfix(record: ReadonlyRecord, isAlone: boolean, before: string | undefined): string | undefined {
  if (isAlone) return isPausedByUser(record) ? before : undefined;
  const standing = standingTemplate(record);
  return record.intent.spec.template && copyAt(record, standing) ? standing : undefined;
}

/** `manager.instanceTemplate`, while the group is on its way to that template or to a copy of it. */
function comingFromManifest(record: ReadonlyRecord, before: string | undefined): string | undefined {
  const [named, taking] = [namedInManifest(record), underWay(record)?.template];
  if (!named || !taking || sameResource(named, before)) return undefined;
  return [taking, copyAt(record, taking)?.from].some((one) => sameResource(one, named)) ? named : undefined;
}

function finishedTemplate({ intent, rollouts }: ReadonlyRecord, manager: Manager | undefined): string | undefined {
  const live = versionsOf(manager).map(({ instanceTemplate }) => relativePath(instanceTemplate))[0];
  if (hasBegun(rollouts)) return (rollouts.stable ?? lastFinished(rollouts))?.template ?? live;
  return (leavesTemplateToOthers(intent.spec) ? live : undefined) ?? rollouts.stable?.template ?? live;
}

/** The template that the group has or is taking. One that was judged bad or taken back is not built on. */
export function standingTemplate(record: ReadonlyRecord): string | undefined {
  return (underWay(record) ?? record.rollouts.stable)?.template;
}

export function releasedValues(record: ReadonlyRecord): TemplateValues {
  return releasedIn(copyAt(record, standingTemplate(record)));
}

/** With the image that a family meant when it was first released. */
export function manifestValues({ intent: { spec, releases }, group }: ReadonlyRecord): TemplateValues {
  const values = valuesIn(spec.template, groupId(group).project);
  return values.image && releases?.pinnedImage ? { ...values, image: releases.pinnedImage } : values;
}

/** Where to look for a machine type, and whether every one of those zones must have it. */
export function machineTypePaths(
  { group, intent }: ReadonlyRecord,
  manager: Manager | undefined,
  machineType: string,
): { paths: string[]; inEvery: boolean } {
  const { project, location } = groupId(group);
  const { zones = [], targetShape = "EVEN" } =
    manager?.distributionPolicy ?? intent.spec.manager?.distributionPolicy ?? {};
  const known = isZone(location) ? [location] : zones.map(({ zone }) => nameOf(zone));
  // Compute chooses a new group's zones. Some regions have no zone a, and others no zone d.
  const tried = known.length > 0 ? known : ["a", "b", "c"].map((letter) => `${location}-${letter}`);
  return {
    paths: tried.map((zone) => `projects/${project}/zones/${zone}/machineTypes/${machineType}`),
    inEvery: known.length > 0 && targetShape === "EVEN",
  };
}

/** Each pass looks whether the manifest's base is still there, unless it has a rollback to get on with. */
export function baseToWatch(record: ReadonlyRecord): string[] {
  const base = baseInManifest(record);
  return base && record.rollouts.current?.state !== "returning" ? [base] : [];
}

export function lacksBase(record: ReadonlyRecord, { lookups }: Pick<Snapshot, "lookups">): boolean {
  return lookups?.[baseInManifest(record) ?? ""]?.kind === "missing";
}
