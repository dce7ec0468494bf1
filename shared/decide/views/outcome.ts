import type { Cause } from "../../model/cause.ts";
import { COMMANDS } from "../../model/commands.ts";
import { departureOf, unfinishedChange } from "../../model/intent.ts";
import type { Receipt } from "../../model/receipt.ts";
import type { GroupRecord } from "../../model/record.ts";
import { namedRestartIn } from "../../model/restarts.ts";
import type { Rollout } from "../../model/rollout.ts";
import { hasFailed, hasSucceeded, isActive, phaseOf, standingOf, strategyOf } from "../../model/rollout-state.ts";
import type { Activity, Rest } from "../../model/status.ts";
import { overrideIsOverruled } from "../group/drift.ts";
import { isPaused, mayUpdate } from "../group/permissions.ts";
import { restOf } from "../status/rests.ts";

export interface Outcome extends Cause {
  state: "working" | "done" | "failed" | "held" | "superseded";
  /** The release was judged bad. That tells `onFailure: pause` from any other hold. */
  releaseFailed?: true;
}

const STATE_OF: Record<Activity, Outcome["state"]> = {
  settled: "done",
  working: "working",
  held: "held",
  failed: "failed",
};

function outcome(state: Outcome["state"], { reason, message }: Cause): Outcome {
  return { state, reason, message };
}

function replacedBy(what: string): Outcome {
  return { state: "superseded", reason: "Superseded", message: `${what} has taken its place` };
}

/** How far the work that a command asked for has got. */
export function outcomeOf(record: GroupRecord | undefined, given: Receipt): Outcome {
  // A release that was accepted while Compute could not be read got its revision later.
  const late = record?.intent.releases?.lateVerdicts?.find(({ generation }) => generation === given.generation);
  const receipt = { ...given, ...late?.verdict };
  // A resume answers for the release that it let go on only if that fails.
  if (receipt.type === "group.resume" && !(record && wasJudgedBad(record, receipt))) receipt.revision = undefined;
  const result = stateOfWork(record, receipt);
  const isBad = (result.state === "held" || result.state === "failed") && record && wasJudgedBad(record, receipt);
  return isBad ? { ...result, releaseFailed: true } : result;
}

function wasJudgedBad({ rollouts: { current, revisions } }: GroupRecord, { revision }: Receipt): boolean {
  if (current?.revision === revision) return hasFailed(current);
  return revisions.some((past) => past.revision === revision && past.outcome === "Failed");
}

function stateOfWork(record: GroupRecord | undefined, receipt: Receipt): Outcome {
  if (!receipt.accepted) return outcome(receipt.reason === "Superseded" ? "superseded" : "failed", receipt);
  const { type, generation = 0, revision } = receipt;
  // Drover never removes a record, so the store has been emptied, as when a sandbox is started again.
  if (!record) return { state: "failed", reason: "NotFound", message: "Drover's record of the group is gone" };
  const { intent, status } = record;
  const rollout = record.rollouts.current;
  const restart = namesVmsToRestart(receipt) ? namedRestartIn(intent, generation) : undefined;
  if (restart?.missed && restart.pending.length === 0) return outcome("failed", restart.missed);
  const earlier = outcomeBeforeLaterCommands(record, receipt);
  if (earlier) return earlier;
  if (type === "group.delete" && !departureOf(intent)) return replacedBy("a newer apply");
  if (type !== "group.delete" && type !== "group.pause" && departureOf(intent)) return replacedBy("a delete");
  if (status.generation < generation) return outcome("working", { reason: "Accepted", message: receipt.message });
  const overtaken = overtakenBy(restOf(record), receipt);
  if (overtaken) return overtaken;

  const overall = overallOutcome(record);
  if (type === "group.pause") return isPaused(record) ? haltOutcome(record, receipt, overall) : replacedBy("a resume");
  if (intent.releases?.request?.generations.includes(generation) && overall.state !== "done") return overall;
  if (type === "rollout.pause") {
    if (!rollout || rollout.revision !== revision) return replacedBy("a newer rollout");
    if (isActive(rollout) && !rollout.controls.hold) return replacedBy("a newer rollout command");
    return haltOutcome(record, phaseOf(rollout), overall);
  }
  // An apply can take Update away from work that was accepted before it.
  const needsUpdate = type && COMMANDS[type].needs === "Update" && revision === undefined;
  if (needsUpdate && overall.state === "done" && status.conditions.some((one) => one.status !== "True")) {
    if (!mayUpdate(record)) return outcome("held", overall);
    // Status may be from before the apply that gave it back.
    if (status.generation < record.generation) return outcome("working", overall);
  }
  if (type?.startsWith("schedule.")) return sizeOutcome(record, receipt, overall);
  if (revision === undefined) return (overall.state === "held" && doneOnVms(record, receipt)) || overall;
  if (rollout?.revision !== revision) return pastOutcome(record, receipt);
  const result = rolloutOutcome(rollout, receipt, overall);
  return result.state === "done" && overall.state === "failed" && lacksProof(record, receipt) ? overall : result;
}

/** A command for VMs is done once they show it, whatever else is held. */
function doneOnVms(record: GroupRecord, receipt: Receipt): Outcome | undefined {
  const [ready] = record.status.conditions;
  if (ready?.status !== "True" || Object.keys(record.live.disrupted).length > 0) return undefined;
  return isShownByVms(record, receipt) ? outcome("done", ready) : undefined;
}

function namesVmsToRestart({ type }: Receipt): boolean {
  return type === "instance.restart" || type === "instance.replace";
}

function isShownByVms({ intent }: GroupRecord, receipt: Receipt): boolean {
  const { type, generation } = receipt;
  if (type === "rollout.restart") return !intent.restart;
  if (namesVmsToRestart(receipt)) return !namedRestartIn(intent, generation);
  return type?.startsWith("instance.") === true && !Object.values(intent.instances).some(unfinishedChange);
}

/** The VMs are not ready, and no step has seen them ready on the template since the command. */
function lacksProof({ rollouts, status }: GroupRecord, receipt: Receipt): boolean {
  if (asksToGoBack(receipt) || status.conditions[0]?.status === "True") return false;
  const { strategy, finishedAt = 0 } = rollouts.revisions.find(({ revision }) => revision === receipt.revision) ?? {};
  return strategy === "direct" || finishedAt < receipt.at;
}

/** Once the group has come to rest after a command, no later command changes its outcome. */
function outcomeBeforeLaterCommands(record: GroupRecord, receipt: Receipt): Outcome | undefined {
  const { type, generation = 0, revision } = receipt;
  const rest = record.status.rests?.find((one) => one.generation >= generation);
  // A group at rest is neither paused nor deleted, so it shows nothing of these.
  const asksToStop = type === "group.delete" || type === "group.pause" || type === "rollout.pause";
  if (!rest || rest.generation === record.generation || asksToStop) return undefined;
  const overtaken = overtakenBy(rest, receipt);
  if (overtaken) return overtaken;
  if (revision === undefined) return outcome("done", { reason: "Ready", message: "it finished before later commands" });
  if (rest.ended?.revision !== revision) return undefined;
  return outcome(rest.ended.succeeded === asksToGoBack(receipt) ? "failed" : "done", rest.ended);
}

/** What ended the command before its work was done: a later one, or the clock. */
function overtakenBy(later: Rest, { type, generation = 0 }: Receipt): Outcome | undefined {
  if (type === "group.apply" && later.changedIn > generation) return replacedBy("a newer apply");
  if (type?.startsWith("schedule.") && (later.overrideIn ?? 0) > generation) return replacedBy("a newer override");
  if (type === "schedule.override" && later.overrideMet === false) {
    return outcome("failed", {
      reason: "Expired",
      message: "the override ended before the group was ready at its size",
    });
  }
  if (type !== "rollout.restart" || (later.restartAbortedIn ?? -1) < generation) return undefined;
  return outcome("failed", { reason: "Aborted", message: "the restart was called off" });
}

/** A halt is done once Compute has been read since, and shows it. What else is failing is not its concern. */
function haltOutcome({ rollouts, calls, status }: GroupRecord, cause: Cause, overall: Outcome): Outcome {
  const isUnread = status.conditions.some((condition) => condition.status === "Unknown");
  if (isUnread || standingOf(rollouts.current) === "halting") return overall;
  return calls.action ? { ...overall, state: "working" } : outcome("done", cause);
}

function asksToGoBack({ type }: Receipt): boolean {
  return type === "rollout.abort" || type === "rollout.undo";
}

/** A newer rollout has begun. A release that had ended by then keeps its result. */
function pastOutcome({ rollouts: { revisions, current } }: GroupRecord, receipt: Receipt): Outcome {
  const past = revisions.find(({ revision }) => revision === receipt.revision);
  if (!past || past.outcome === "Superseded" || asksToGoBack(receipt)) {
    return replacedBy(current ? `revision ${current.revision}` : "a newer apply");
  }
  return outcome(past.outcome === "Succeeded" ? "done" : "failed", past);
}

function overallOutcome({ status }: GroupRecord): Outcome {
  const { conditions, workActivity, outage } = status;
  if (workActivity === "settled" && outage?.alarm) return outcome("failed", outage.alarm);
  // Work that is held is still held, whatever has become of the VMs meanwhile.
  const activity = workActivity ?? status.activity;
  const [ready, synced] = conditions;
  const telling = synced?.status === "True" ? ready : synced;
  return outcome(STATE_OF[activity], telling ?? { reason: "NotObserved", message: "the group has not been read yet" });
}

/** An override goes ahead whatever else is held, so only the VMs say whether it is done. */
function sizeOutcome(record: GroupRecord, receipt: Receipt, overall: Outcome): Outcome {
  const { status, calls } = record;
  const [ready, synced] = status.conditions;
  if (overall.state === "failed" || calls.action || !ready) return overall;
  if (overall.state === "held" && status.size?.resizeRequests) return overall;
  const isOverruled = receipt.type === "schedule.override" && overrideIsOverruled(record);
  if (isOverruled && synced) return overall.state === "working" ? overall : outcome("held", synced);
  if (ready.status === "True") return outcome("done", ready);
  if (status.workActivity && status.outage?.alarm) return outcome("failed", status.outage.alarm);
  return receipt.type === "schedule.clear" && overall.state === "held" ? overall : outcome("working", ready);
}

function rolloutOutcome(rollout: Rollout, receipt: Receipt, overall: Outcome): Outcome {
  const isDirect = (strategyOf(rollout) ?? "direct") === "direct";
  const isApply = receipt.type === "group.apply";
  const standing = standingOf(rollout);
  const cause = phaseOf(rollout);
  if (standing === "stalled") return outcome("failed", cause);
  if (standing === "halting") return overall;
  if (standing === "moving" || standing === "preparing")
    return isDirect || overall.state === "failed" ? overall : outcome("working", cause);
  // Whether it has ended or is held, the calls that make it so may still be on their way.
  if (overall.state === "working") return overall;
  if (standing) return outcome(isApply && standing === "notPermitted" ? "done" : "held", cause);
  if (asksToGoBack(receipt) === hasSucceeded(rollout)) return outcome("failed", cause);
  // An apply answers for the whole manifest.
  if (isApply && (overall.state !== "done" || isDirect)) return overall;
  const leftBehind = overall.reason === "VmsOutOfDate" ? `; ${overall.message}` : "";
  return outcome("done", { reason: cause.reason, message: cause.message + leftBehind });
}
