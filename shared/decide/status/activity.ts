import type { Happening } from "../../model/events.ts";
import { hasBegun } from "../../model/rollout-state.ts";
import type { Activity, Condition, Status } from "../../model/status.ts";
import { durationMs, MINUTE, SECOND } from "../../time/duration.ts";
import { hasOwnTimeLimit } from "../disruption/stage.ts";
import type { Facts } from "../group/facts.ts";
import type { Findings } from "../group/findings.ts";
import { mayUpdate } from "../group/permissions.ts";
import { readyCondition, syncedCondition } from "./conditions.ts";

const DEFAULT_TIMEOUT = "20m";

export interface ActivityReport extends Pick<Status, "activity" | "conditions" | "progressAt" | "awaited"> {
  events: Happening[];
  lookAgainAt: number[];
}

/** Whether Drover is working on the group, whether that has taken too long, and how soon to look again. */
export function reportActivity(facts: Facts, findings: Findings): ActivityReport {
  const { record, manager, now } = facts;
  const { awaited, progressAt = now, conditions } = record.status;
  const ready = readyCondition(facts, findings);
  const sync = syncedCondition(facts, findings);
  // Once a group has settled, VMs that come and go are Compute's business, and the sweep keeps status fresh.
  const awaitsVms = awaited && manager !== undefined && ready.status !== "True" && mayUpdate(record);
  const isWorking = sync.activity === "working" || (sync.activity === "settled" && awaitsVms);
  const overdue = isWorking ? timeout(facts, sync.condition.status === "True" ? ready : sync.condition) : undefined;
  const activity = overdue ? "failed" : isWorking ? "working" : sync.activity;
  const synced = overdue ?? sync.condition;
  const isUnfinished = isWorking || ready.status !== "True" || Object.keys(record.live.disrupted).length > 0;

  const events: Happening[] = [];
  // A failure is announced once for as long as it is shown under the same reason.
  const isNews = synced.reason !== conditions.find(({ type }) => type === "Synced")?.reason;
  if (activity === "failed" && isNews) {
    events.push({ type: overdue ? "group.stuck" : "group.failed", reason: synced.reason, message: synced.message });
  }
  if (activity === "settled" && awaited && ready.status === "True") {
    events.push({ type: "group.ready", reason: "Ready", message: ready.message });
  }
  return {
    activity,
    conditions: [ready, synced],
    progressAt: isUnfinished ? progressAt : undefined,
    awaited: activity === "settled" ? undefined : awaited,
    events,
    lookAgainAt: isUnfinished ? nextLooks(facts, activity, now - progressAt) : [],
  };
}

/** A rollout has its own deadline. A timeout cancels nothing. */
function timeout({ record, now }: Facts, waitingOn: Condition): Condition | undefined {
  const { intent, rollouts, live, status } = record;
  const { progressAt = now, awaited = "update" } = status;
  const work = intent.deletion ? "delete" : awaited;
  const limit = intent.spec.management?.timeouts?.[work] ?? DEFAULT_TIMEOUT;
  const hasOtherLimit = hasBegun(rollouts) || Object.values(live.disrupted).some(hasOwnTimeLimit);
  if (hasOtherLimit || now - progressAt < durationMs(limit)) return undefined;
  const message = `the ${work} has made no progress for ${limit}: ${waitingOn.message}`;
  return { type: "Synced", status: "False", reason: "TimedOut", message };
}

/** Nothing announces that a VM has become healthy. The longer nothing moves, the less often Drover looks. */
function nextLooks({ record, manager, vms, now }: Facts, activity: Activity, waitedMs: number): number[] {
  const isUnhurried = activity !== "working" && Object.keys(record.live.disrupted).length === 0;
  if (isUnhurried && (!manager || waitedMs > 10 * MINUTE) && activity !== "failed") return [];
  const leastMs = isUnhurried ? 30 * SECOND : 10 * SECOND;
  const usual = now + Math.min(5 * MINUTE, Math.max(leastMs, Math.round(waitedMs / 4)));
  // A refresh boots nothing, so it may be over in moments.
  const isRefreshing = waitedMs < 10 * SECOND && vms.some(({ action }) => action === "REFRESHING");
  return isRefreshing ? [usual, now + 2 * SECOND + waitedMs] : [usual];
}
