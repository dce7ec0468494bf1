import type { Happening } from "../../model/events.ts";
import { own } from "../../model/own.ts";
import { hasBegun, isHeld, standingOf } from "../../model/rollout-state.ts";
import { type Activity, type Condition, type Obstacle, type Status, workActivityOf } from "../../model/status.ts";
import { type Duration, durationMs, MINUTE, SECOND } from "../../time/duration.ts";
import { vmsInOwnTime } from "../disruption/stage.ts";
import type { Facts } from "../group/facts.ts";
import type { Findings } from "../group/findings.ts";
import { mayUpdate } from "../group/permissions.ts";
import { withStallCauses } from "../group/stall-causes.ts";
import type { Vm } from "../group/vm.ts";
import { deadlineOf } from "../rollout/deadline.ts";
import { readyCondition, syncedCondition } from "./conditions.ts";
import { reportOutage } from "./outage.ts";

const DEFAULT_TIMEOUT = "20m";

type Shown = "activity" | "workActivity" | "conditions" | "outage" | "obstacle" | "progressAt" | "awaited";

export interface ActivityReport extends Pick<Status, Shown> {
  events: Happening[];
  lookAgainAt: number[];
  /** When to see how unfinished work is getting on. */
  pollAt?: number;
}

/** Whether Drover is working on the group, whether that has taken too long, and how soon to look again. */
export function reportActivity(facts: Facts, findings: Findings): ActivityReport {
  const { record, manager, now } = facts;
  const { awaited, conditions } = record.status;
  const ready = readyCondition(facts, findings);
  const sync = syncedCondition(facts, findings);
  const obstacle = gravest(findings.obstacles);
  // Once a group has settled, VMs that come and go are Compute's business, unless they stay down.
  const awaitsVms = awaited && manager !== undefined && ready.status !== "True" && mayUpdate(record);
  const isWorking = sync.activity === "working" || (sync.activity === "settled" && awaitsVms);
  const progressAt = isWorking && wasAtRest(facts) ? now : (record.status.progressAt ?? now);
  const waitingOn = sync.condition.status === "True" ? ready : sync.condition;
  const overdue = isWorking && isOverdue(facts, progressAt) ? timedOut(facts, waitingOn, obstacle) : undefined;
  const work = overdue ? "failed" : isWorking ? "working" : sync.activity;
  const synced = overdue ?? sync.condition;
  const isUnfinished = isWorking || ready.status !== "True" || Object.keys(record.live.disrupted).length > 0;

  const isStalled = standingOf(record.rollouts.current) === "stalled";
  const limitMs = isWorking || isStalled ? durationMs(limitOf(facts)) : undefined;
  const vms = reportOutage(facts, { limitMs, isOverdue: overdue !== undefined || isStalled });
  // Work that is under way may be the cure, and a wait for it must go on.
  const workActivity = vms.outage?.alarm && (work === "settled" || work === "held") ? work : undefined;
  const activity = workActivity ? "failed" : work;

  const events = [...vms.events];
  // A failure is announced once for as long as it is shown under the same reason.
  const isNews = synced.reason !== conditions.find(({ type }) => type === "Synced")?.reason;
  if (work === "failed" && isNews) {
    events.push({ type: overdue ? "group.stuck" : "group.failed", reason: synced.reason, message: synced.message });
  }
  const hasRecovered = record.status.workActivity === "settled";
  if (activity === "settled" && (awaited || hasRecovered) && ready.status === "True") {
    events.push({ type: "group.ready", reason: "Ready", message: ready.message });
  }
  return {
    activity,
    workActivity,
    conditions: [ready, synced],
    outage: vms.outage,
    obstacle,
    progressAt: isUnfinished ? progressAt : undefined,
    awaited: work === "settled" ? undefined : awaited,
    events,
    lookAgainAt: [...(isUnfinished ? looksAtRefresh(facts, now - progressAt) : []), ...vms.lookAgainAt],
    pollAt: isUnfinished ? nextPollAt(facts, activity, now - progressAt) : undefined,
  };
}

function gravest(obstacles: Obstacle[]): Obstacle | undefined {
  const first = (...kinds: Obstacle["kind"][]): Obstacle | undefined =>
    obstacles.find(({ kind }) => kinds.includes(kind));
  const lasting = obstacles.find(({ kind, endsByClock }) => kind === "hold" && !endsByClock);
  return first("refusal", "failure") ?? lasting ?? first("wait") ?? first("hold");
}

/** Time for which a VM was down before any work began does not count against that work. */
function wasAtRest({ record: { status } }: Facts): boolean {
  return ["settled", "held"].includes(workActivityOf(status));
}

function workOf({ record: { intent, status } }: Facts): "create" | "update" | "delete" {
  return intent.deletion ? "delete" : (status.awaited ?? "update");
}

function limitOf(facts: Facts): Duration {
  const { intent, rollouts } = facts.record;
  if (hasBegun(rollouts) && !intent.deletion) return deadlineOf(facts);
  return intent.spec.management?.timeouts?.[workOf(facts)] ?? DEFAULT_TIMEOUT;
}

/** A rollout has its own deadline, except while it is held. A timeout cancels nothing. */
function isOverdue(facts: Facts, progressAt: number): boolean {
  const { intent, rollouts, live, status } = facts.record;
  // Asking again a hook that has said no is not a fresh start, and must not announce the timeout again.
  const isAskedAgain = ({ name }: Vm): boolean => workActivityOf(status) === "failed" && !!own(live.declined, name);
  const isInOwnTime = !vmsInOwnTime(facts).every(isAskedAgain);
  const hasDeadline = hasBegun(rollouts) && rollouts.current !== undefined && !isHeld(rollouts.current);
  // Neither of those limits runs in a group that is being deleted.
  const hasOtherLimit = !intent.deletion && (hasDeadline || isInOwnTime);
  // Nothing counts as progress during `minReady`, so a VM that goes down in it still gets the whole timeout.
  const isWarming = Object.values(live.disrupted).some(({ stage }) => stage === "warming");
  const warmingMs = isWarming ? durationMs(intent.spec.disruption?.minReady ?? "0s") : 0;
  return !hasOtherLimit && facts.now - progressAt >= durationMs(limitOf(facts)) + warmingMs;
}

function timedOut(facts: Facts, waitingOn: Condition, obstacle: Obstacle | undefined): Condition {
  const message = `the ${workOf(facts)} has made no progress for ${limitOf(facts)}: ${waitingOn.message}`;
  return { type: "Synced", status: "False", reason: "TimedOut", message: withStallCauses(facts, message, obstacle) };
}

/** Nothing announces that a VM has become healthy. The longer nothing moves, the less often Drover looks. */
function nextPollAt({ record, manager, now }: Facts, activity: Activity, waitedMs: number): number | undefined {
  const isUnhurried = activity !== "working" && Object.keys(record.live.disrupted).length === 0;
  if (isUnhurried && (!manager || waitedMs > 10 * MINUTE) && activity !== "failed") return undefined;
  const leastMs = isUnhurried ? 30 * SECOND : 10 * SECOND;
  return now + Math.min(5 * MINUTE, Math.max(leastMs, Math.round(waitedMs / 4)));
}

/** A refresh boots nothing, so it may be over in moments. */
function looksAtRefresh({ vms, now }: Facts, waitedMs: number): number[] {
  const isRefreshing = waitedMs < 10 * SECOND && vms.some(({ action }) => action === "REFRESHING");
  return isRefreshing ? [now + 2 * SECOND + waitedMs] : [];
}
