import { formatProblem, under } from "../../manifest/problems.ts";
import { ruleProblems } from "../../manifest/rules/all.ts";
import { checkSchema } from "../../manifest/schema/check.ts";
import { instancesSchema } from "../../manifest/schema/instances.ts";
import type { Problem } from "../../manifest/types.ts";
import { COMMANDS, groupOf, type IntentCommand } from "../../model/commands.ts";
import { departureOf, isTombstone } from "../../model/intent.ts";
import { newRecord } from "../../model/new-record.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { Times, Verdict } from "../../model/verdict.ts";
import { refuse, superseded } from "../../model/verdict.ts";
import { manifestOf } from "../../model/view.ts";
import { listOf } from "../../model/wording.ts";
import { isPermitted } from "../group/permissions.ts";
import { tombstone } from "../lifecycle/delete.ts";
import { applyManifest } from "./apply.ts";
import { deleteGroup, withDeletionCalledOff } from "./delete.ts";
import { editInstances, putInstances, removeInstances } from "./instances.ts";
import { obeyPipeline } from "./member.ts";
import { moveBorrowedSize } from "./named-vms.ts";
import { outstandingLoans } from "./orphan.ts";
import { setOverride } from "./override.ts";
import { setPause } from "./pause.ts";
import { restartEveryVm, restartNamedVms } from "./restarts.ts";
import { startRollout, steerRollout } from "./rollouts.ts";

/** The record as the command would leave it. The record means nothing if the verdict is a refusal. */
export function changeIntent(
  previous: GroupRecord | undefined,
  command: IntentCommand,
  times: Times,
): { record: GroupRecord; verdict: Verdict } {
  const copy = previous ? structuredClone(previous) : newRecord(groupOf(command));
  const record = command.type === "group.apply" ? withDeletionCalledOff(copy, times.now) : copy;
  const barred = deletionRefusal(previous, command, times) ?? policyRefusal(record, command);
  if (barred) return { record, verdict: barred };
  record.generation += 1;
  const verdict = carryOut(record, command, times);
  if (!verdict.accepted) return { record, verdict };
  if (record.intent.deletion?.orphan) return { record: tombstone(record, times.now), verdict };

  const changesConfigs = ["group.apply", "instance.put", "instance.edit"].includes(command.type);
  const problems = changesConfigs ? manifestProblems(record) : [];
  if (problems.length > 0) return { record, verdict: refuse("Invalid", listOf(problems.map(formatProblem), 10)) };
  moveBorrowedSize(previous, record);
  if (!COMMANDS[command.type].keepsClocks) tryEverythingAgain(record, times.now);
  record.dueAt = times.now;
  return { record, verdict };
}

/** Parts that are each valid may not be so together: an edit can name a disk's mode where there is no disk. */
function manifestProblems(record: GroupRecord): Problem[] {
  const edited = Object.entries(record.intent.instances).filter(([, instance]) => instance.edits);
  const checked = checkSchema(instancesSchema, Object.fromEntries(edited.map(([name, { spec }]) => [name, spec])));
  return "problems" in checked ? under(["spec", "instances"], checked.problems) : ruleProblems(manifestOf(record));
}

function deletionRefusal(
  record: GroupRecord | undefined,
  command: IntentCommand,
  { at, now }: Times,
): Verdict | undefined {
  const deletion = record && departureOf(record.intent);
  if (command.type === "group.apply") return deletion && at < deletion.at ? superseded("a newer delete") : undefined;
  if (record && command.type === "group.delete" && command.restore && outstandingLoans(record, now)) return undefined;
  if (!record || isTombstone(record)) {
    return refuse("NotManaged", `Drover does not manage ${command.group}; apply a manifest for it first`);
  }
  const isTooLate = deletion && !COMMANDS[command.type].followsDelete;
  return isTooLate ? refuse("Deleting", "the group is being deleted") : undefined;
}

function policyRefusal(record: GroupRecord, { type }: IntentCommand): Verdict | undefined {
  const { needs } = COMMANDS[type];
  if (!needs || isPermitted(record, needs)) return undefined;
  return refuse("NotPermitted", `spec.management.policies does not allow ${needs}; add it to the manifest first`);
}

function carryOut(record: GroupRecord, command: IntentCommand, times: Times): Verdict {
  switch (command.type) {
    case "group.apply":
      return applyManifest(record, command, times);
    case "group.delete":
      return deleteGroup(record, command, times);
    case "group.pause":
    case "group.resume":
      return setPause(record, command.type === "group.pause", times);
    case "instance.put":
      return putInstances(record, command, times);
    case "instance.edit":
      return editInstances(record, command, times);
    case "instance.remove":
      return removeInstances(record, command, times);
    case "instance.restart":
    case "instance.replace":
      return restartNamedVms(record, command, times);
    case "rollout.start":
      return startRollout(record, command, times);
    case "rollout.restart":
      return restartEveryVm(record, times);
    case "rollout.promote":
    case "rollout.pause":
    case "rollout.resume":
    case "rollout.abort":
    case "rollout.retry":
    case "rollout.undo":
      return steerRollout(record, command, times);
    case "schedule.override":
    case "schedule.clear":
      return setOverride(record, command, times);
    case "member.claim":
    case "member.start":
    case "member.soak":
    case "member.free":
    case "member.return":
      return obeyPipeline(record, command, times);
  }
}

/** Only new intent clears a backoff. A request in doubt keeps its id. */
function tryEverythingAgain(record: GroupRecord, now: number): void {
  const { calls, live, status } = record;
  const inDoubt = Object.entries(calls.attempts).filter(([, attempt]) => attempt.repeat);
  calls.attempts = Object.fromEntries(inDoubt.map(([key, attempt]) => [key, { ...attempt, notBefore: now }]));
  delete calls.readBackoff;
  delete calls.secret?.retryAt;
  for (const disruption of Object.values(live.disrupted)) delete disruption.misses;
  live.updatesTaken = {};
  live.declined = {};
  status.progressAt = now;
  status.awaited ??= "update";
}
