import type { GroupKey } from "../../manifest/group-id.ts";
import { matchesAnyPattern } from "../../manifest/group-pattern.ts";
import type { Cause } from "../../model/cause.ts";
import { type Command, subjectOf } from "../../model/commands.ts";
import { membersOf, type PipelineRecord } from "../../model/pipeline-record.ts";
import { PRIVILEGED_FLAGS, type TeamRule } from "../../model/teams.ts";
import { listOf } from "../../model/wording.ts";
import { durationMs } from "../../time/duration.ts";
import { type Fleet, selectGroups } from "../pipeline/selection.ts";

export interface Team {
  name: string;
  /** Absent for a team that the deployment no longer has. It may do nothing. */
  rule?: TeamRule;
}

function notAllowed({ name }: Team, what: string): Cause {
  return { reason: "NotAllowed", message: `team ${name} may not ${what}; its rule is in the deployment's teams` };
}

/** All that can be told from the command alone. A pipeline's also needs `pipelineOutOfReach`. */
export function teamRefusal(team: Team, command: Command): Cause | undefined {
  const { commands = [], allow, max_override: longest } = team.rule ?? {};
  if (!commands.includes(command.type)) return notAllowed(team, `send ${command.type}`);
  const { group } = subjectOf(command);
  const outside = group && groupsOutOfReach(team, [group]);
  if (outside) return outside;
  const given = new Map<string, unknown>(Object.entries(command));
  const flag = PRIVILEGED_FLAGS.find((one) => (given.get(one) ?? false) !== false && !allow?.includes(one));
  if (flag) return notAllowed(team, `use ${flag}`);
  const isTooLong = command.type === "schedule.override" && longest && durationMs(command.for) > durationMs(longest);
  return isTooLong ? notAllowed(team, `override for more than ${longest}`) : undefined;
}

/** `records` are the pipeline before and after a command. Its groups are those that it would select, and those of its releases. */
export function pipelineOutOfReach(team: Team, records: PipelineRecord[], fleet: Fleet): Cause | undefined {
  const members = records.flatMap(({ intent: { spec }, current, waiting }) => [
    ...(spec?.stages.flatMap(({ groups = [] }) => groups) ?? []),
    ...(spec ? selectGroups(spec, fleet).stages.flatMap(({ groups }) => groups) : []),
    ...[current, waiting].flatMap((release) => (release ? membersOf(release).map(({ group }) => group) : [])),
  ]);
  if (members.length > 0) return groupsOutOfReach(team, [...new Set(members)]);
  // With no group to go by, anybody could otherwise take any name.
  const [project = ""] = records[0]?.pipeline.split("/") ?? [];
  const projects = (team.rule?.groups ?? []).map((pattern) => `${pattern.split("/")[0]}/*/*`);
  return matchesAnyPattern(`${project}/-/-`, projects) ? undefined : notAllowed(team, `have pipelines in ${project}`);
}

function groupsOutOfReach(team: Team, groups: GroupKey[]): Cause | undefined {
  const outside = groups.filter((group) => !matchesAnyPattern(group, team.rule?.groups ?? []));
  return outside.length > 0 ? notAllowed(team, `act on ${listOf(outside)}`) : undefined;
}
