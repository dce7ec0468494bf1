import type { GroupKey } from "../manifest/group-id.ts";
import type { InstanceSpec, RemovalMode, Spec, VmAction } from "../manifest/types.ts";
import type { ComputeCall } from "./compute.ts";
import type { GroupEvent } from "./events.ts";
import type { Revision, Rollout, StableRevision } from "./rollout.ts";
import type { Status } from "./status.ts";

export const RECORD_FORMAT = 1;

/** All that Drover knows of one group, as plain JSON. Times are epoch milliseconds. */
export interface GroupRecord {
  format: number;
  group: GroupKey;
  /** Counts accepted commands. */
  generation: number;
  intent: Intent;
  /** Per-instance intent, by VM name. */
  instances: Record<string, InstanceIntent>;

  /** The rollback target, and the group's template between rollouts. */
  stable?: StableRevision;
  /** The latest rollout, finished or not. */
  rollout?: Rollout;
  /** Oldest first. */
  revisions: Revision[];
  restart?: Restart;
  /** The generation in which a restart was last called off. */
  restartAbortedIn?: number;
  /** VMs on their way down or back, by name. */
  disrupted: Record<string, Disruption>;
  /** How often each VM has come back from an update for a goal that it is not yet seen to have reached. */
  updatesTaken?: Record<string, { goal: string; count: number }>;
  /** VMs whose `before` hook said no, and when to ask again. */
  declined: Record<string, { until: number; message: string }>;
  /** VMs that a schedule or override stopped or suspended. */
  asleep: string[];
  /** When the last of them was told to. */
  stopOrderedAt?: number;
  /** The most VMs that a stateful group has had, of those that it should have now. */
  sizeReached?: number;
  /** What fields held before a schedule or rollout took them over, by dotted path. */
  borrowed: Record<string, unknown>;
  /** A digest of each field's wanted value once it has been seen in place. A later difference is drift. */
  confirmed: Record<string, string>;
  /** Drover made this group, and has not finished setting it up. */
  creating?: boolean;
  secret?: { digest?: string; error?: string; retryAt?: number };

  action?: Action;
  /** Calls that were made and are still wanted, by digest. */
  attempts: Record<string, Attempt>;
  /** Drover's latest operations, to tell their audit entries from other people's. */
  ownOperations: string[];
  readBackoff?: { failures: number; notBefore: number };
  /** When unfinished work last moved. */
  progressAt?: number;
  /** Work that is not done until the VMs are ready. Its end is announced. */
  awaited?: "create" | "update";

  status: Status;
  /** Saved but not yet published. */
  events: GroupEvent[];
  eventCount: number;
  dueAt?: number;
}

/** Each `at` is the publish time of the command that last set that part. */
export interface Intent {
  at: number;
  /** The generation of the last apply that changed the manifest. */
  changedIn: number;
  labels?: Record<string, string>;
  /** As last applied. */
  spec: Omit<Spec, "instances">;
  /** Paths that left the manifest and are not yet seen cleared. */
  retired: string[];
  /** `allowDestroy` for the group's fields, and for its size. Each lasts until the change it came with is done. */
  mayDestroy?: boolean;
  /** As many VMs as an apply needs or as a put adds; once they are chosen, their names. */
  mayShrink?: true | number | string[];
  /** The manifest renamed its versions, which replaces VMs and so is never done unasked. */
  renamesVersions?: boolean;
  templateAt?: number;
  /** The highest build number seen. */
  sequence?: number;
  override?: Override;
  pause?: { at: number; paused: boolean };
  /** With `finishedAt`, the record is a tombstone. */
  deletion?: { at: number; orphan: boolean; finishedAt?: number };
}

/** A cleared override keeps its `at`, with `until` in the past. */
export interface Override {
  at: number;
  until: number;
  size?: number;
  min?: number;
  wake?: boolean;
  /** It has ended, and the size it replaced is back. */
  undone?: boolean;
}

export interface InstanceIntent {
  at: number;
  spec: InstanceSpec;
  /** A digest of this instance in the last applied manifest, if that names it. */
  applied?: string;
  removal?: RemovalMode;
  retired?: string[];
  mayDestroy?: boolean;
  /** Seen in effect, or seen removed. A later difference is drift. */
  confirmed?: boolean;
  /** Its VM has been seen in the group, so it counts as down while it is gone. */
  joined?: boolean;
}

export interface Restart {
  at: number;
  /** VMs still to restart, each with the boot it had when the restart began. */
  pending?: Record<string, string>;
}

export type Order = "update" | "stop" | "suspend" | "delete" | "start";
export type Purpose = "rollout" | "rollback" | "config" | "restart" | "size" | "removal";

export interface Disruption {
  order: Order;
  purpose: Purpose;
  /** Names the change, so that a VM goes down once for it. */
  goal: string;
  /** In order: `before` hook, ready to send, sent, `minReady`, `after` hook. */
  stage: "draining" | "cleared" | "ordered" | "warming" | "confirming";
  beganAt: number;
  stageAt: number;
  askAt?: number;
  minimalAction?: VmAction;
  /** The VM's boot when it was ordered, and then when it came back. */
  boot?: string;
  /** Orders that had no effect. */
  misses?: number;
  /** Why the `after` hook is holding the rest up. */
  failure?: string;
}

/** The one call in flight. It is saved before it is sent. */
export interface Action {
  requestId: string;
  method: ComputeCall["method"];
  digest: string;
  summary: string;
  /** When its request id was first used, and when this try was decided. */
  decidedAt: number;
  orderedAt: number;
  /** Its sender must not send after this. */
  sendBy: number;
  /** Until when an earlier try under this id, which left no trace, may still be running. */
  earlierTryUntil?: number;
  operation?: string;
  /** What the sender was told in place of an operation. */
  error?: { status: number; reason: string; message: string };
}

export interface Attempt {
  outcome: "accepted" | "unknown" | "throttled" | "failed";
  /** In a row, with this outcome. */
  count: number;
  notBefore: number;
  reason?: string;
  message?: string;
  /** Set when the next try is a repeat of this one, not a new attempt. */
  repeat?: { requestId: string; decidedAt: number };
}
