import { matchesAnyPattern } from "../group-pattern.ts";
import { formatCount, MAX_MEMBER_PATTERNS, MAX_RELEASE_GROUPS, MAX_STAGES } from "../limits.ts";
import { type Path, under } from "../problems.ts";
import { exactlyOne, type Findings, repeats } from "../rules/finding.ts";
import type { Problem } from "../types.ts";
import type { PipelineManifest, PipelineSpec } from "./types.ts";

/** What the schema cannot see. */
export function pipelineProblems({ spec }: PipelineManifest): Problem[] {
  const excesses = [...sizeFindings(spec)];
  return under(["spec"], excesses.length > 0 ? excesses : stageFindings(spec));
}

function* sizeFindings({ stages, members }: PipelineSpec): Findings {
  const listed = stages.reduce((sum, { groups = [] }) => sum + groups.length, 0);
  yield* atMost(stages.length, MAX_STAGES, "stages", ["stages"]);
  yield* atMost(listed, MAX_RELEASE_GROUPS, "groups", ["stages"]);
  yield* atMost(members?.length ?? 0, MAX_MEMBER_PATTERNS, "patterns", ["members"]);
  if (stages.length === 0) yield { path: ["stages"], message: "is empty; add a stage with a selector or groups" };
  if (members?.length === 0) yield { path: ["members"], message: "is empty; add a pattern, or remove it" };
}

function* atMost(count: number, limit: number, noun: string, path: Path): Findings {
  if (count > limit) yield { path, message: `has ${formatCount(count)} ${noun}; the limit is ${formatCount(limit)}` };
}

function* stageFindings({ stages, members }: PipelineSpec): Findings {
  const names = stages.map(({ name }) => name);
  yield* repeats(names, (index) => ["stages", index, "name"]);
  for (const [index, stage] of stages.entries()) {
    const path = ["stages", index, "groups"];
    yield* exactlyOne(stage, ["selector", "groups"], ["stages", index]);
    if (stage.groups?.length === 0) yield { path, message: "is empty; name at least one group" };
    yield* repeats(stage.groups ?? [], (place) => [...path, place]);
    for (const [place, group] of stage.groups?.entries() ?? []) {
      if (!members || matchesAnyPattern(group, members)) continue;
      const message = `is ${group}, which no pattern in spec.members allows; add one, or remove the group`;
      yield { path: [...path, place], message };
    }
  }
}
