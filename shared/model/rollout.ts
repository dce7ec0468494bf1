import type { Step } from "../manifest/steps.ts";
import type { Cause } from "./cause.ts";
import type { Measurement } from "./probes.ts";
import type { DeepReadonly } from "./readonly.ts";
import type { FieldChange } from "./status.ts";

/** Templates in the record are `projects/...` paths. */
export interface Rollouts {
  /** The rollback target, and the group's template between rollouts. */
  stable?: StableRevision;
  /** The latest rollout, ended or not. */
  current?: Rollout;
  /** A rollout has changed the group's versions, and none has ended since. Whichever is current answers for its VMs. */
  begun?: boolean;
  /** Oldest first. */
  revisions: Revision[];
}

export interface StableRevision {
  revision: number;
  template: string;
  /** Its VMs carry this version name, empty for none. A different one would replace them. */
  versionName?: string;
}

export interface Revision extends Cause {
  /** 0 is what the group ran when Drover adopted it. */
  revision: number;
  template: string;
  /** Only for a template of Drover's: how it differs from the revision that had last finished. */
  changes?: FieldChange[];
  startedAt: number;
  finishedAt?: number;
  /** When it was last undone, and last brought back. */
  undoneAt?: number;
  restoredAt?: number;
  outcome: "InProgress" | "Succeeded" | "Adopted" | "Superseded" | "Failed" | "Aborted" | "Undone";
  /** How it succeeded. With `direct`, its template may never have run. */
  strategy?: Strategy;
  /** It had been judged bad when it was superseded. */
  blamed?: boolean;
}

/** `direct` patches the template in and leaves the VMs to `updatePolicy`. */
export type Strategy = SteppedStrategy | "direct";
export type SteppedStrategy = "proportional" | "ordered";

export type Rollout = ActiveRollout | EndedRollout;
export type ActiveRollout = PendingRollout | DirectRollout | ForwardRollout | ReturningRollout;
export type ReadonlyRollout = DeepReadonly<Rollout>;

/** What every state has. */
export interface RolloutBase {
  revision: number;
  template: string;
  /** The publish time of the command that started it. */
  requestedAt: number;
  /** The publish time of the last command that steered it, other than an approval. */
  steeredAt?: number;
  progress: Progress;
}

/** How far a rollout has got. Status goes on showing this after its end. */
export interface Progress {
  /** As the manifest had them at the start. An index past the end is the final step: every VM. */
  steps: Step[];
  step: number;
  /** The first step that `promote --full` passed over. */
  skippedFrom?: number;
  /** VMs in the group, wanted on the target template by this step, and ready on it. */
  counts: { size: number; wanted: number; ready: number };
  checks: CheckState[];
  /** Nothing can tell a bad release from a good one. */
  unverified?: boolean;
}

/** What has been asked of a rollout that is under way. */
export interface Controls {
  /** Waits for `rollout resume`. With `blamesRelease`, the release was judged bad. A pipeline lifts only its own. */
  hold?: Cause & { blamesRelease?: boolean; obstruction?: Obstruction; byPipeline?: boolean };
  ignoreFreeze?: boolean;
  /** `promote --full`: it goes on without passing checks or a rollback target. */
  forced?: boolean;
}

/** What ran a rollout into its deadline, for as long as it lasts. */
export type Obstruction = "capacity" | "vmsDown" | "checks";

/** Accepted. No pass has chosen its strategy yet. */
export interface PendingRollout extends RolloutBase {
  state: "pending";
  controls: Controls;
}

/** Its template is being patched in, with no steps. */
export interface DirectRollout extends RolloutBase {
  state: "direct";
  controls: Controls;
  /** Set while it is paused. */
  standing?: Standing<"halting" | "paused">;
}

/** Working through its steps. */
export interface ForwardRollout extends RolloutBase {
  state: "forward";
  strategy: SteppedStrategy;
  controls: Controls;
  standing: Standing<HoldKind | "halting" | "moving" | "gate">;
  deadline: DeadlineClock;
  wait: StepWait;
  /** When this step's VMs were all first seen ready. */
  settledAt?: number;
  /** The publish time of the last approval. */
  approvedAt?: number;
  /** Highest size of the group since the rollout began to change it, and at least 2 if it is usually larger. */
  peakSize?: number;
  /** The size below which an autoscaler must not take the group, for the sake of the step. */
  neededSize?: number;
  /** The canary size at which Google's updater was halted. */
  pinned?: number;
  canaries: Record<string, Canary>;
}

/** Taking the VMs to the stable template, with no steps and no checks. */
export interface ReturningRollout extends RolloutBase {
  state: "returning";
  /** Absent until a pass has chosen it. */
  strategy?: Strategy;
  /** Absent when someone released the stable template itself over an unfinished rollout. */
  rollback?: Rollback;
  controls: Controls;
  standing: Standing<HoldKind | "halting" | "moving" | "stalled">;
  deadline: DeadlineClock;
}

export interface EndedRollout extends RolloutBase {
  state: "ended";
  strategy?: Strategy;
  result: ({ kind: "success" } & Cause) | Rollback;
}

export interface Rollback extends Cause {
  kind: "failure" | "abort" | "undo";
}

/** What the last pass found the rollout doing. It is `halting` from when a hold begins until Compute shows it. */
export interface Standing<Kind extends string> extends Cause {
  kind: Kind;
  /** The template whose absence holds it. */
  lacks?: "template" | "rollbackTarget";
}

/**
 * What can keep a rollout from moving, and its clocks from running. A `blocked` one goes on when Compute lets it, and a
 * `preparing` one once Drover has made its template.
 */
export type HoldKind = "paused" | "notPermitted" | "blocked" | "frozen" | "asleep" | "preparing";

/** What the current step waits for, beyond its VMs and checks. */
export type StepWait =
  | { kind: "none" }
  | { kind: "approval"; openedAt: number }
  /** `running`: the VMs were well at the last look, so the time since then counts if they still are. */
  | { kind: "bake"; bakedMs: number; running: boolean };

export interface DeadlineClock {
  /** The last look. Absent while the rollout is held. */
  watchedAt?: number;
  /** Watched time without progress. */
  stalledMs: number;
  /** Watched time, in a row, that went on waiting for health that is UNKNOWN. It is no part of `stalledMs`. */
  unknownMs?: number;
  /** Which of those two the last look added to. */
  running?: "stalledMs" | "unknownMs";
  /** Highest count of VMs seen ready in this step. Only a new high is progress. */
  mostReady: number;
  /** The same for VMs seen running the template, ready or not. */
  mostRunning: number;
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
