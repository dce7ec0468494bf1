import type { GroupId } from "../manifest/group-id.ts";
import type { Policy } from "../manifest/types.ts";
import type { ComputeCall } from "../model/compute.ts";
import type { Happening } from "../model/events.ts";
import type { Change } from "../model/plan.ts";
import type { GroupRecord, Intent } from "../model/record.ts";
import type { Cause } from "../model/rollout.ts";
import type { FieldChange } from "../model/status.ts";
import type { Snapshot } from "./observed.ts";

/** Compute takes at most this many VMs in one request. */
export const BATCH_LIMIT = 1000;

/** When several calls are possible, the first of these goes first. */
export const CALL_ORDER = ["versions", "manager", "autoscaler", "configs", "size", "wave", "refresh"] as const;

export interface Proposal {
  kind: (typeof CALL_ORDER)[number];
  summary: string;
  call: ComputeCall;
  /** A rollback, an override or the halting of a rollout: these go ahead in a paused group. */
  despitePause?: boolean;
  /** Disrupted VMs that count as ordered down once this is sent. */
  orders?: string[];
}

/** Why something is not done. A `refusal` also turns away the command that would cause it. */
export interface Obstacle extends Cause {
  kind: "refusal" | "failure" | "hold" | "wait";
}

/** The workings of one decision. `record` is the decision's own copy, which becomes the next record. */
export interface Pass extends Snapshot {
  record: GroupRecord;
  group: GroupId;
  now: number;
  /** The last action failed or was never sent: the VMs that were ordered at this time may not have been. */
  failedOrderAt?: number;
  /** How many VMs a stateful group has lost, beside named ones. */
  shortOf?: number;
  /** Everything that differs, whether or not it can be acted on yet. */
  changes: Change[];
  /** The calls that could be made now. */
  proposals: Proposal[];
  obstacles: Obstacle[];
  drift: FieldChange[];
  warnings: string[];
  /** By VM name. */
  waitingFor: Map<string, string>;
  dueAt?: number;
}

export function wakeAt(pass: Pass, at: number | undefined): void {
  if (at !== undefined) pass.dueAt = Math.max(pass.now, Math.min(pass.dueAt ?? at, at));
}

export function announce(record: GroupRecord, at: number, happening: Happening): void {
  record.eventCount += 1;
  record.events.push({ ...happening, number: record.eventCount, at });
}

export function permits({ spec }: Intent, policy: Policy): boolean {
  return spec.management?.policies?.includes(policy) ?? true;
}

/** Setting up a group that Drover has just made is still part of creating it. */
export function mayUpdate(record: GroupRecord): boolean {
  return permits(record.intent, record.creating ? "Create" : "Update");
}

export function isPaused({ intent }: GroupRecord): boolean {
  return intent.pause?.paused ?? false;
}

export function repairsDrift(record: GroupRecord): boolean {
  return record.intent.spec.management?.drift !== "report" && !isPaused(record);
}

/** Lists a change, and says whether it may go ahead: one that can lose something needs a grant. */
export function admitChange(pass: Pass, change: Change, granted = false): boolean {
  pass.changes.push(change);
  if (granted || !change.loses?.length) return true;
  const [first, ...others] = change.loses;
  const lost = others.length > 0 ? `${first} and ${others.length} more` : first;
  pass.obstacles.push({
    kind: "refusal",
    reason: "NeedsAllowDestroy",
    message: `this can destroy ${lost}; to go ahead, send it with --allow-destroy ("allowDestroy": true)`,
  });
  return false;
}
