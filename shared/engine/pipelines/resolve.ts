import { takesNoRelease } from "../../decide/member/obstacles.ts";
import { type Fleet, type Selection, selectGroups } from "../../decide/pipeline/selection.ts";
import type { Resolution } from "../../decide/pipeline/start.ts";
import { unreadableImage } from "../../decide/templates/refusals.ts";
import { imageAt } from "../../decide/templates/resolve.ts";
import { type GroupKey, groupId } from "../../manifest/group-id.ts";
import { imagePath } from "../../manifest/image-link.ts";
import { nameOf, resourcePath } from "../../manifest/links.ts";
import type { PipelineManifest } from "../../manifest/pipeline/types.ts";
import type { Cause } from "../../model/cause.ts";
import type { ReleasedValues } from "../../model/member-commands.ts";
import { isActive } from "../../model/rollout-state.ts";
import { managesProject, type Settings } from "../../model/settings.ts";
import { listOf } from "../../model/wording.ts";
import { lookUp } from "../groups/look-up.ts";
import { inBatches } from "../loop/batches.ts";
import type { Compute, Store } from "../ports.ts";

/** All that it takes to work a release out. It is only read, so `release start --dry-run` does the same. */
export interface Sources {
  store: Pick<Store, "load" | "summaries">;
  compute: Compute;
  /** Unknown to the command line. */
  settings?: Settings;
}

export async function readFleet({ store, settings }: Omit<Sources, "compute">): Promise<Fleet> {
  const summaries = await store.summaries();
  const managed = summaries.filter(
    ({ deleted, project }) => !deleted && (!settings || managesProject(settings, project)),
  );
  const labelled = await inBatches(managed, async ({ group, labels }) => {
    return [group, labels ?? (await store.load(group))?.record.intent.labels ?? {}] as const;
  });
  return new Map(labelled);
}

export type FleetReader = () => Promise<Fleet>;

/** Reads on first use and never again, so all that judges one command sees the same groups. */
export function fleetReader(sources: Omit<Sources, "compute">): FleetReader {
  let fleet: Promise<Fleet> | undefined;
  return () => {
    fleet ??= readFleet(sources);
    return fleet;
  };
}

/** Fixes a release's groups and its image, or says why it cannot start. */
export async function resolveRelease(
  sources: Sources,
  { metadata, spec }: Pick<PipelineManifest, "metadata" | "spec">,
  { template, image, machineType, metadata: items }: ReleasedValues,
  fleet = fleetReader(sources),
): Promise<Resolution | Cause> {
  const selection = selectGroups(spec, await fleet());
  const [first] = selection.refusals;
  if (first) return { reason: first.reason, message: selection.refusals.map(({ message }) => message).join("\n") };

  const members = await inBatches(groupsOf(selection), async (group) => {
    const { record } = (await sources.store.load(group)) ?? {};
    const stable = record?.rollouts.stable?.template;
    const isMoving = isActive(record?.rollouts.current) || record?.intent.releases?.request !== undefined;
    return { group, isMoving, unfit: record && takesNoRelease(record), runs: stable && nameOf(stable) };
  });
  const { group, unfit } = members.find((member) => member.unfit) ?? {};
  if (unfit)
    return { ...unfit, message: `${group} can take no release: ${unfit.message}; change that, or leave it out` };

  const lacking = template === undefined ? undefined : await missingTemplate(sources, template, groupsOf(selection));
  if (lacking) return lacking;
  const link = image && imagePath(image, metadata.project);
  const lookups = await lookUp(sources.compute, link ? [link] : []);
  const fixed = link && imageAt({ lookups, vms: [] }, link);
  if (link && !fixed) return unreadableImage(link, lookups[link]);
  const values = { template, image: fixed, machineType, metadata: items };
  return {
    values,
    selection,
    isAnyMoving: members.some(({ isMoving }) => isMoving),
    running: new Map(members.map((member) => [member.group, member.runs])),
  };
}

function groupsOf({ stages }: Selection): GroupKey[] {
  return stages.flatMap(({ groups }) => groups);
}

/** A bare name means a template in each group's own project. */
async function missingTemplate({ compute }: Sources, template: string, groups: GroupKey[]): Promise<Cause | undefined> {
  const pathFor = (group: GroupKey): string => resourcePath("instanceTemplates", template, groupId(group));
  const lookups = await lookUp(compute, groups.map(pathFor));
  const lacking = groups.filter((group) => lookups[pathFor(group)]?.kind !== "found");
  if (lacking.length === 0) return undefined;
  const paths = listOf([...new Set(lacking.map(pathFor))]);
  const fix = "create it there, or release an image or metadata, for which Drover makes the templates";
  return {
    reason: "UnknownTemplate",
    message: `${listOf(lacking)} would need ${paths}, which Drover cannot find; ${fix}`,
  };
}
