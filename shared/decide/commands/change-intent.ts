import { durationMs } from "../../manifest/duration.ts";
import { type GroupKey, groupKey } from "../../manifest/group-id.ts";
import { formatProblem } from "../../manifest/problems.ts";
import { ruleProblems } from "../../manifest/rules.ts";
import type { CommandOf, IntentCommand, ScheduleCommand } from "../../model/commands.ts";
import { newRecord } from "../../model/new-record.ts";
import type { GroupRecord } from "../../model/record.ts";
import { isActive } from "../../model/rollout.ts";
import { manifestOf } from "../../model/view.ts";
import { tombstone } from "../group/delete.ts";
import { announce, isPaused, mayUpdate, permits } from "../pass.ts";
import { supersede } from "../rollout/history.ts";
import { MIN, MODE } from "../size/bounds.ts";
import { isoTime, listOf } from "../wording.ts";
import { applyManifest } from "./apply.ts";
import { putInstances, removeInstances } from "./instances.ts";
import { steerRollout } from "./rollouts.ts";
import { accept, NOT_PERMITTED, refuse, superseded, type Times, type Verdict } from "./verdict.ts";

export function groupOf(command: IntentCommand): GroupKey {
  return command.type === "group.apply" ? groupKey(command.manifest.metadata) : command.group;
}

/** The record as the command would leave it. The record means nothing if the verdict is a refusal. */
export function changeIntent(
  previous: GroupRecord | undefined,
  command: IntentCommand,
  times: Times,
): { record: GroupRecord; verdict: Verdict } {
  const record = startingPoint(previous, command, times);
  const barred = barredByDeletion(previous, command, times);
  if (barred) return { record, verdict: barred };
  record.generation += 1;
  const verdict = carryOut(record, command, times);
  if (!verdict.accepted) return { record, verdict };
  // A rollout that starts afresh behind a delete answers for the canaries of the one that the delete cut short.
  if (previous?.intent.deletion && hasBegun(previous) && record.rollout) record.rollout.begun = true;
  if (record.intent.deletion?.orphan) return { record: tombstone(record, times.now), verdict };

  const changesInstances = command.type === "instance.put" || command.type === "group.apply";
  const problems = changesInstances ? ruleProblems(manifestOf(record)) : [];
  if (problems.length > 0) return { record, verdict: refuse("Invalid", listOf(problems.map(formatProblem), 10)) };
  tryEverythingAgain(record, times.now);
  return { record, verdict };
}

function hasBegun({ rollout }: GroupRecord): boolean {
  return isActive(rollout) && rollout.begun === true;
}

/** An apply calls off a delete that has not been sent. After one that has, it starts afresh, behind that call. */
function startingPoint(previous: GroupRecord | undefined, command: IntentCommand, { now }: Times): GroupRecord {
  const blank = newRecord(groupOf(command));
  if (!previous) return blank;
  const copy = structuredClone(previous);
  if (!copy.intent.deletion || command.type !== "group.apply") return copy;
  const { deletion, ...intent } = copy.intent;
  const mayBeGone = deletion?.finishedAt !== undefined || copy.action?.method === "delete";
  if (!mayBeGone) return { ...copy, intent };
  blank.intent.at = deletion?.at ?? 0;
  // Should the group survive, what Drover had taken over or taken down must still be put back.
  if (hasBegun(copy)) {
    supersede(copy, now, "the group was to be deleted");
    blank.revisions = copy.revisions;
  }
  const { generation, action, ownOperations, events, eventCount, asleep, borrowed, disrupted } = copy;
  return { ...blank, generation, action, ownOperations, events, eventCount, asleep, borrowed, disrupted };
}

function barredByDeletion(record: GroupRecord | undefined, command: IntentCommand, { at }: Times): Verdict | undefined {
  const deletion = record?.intent.deletion;
  if (command.type === "group.apply") return deletion && at < deletion.at ? superseded("a newer delete") : undefined;
  if (!record || deletion?.finishedAt !== undefined) {
    return refuse("NotManaged", `Drover does not manage ${command.group}; apply a manifest for it first`);
  }
  const mayFollow = ["group.delete", "group.pause", "group.resume"].includes(command.type);
  return deletion && !mayFollow ? refuse("Deleting", "the group is being deleted") : undefined;
}

/** Kept for later, these would be carried out, grant and all, by whichever apply next allows Update. */
const NEEDS_UPDATE: IntentCommand["type"][] = ["instance.put", "instance.remove", "schedule.override"];

function carryOut(record: GroupRecord, command: IntentCommand, times: Times): Verdict {
  if (NEEDS_UPDATE.includes(command.type) && !mayUpdate(record)) return NOT_PERMITTED;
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
    case "instance.remove":
      return removeInstances(record, command, times);
    case "schedule.override":
    case "schedule.clear":
      return setOverride(record, command, times);
    default:
      return steerRollout(record, command, times);
  }
}

function deleteGroup(record: GroupRecord, command: CommandOf<"group.delete">, { at }: Times): Verdict {
  const { intent, instances } = record;
  if (at < intent.at) return superseded("a newer apply");
  // A delete takes every part of the intent with it, so it loses to a newer command for any of them.
  const partsSetAt = [intent.templateAt, intent.override?.at, ...Object.values(instances).map((one) => one.at)];
  if (partsSetAt.some((setAt = at) => at < setAt)) return superseded("a newer command");
  const orphan = command.orphan || !permits(intent, "Delete");
  if (!orphan && !command.allowDestroy) {
    const fix = 'send it with --allow-destroy ("allowDestroy": true), or use --orphan to leave the group running';
    return refuse("NeedsAllowDestroy", `this destroys the group and its VMs; ${fix}`);
  }
  intent.deletion = { at: Math.max(at, intent.deletion?.at ?? at), orphan };
  const isOnLoan = record.asleep.length > 0 || Object.keys(record.borrowed).length > 0;
  const caveat = isOnLoan ? "; what a schedule, override or rollout has changed is not put back" : "";
  if (orphan) {
    const why = command.orphan ? "" : ", as spec.management.policies does not allow Delete";
    return accept(`Drover has let the group go and leaves it as it is${why}${caveat}`);
  }
  if (!intent.spec.manager) return accept(`the group is not Drover's, so only an autoscaler of Drover's goes${caveat}`);
  return accept(
    isPaused(record) ? "the group is paused, and is deleted once it is resumed" : "the group is being deleted",
  );
}

function setPause(record: GroupRecord, paused: boolean, { at, now }: Times): Verdict {
  if (at < (record.intent.pause?.at ?? at)) return superseded("a newer pause or resume");
  const message = paused ? "the group is paused" : "the group is no longer paused";
  if (isPaused(record) !== paused) {
    announce(record, now, {
      type: paused ? "group.paused" : "group.resumed",
      reason: paused ? "Paused" : "Resumed",
      message,
    });
  }
  record.intent.pause = { at, paused };
  return accept(record.intent.deletion && !paused ? `${message}, and its delete goes ahead` : message);
}

function setOverride({ intent, confirmed, status }: GroupRecord, command: ScheduleCommand, { at }: Times): Verdict {
  if (at < (intent.override?.at ?? at)) return superseded("a newer override");
  if (command.type === "schedule.clear") {
    intent.override = { at, until: 0, undone: intent.override ? intent.override.undone : true };
    return accept("the override is cleared");
  }
  const { size, min, wake } = command;
  intent.override = { at, until: at + durationMs(command.for), size, min, wake };
  // It may ask for the very value that has drifted, which is then work even where drift is not repaired.
  if (size !== undefined || (min ?? 0) > (status.manager?.targetSize ?? 0)) delete confirmed.size;
  if (size !== undefined) delete confirmed[MODE];
  if (min !== undefined) delete confirmed[MIN];
  return accept(`the override holds until ${isoTime(intent.override.until)}`);
}

/** Only new intent clears a backoff. A request in doubt keeps its id. */
function tryEverythingAgain(record: GroupRecord, now: number): void {
  const inDoubt = Object.entries(record.attempts).filter(([, attempt]) => attempt.repeat);
  record.attempts = Object.fromEntries(inDoubt.map(([key, attempt]) => [key, { ...attempt, notBefore: now }]));
  for (const disruption of Object.values(record.disrupted)) delete disruption.misses;
  delete record.updatesTaken;
  delete record.secret?.retryAt;
  Object.assign(record, { declined: {}, readBackoff: undefined, progressAt: now, dueAt: now });
  record.awaited ??= "update";
}
