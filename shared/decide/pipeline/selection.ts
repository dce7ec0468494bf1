import { type GroupKey, groupId } from "../../manifest/group-id.ts";
import { matchesAnyPattern } from "../../manifest/group-pattern.ts";
import { formatCount, MAX_RELEASE_GROUPS } from "../../manifest/limits.ts";
import type { PipelineSpec, StageSpec } from "../../manifest/pipeline/types.ts";
import { type Labels, readSelector } from "../../manifest/selector.ts";
import type { Cause } from "../../model/cause.ts";
import { listOf } from "../../model/wording.ts";

/** The groups that Drover manages, with their labels. */
export type Fleet = ReadonlyMap<GroupKey, Labels>;

export interface Selection {
  stages: { stage: StageSpec; groups: GroupKey[] }[];
  /** Why no release can start. */
  refusals: Cause[];
  /** Groups that a selector matches and `members` keeps out. */
  outOfReach: GroupKey[];
}

/** Which groups each stage has now. A group belongs to the first stage that selects it. */
export function selectGroups({ stages, members }: PipelineSpec, fleet: Fleet): Selection {
  const all = [...fleet.keys()].sort();
  const taken = new Set<GroupKey>();
  const outOfReach = new Set<GroupKey>();
  const refusals: Cause[] = [];
  const selected = stages.map((stage) => {
    const named = stage.groups ?? all.filter(matcher(stage.selector ?? "", fleet));
    const reachable = named.filter((group) => !members || matchesAnyPattern(group, members) || !outOfReach.add(group));
    const groups = reachable.filter((group) => !taken.has(group));
    for (const group of groups) taken.add(group);
    const unknown = groups.filter((group) => !fleet.has(group));
    if (unknown.length > 0) refusals.push(unmanaged(stage, unknown));
    if (groups.length === 0) refusals.push(emptyStage(stage, named, reachable));
    return { stage, groups };
  });
  if (taken.size > MAX_RELEASE_GROUPS) refusals.push(tooManyGroups(taken.size));
  return { stages: selected, refusals, outOfReach: [...outOfReach] };
}

function matcher(selector: string, fleet: Fleet): (group: GroupKey) => boolean {
  const read = readSelector(selector);
  return (group) => "selects" in read && read.selects(fleet.get(group) ?? {});
}

function unmanaged({ name }: StageSpec, groups: GroupKey[]): Cause {
  const fix = "apply each group's manifest first, or take it out of the stage";
  return {
    reason: "NotManaged",
    message: `stage ${name} names ${listOf(groups)}, which Drover does not manage; ${fix}`,
  };
}

function emptyStage({ name, selector }: StageSpec, named: GroupKey[], reachable: GroupKey[]): Cause {
  const because = (why: string): Cause => ({ reason: "EmptyStage", message: `stage ${name} selects no group: ${why}` });
  if (named.length === 0) return because(`none has the labels ${selector}; drover get -l lists those that match`);
  if (reachable.length === 0) return because(`spec.members keeps out ${listOf(named)}; add a pattern that allows one`);
  return because(`earlier stages have taken ${listOf(reachable)}; narrow those, or remove this one`);
}

function tooManyGroups(count: number): Cause {
  const limit = `the limit is ${formatCount(MAX_RELEASE_GROUPS)}; split the pipeline`;
  return { reason: "TooManyGroups", message: `the stages select ${formatCount(count)} groups, but ${limit}` };
}

export function describeOutOfReach({ outOfReach }: Selection): string | undefined {
  return outOfReach.length > 0 ? `spec.members keeps out ${listOf(outOfReach)}` : undefined;
}

/** The projects of the groups that the stages name. */
export function projectsNamedIn({ stages }: PipelineSpec): string[] {
  return [...new Set(stages.flatMap(({ groups = [] }) => groups.map((group) => groupId(group).project)))];
}
