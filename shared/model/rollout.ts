import type { Step } from "../manifest/types.ts";
import type { Measurement } from "./probes.ts";

export type Phase =
  | "Progressing"
  | "AwaitingApproval"
  | "Paused"
  | "Frozen"
  | "Asleep"
  | "RollingBack"
  | "Succeeded"
  | "RolledBack"
  | "Failed";

/** `direct` patches the template in and leaves the VMs to `updatePolicy`. */
export type Strategy = "proportional" | "ordered" | "direct";

export interface Revision {
  /** 0 is what the group ran when Drover adopted it. */
  revision: number;
  /** A `projects/...` path, as are all templates in the record. */
  template: string;
  startedAt: number;
  finishedAt?: number;
  outcome: "InProgress" | "Succeeded" | "Adopted" | "Superseded" | "Failed" | "Aborted" | "Undone";
  reason: string;
  message: string;
}

export interface StableRevision {
  revision: number;
  template: string;
  /** Its VMs carry this version name, empty for none. A different one would replace them. */
  versionName?: string;
}

export interface Cause {
  reason: string;
  message: string;
}

export interface Canary {
  boot?: string;
  /** Times it went down or was restarted. */
  restarts: number;
  everReady?: boolean;
  readySince?: number;
  /** Since when it has had a VM that is not ready. */
  unreadySince?: number;
  /** Since when its health has been UNKNOWN. `unreadySince` moves on by that time once it is known again. */
  unknownSince?: number;
  /** Failed its health check, or was restarted, since it was last ready. */
  ailing?: boolean;
  /** A repair has put it back on the group's template. */
  reverted?: boolean;
}

export interface CheckState {
  name: string;
  failures: number;
  /** The latest few, oldest first. */
  measurements: Measurement[];
}

export interface Rollout extends Cause {
  revision: number;
  template: string;
  /** The publish time of the command that started it. */
  requestedAt: number;
  /** The publish time of the last command that steered it, other than an approval. */
  steeredAt?: number;
  /** The publish time of the last approval. */
  approvedAt?: number;
  phase: Phase;
  /** Chosen on each pass until it has begun. */
  strategy?: Strategy;
  /** As the manifest had them at the start. An index past the end is the last stretch: every VM. */
  steps: Step[];
  step: number;
  ignoreFreeze?: boolean;
  /** `promote --full`: it goes on without passing checks or a rollback target. */
  forced?: boolean;
  /** It has changed the group's versions. */
  begun?: boolean;
  /** Set once it turns back towards the stable revision. */
  retreat?: Cause;
  /** Waits for `rollout resume`. */
  hold?: Cause;
  /** The canary size at which Google's updater was halted. */
  pinned?: number;
  gateOpenedAt?: number;
  /** When this step's VMs were all first seen ready. */
  settledAt?: number;
  watchedAt?: number;
  /** Whether the bake was running at `watchedAt`. */
  baking?: boolean;
  bakedMs: number;
  /** Watched time without progress. */
  stalledMs: number;
  /** The most VMs seen ready in this step. Only a new high is progress. */
  mostReady: number;
  /** The same for VMs seen running the template, ready or not. */
  mostRunning?: number;
  canaries: Record<string, Canary>;
  checks: CheckState[];
  /** VMs in the group, wanted on the target template by this step, and ready on it. */
  counts: { size: number; wanted: number; ready: number };
  /** Nothing can tell a bad release from a good one. */
  unverified?: boolean;
}

export function isActive(rollout: Rollout | undefined): rollout is Rollout {
  return rollout !== undefined && rollout.phase !== "Succeeded" && rollout.phase !== "RolledBack";
}
