import { sameResource } from "../manifest/links.ts";
import type { Step } from "../manifest/steps.ts";
import type { InstanceSpec, RemovalMode } from "../manifest/types.ts";
import type { Calls } from "./calls.ts";
import { type Cause, causeOf } from "./cause.ts";
import type { SavedEvent } from "./events.ts";
import {
  DROPPED,
  type InstanceIntent,
  type Intent,
  inState,
  type Override,
  type ShrinkGrant,
  UNNAMED_SEQUENCE,
} from "./intent.ts";
import type { Displaced, LiveGroup } from "./live-group.ts";
import { own } from "./own.ts";
import type { GroupRecord } from "./record.ts";
import type { Restart } from "./restarts.ts";
import type {
  Canary,
  CheckState,
  Controls,
  HoldKind,
  Revision,
  Rollback,
  Rollout,
  StableRevision,
  StepWait,
  Strategy,
} from "./rollout.ts";
import type { Phase } from "./rollout-state.ts";
import type { Status } from "./status.ts";

// Format 1 kept every part of a record side by side, and told some states only by the reason that it showed.

export interface Format1
  extends Pick<GroupRecord, "format" | "group" | "generation" | "dueAt" | "status">,
    Pick<LiveGroup, "creating" | "disrupted" | "declined" | "asleep" | "stopOrderedAt">,
    Pick<Status, "progressAt" | "awaited">,
    Calls {
  intent: Omit<Intent, "instances" | "mayShrink" | "override" | "sequences"> & {
    sequence?: number;
    mayShrink?: true | number | string[];
    override?: Override & { undone?: boolean };
  };
  instances: Record<string, Instance1>;
  stable?: StableRevision;
  rollout?: Rollout1;
  revisions: Revision[];
  restart?: Restart;
  restartAbortedIn?: number;
  sizeReached?: number;
  /** Dotted paths, and `size`. */
  borrowed: Record<string, unknown>;
  /** Dotted paths, and `exists`, `autoscaled`, `versions` and `size`. */
  confirmed: Record<string, string>;
  events: SavedEvent[];
  eventCount: number;
}

interface Instance1 {
  at: number;
  spec: InstanceSpec;
  applied?: string;
  removal?: RemovalMode;
  retired?: string[];
  mayDestroy?: boolean;
  confirmed?: boolean;
  joined?: boolean;
}

interface Rollout1 extends Cause {
  revision: number;
  template: string;
  requestedAt: number;
  steeredAt?: number;
  approvedAt?: number;
  phase: Phase;
  strategy?: Strategy;
  steps: Step[];
  step: number;
  ignoreFreeze?: boolean;
  forced?: boolean;
  begun?: boolean;
  retreat?: Cause;
  hold?: Cause;
  pinned?: number;
  gateOpenedAt?: number;
  settledAt?: number;
  watchedAt?: number;
  baking?: boolean;
  bakedMs: number;
  stalledMs: number;
  mostReady: number;
  mostRunning?: number;
  canaries: Record<string, Canary>;
  checks: CheckState[];
  counts: { size: number; wanted: number; ready: number };
  unverified?: boolean;
}

export function fromFormat1(old: Format1): GroupRecord {
  const { group, generation, dueAt, action, attempts, ownOperations, readBackoff, secret, stable } = old;
  const current = old.rollout && rolloutOf(old.rollout, stable);
  return {
    format: 2,
    group,
    generation,
    dueAt,
    intent: intentOf(old),
    calls: { action, attempts, ownOperations, readBackoff, secret },
    outbox: { events: old.events, count: old.eventCount },
    live: liveGroupOf(old),
    rollouts: {
      stable,
      current,
      begun: (current?.state !== "ended" && old.rollout?.begun) || undefined,
      revisions: old.revisions.map((one) => (one.reason === "TemplateSet" ? { ...one, strategy: "direct" } : one)),
    },
    status: { ...old.status, progressAt: old.progressAt, awaited: old.awaited },
  };
}

function intentOf({ intent: { sequence, ...intent }, instances, restart, restartAbortedIn }: Format1): Intent {
  const unnamed = { highest: sequence, at: Math.max(intent.at, intent.templateAt ?? 0) };
  const { undone, ...override } = intent.override ?? { at: 0, until: 0 };
  return {
    ...intent,
    instances: Object.fromEntries(Object.entries(instances).map(([name, one]) => [name, instanceOf(one, intent.at)])),
    mayShrink: intent.mayShrink === undefined ? undefined : grantOf(intent.mayShrink),
    override: intent.override && { ...override, restored: undone },
    sequences: sequence === undefined ? undefined : { [UNNAMED_SEQUENCE]: unnamed },
    restart,
    restartAbortedIn,
  };
}

function grantOf(grant: true | number | string[]): ShrinkGrant {
  if (grant === true) return { kind: "any" };
  return Array.isArray(grant) ? { kind: "named", names: grant } : { kind: "count", count: grant };
}

function instanceOf(old: Instance1, appliedAt: number): InstanceIntent {
  const { removal, confirmed, retired, mayDestroy } = old;
  // It kept its digest when it left the manifest. Had the last apply named it, that would have put it back.
  const base = removal && old.applied && old.at <= appliedAt ? { ...old, applied: DROPPED } : old;
  if (confirmed) return inState(base, removal ? { state: "removed", removal } : { state: "inEffect" });
  return inState(base, { ...(removal ? { state: "removing", removal } : { state: "pending" }), retired, mayDestroy });
}

function liveGroupOf(old: Format1): LiveGroup {
  const { creating, confirmed, borrowed, disrupted, declined, asleep, stopOrderedAt } = old;
  const under = <Value>(resource: string, map: Record<string, Value>): Record<string, Value> =>
    Object.fromEntries(Object.entries(map).filter(([path]) => path.startsWith(`${resource}.`)));
  const ownership = (resource: string) => ({
    confirmed: under(resource, confirmed),
    borrowed: under(resource, borrowed),
  });
  const joined = Object.entries(old.instances).filter(([, one]) => one.joined && !(one.removal && one.confirmed));
  return {
    creating,
    exists: "exists" in confirmed || undefined,
    manager: { ...ownership("manager"), confirmedVersions: confirmed.versions, standIns: {} },
    autoscaler: { ...ownership("autoscaler"), exists: "autoscaled" in confirmed || undefined },
    size: { confirmed: confirmed.size, borrowed: borrowed.size as number | undefined },
    displaced: displacedOf(old),
    roster: { names: joined.map(([name]) => name), highestCount: old.sizeReached },
    disrupted,
    updatesTaken: {},
    declined,
    asleep,
    stopOrderedAt,
  };
}

/** Format 1 went back to the manifest after an override, and kept only what it had borrowed. */
function displacedOf({ intent: { override }, borrowed, asleep, status }: Format1): Displaced | undefined {
  if (!override || override.undone || status.size?.owner !== "override") return undefined;
  const total = (borrowed.size as number | undefined) ?? (status.manager?.targetSize ?? 0) + asleep.length;
  const scaling = (["mode", "minNumReplicas", "maxNumReplicas"] as const).map((field) => {
    const path = `autoscaler.autoscalingPolicy.${field}`;
    return [path, { value: borrowed[path] ?? status.autoscaler?.autoscalingPolicy[field] }];
  });
  const counts = { value: { total, running: total } };
  return { overriddenAt: override.at, counts, scaling: Object.fromEntries(scaling) };
}

/** A missed deadline may or may not have been the release's fault. Taking it for a failure is the safer mistake. */
const VERDICTS = ["CanaryUnhealthy", "CanaryNotCreated", "CheckFailed", "DeadlineExceeded"];
const LACKS = { UnknownTemplate: "template", NoRollbackTarget: "rollbackTarget" } as const;

function rolloutOf(old: Rollout1, stable: StableRevision | undefined): Rollout {
  const { revision, template, requestedAt, steeredAt, steps, step, counts, checks, unverified, strategy, phase } = old;
  const base = { revision, template, requestedAt, steeredAt, progress: { steps, step, counts, checks, unverified } };
  const rollback = old.retreat && rollbackOf(old.retreat);
  if (phase === "Succeeded" || phase === "RolledBack") {
    return { ...base, state: "ended", strategy, result: rollback ?? { kind: "success", ...causeOf(old) } };
  }
  const hold = old.hold && VERDICTS.includes(old.hold.reason) ? { ...old.hold, blamesRelease: true } : old.hold;
  const lacks = own(LACKS, old.reason);
  const { ignoreFreeze, forced, watchedAt, stalledMs, mostReady, mostRunning = 0 } = old;
  const active = { ...base, controls: { hold: hold && holdFrom(hold, steeredAt), ignoreFreeze, forced } };
  const deadline = { watchedAt, stalledMs, mostReady, mostRunning };
  const returning = (): Rollout => {
    const standing = {
      kind: holdOf(old) ?? (phase === "Failed" ? "stalled" : "moving"),
      ...causeOf(old),
      lacks,
    } as const;
    return { ...active, state: "returning", strategy, rollback, standing, deadline };
  };
  if (rollback) return returning();
  if (strategy === undefined) return { ...active, state: "pending" };
  if (strategy === "direct") return { ...active, state: "direct" };
  if (sameResource(template, stable?.template)) return returning();

  const { settledAt, approvedAt, pinned, canaries } = old;
  const standing = {
    kind: holdOf(old) ?? (phase === "AwaitingApproval" ? "gate" : "moving"),
    ...causeOf(old),
    lacks,
  } as const;
  return {
    ...active,
    state: "forward",
    strategy,
    standing,
    deadline,
    wait: waitOf(old),
    settledAt,
    approvedAt,
    pinned,
    canaries,
  };
}

/** A pause for want of VMs now ends by itself, unless a person may have paused the rollout too. */
function holdFrom(hold: Cause, steeredAt: number | undefined): Controls["hold"] {
  if (hold.reason === "NoCanaryVms" && steeredAt === undefined) return undefined;
  return hold.reason === "NoCapacity" ? { ...hold, obstruction: "capacity" } : hold;
}

function rollbackOf(cause: Cause): Rollback {
  const kind = cause.reason === "Undone" ? "undo" : cause.reason === "Aborted" ? "abort" : "failure";
  return { kind, ...causeOf(cause) };
}

function holdOf({ phase, reason }: Rollout1): HoldKind | undefined {
  if (phase === "Paused") return reason === "NotPermitted" ? "notPermitted" : "paused";
  if (phase === "Frozen") return "frozen";
  return phase === "Asleep" ? "asleep" : undefined;
}

function waitOf({ gateOpenedAt, bakedMs, baking = false }: Rollout1): StepWait {
  if (gateOpenedAt !== undefined) return { kind: "approval", openedAt: gateOpenedAt };
  return baking || bakedMs > 0 ? { kind: "bake", bakedMs, running: baking } : { kind: "none" };
}
