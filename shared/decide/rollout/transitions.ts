import { nameOf } from "../../manifest/links.ts";
import type { Step } from "../../manifest/steps.ts";
import { type Cause, causeOf } from "../../model/cause.ts";
import type { GroupRecord } from "../../model/record.ts";
import type {
  ActiveRollout,
  EndedRollout,
  ForwardRollout,
  PendingRollout,
  ReturningRollout,
  Rollback,
  Rollout,
  RolloutBase,
  Strategy,
} from "../../model/rollout.ts";
import { isHeld, phaseOf, rollbackOf, strategyOf } from "../../model/rollout-state.ts";
import { announcePhase, announceRollout } from "./announce.ts";
import { NO_PROGRESS_YET } from "./deadline.ts";
import { addRevision, changesOf, closeRevision, nextRevision, supersede } from "./history.ts";

// Every change of a rollout's state is made here. docs/architecture.md draws them.

export function pendingRollout(revision: number, template: string, requestedAt: number, steps: Step[]): PendingRollout {
  const progress = { steps, step: 0, counts: { size: 0, wanted: 0, ready: 0 }, checks: [] };
  return { state: "pending", revision, template, requestedAt, progress, controls: {} };
}

/** Any state → pending. A newer template begins at step one, and keeps the rollback target. */
export function beginRollout(record: GroupRecord, template: string, at: number, now: number): PendingRollout {
  const { intent, rollouts } = record;
  const revision = nextRevision(rollouts);
  supersede(rollouts, now, `replaced by revision ${revision}`);
  const rollout = pendingRollout(revision, template, at, intent.spec.rollout?.steps ?? []);
  rollouts.current = rollout;
  const changes = changesOf(record, template);
  addRevision(rollouts, {
    revision,
    template,
    changes,
    startedAt: now,
    outcome: "InProgress",
    ...causeOf(phaseOf(rollout)),
  });
  return rollout;
}

/** Pending, direct or forward → direct or forward; or returning, for a release of the stable template. */
export function useStrategy(
  record: GroupRecord,
  rollout: ActiveRollout,
  strategy: Strategy,
  toStable: boolean,
  now: number,
): void {
  const { rollouts, intent } = record;
  if (strategy === "direct") rollout.progress.steps = [];
  else if (rollout.state === "direct") rollout.progress.steps = intent.spec.rollout?.steps ?? [];
  const kept = { ...baseOf(rollout), controls: rollout.controls };

  if (rollout.state === "returning") rollout.strategy = strategy;
  else if (strategy === "direct") rollouts.current = { ...kept, state: "direct" };
  else if (rollout.state === "forward") rollout.strategy = strategy;
  else {
    const standing = { kind: "moving", ...causeOf(phaseOf(rollout)) } as const;
    const stepped = { ...kept, strategy, standing, deadline: { ...NO_PROGRESS_YET } };
    rollouts.current = toStable
      ? { ...stepped, state: "returning" }
      : { ...stepped, state: "forward", wait: { kind: "none" }, canaries: {} };
    const message = `rolling out ${nameOf(rollout.template)} (${strategy})`;
    announceRollout(record, now, "rollout.started", { reason: "Started", message });
  }
}

/** Any active state → returning. */
export function rollBack(
  record: GroupRecord,
  rollout: ActiveRollout,
  rollback: Rollback,
  now: number,
): ReturningRollout {
  const outcome = rollback.kind === "failure" ? "Failed" : "Aborted";
  closeRevision(record.rollouts, rollout.revision, now, { outcome, ...causeOf(rollback) });
  const returning: ReturningRollout = {
    ...baseOf(rollout),
    state: "returning",
    strategy: strategyOf(rollout),
    rollback,
    controls: { ...rollout.controls, hold: undefined },
    standing: { kind: "moving", ...causeOf(rollback) },
    deadline: { ...NO_PROGRESS_YET, watchedAt: "deadline" in rollout ? rollout.deadline.watchedAt : undefined },
  };
  record.rollouts.current = returning;
  announcePhase(record, now, phaseOf(rollout).phase);
  return returning;
}

/** Any active state → ended. One that was not rolled back becomes the rollback target, under `versionName`. */
export function endRollout(record: GroupRecord, rollout: ActiveRollout, versionName: string, now: number): void {
  const { rollouts } = record;
  const { revision, template, progress } = rollout;
  const strategy = strategyOf(rollout);
  const result: EndedRollout["result"] = rollbackOf(rollout) ?? { kind: "success", ...causeOfSuccess(rollout) };
  if (result.kind === "success") {
    rollouts.stable = { revision, template, versionName };
    progress.step = progress.steps.length;
    closeRevision(rollouts, revision, now, { outcome: "Succeeded", strategy, ...causeOf(result) });
  }
  rollouts.current = { ...baseOf(rollout), state: "ended", strategy, result };
  delete rollouts.begun;
  record.status.progressAt = now;
  announcePhase(record, now, phaseOf(rollout).phase);
}

export function setStanding<Stepped extends ForwardRollout | ReturningRollout>(
  record: GroupRecord,
  rollout: Stepped,
  standing: Stepped["standing"],
  now: number,
): void {
  const before = phaseOf(rollout).phase;
  const wasHeld = isHeld(rollout);
  rollout.standing = standing;
  // The timeout takes over from the deadline, and the halt has all of it.
  if (!wasHeld && isHeld(rollout)) record.status.progressAt = now;
  announcePhase(record, now, before);
}

export function enterStep(rollout: ActiveRollout, step: number): void {
  rollout.progress.step = step;
  if ("deadline" in rollout) rollout.deadline = { ...rollout.deadline, ...NO_PROGRESS_YET };
  if (rollout.state === "forward") rollout.wait = { kind: "none" };
}

function baseOf({ revision, template, requestedAt, steeredAt, progress }: Rollout): RolloutBase {
  return { revision, template, requestedAt, steeredAt, progress };
}

function causeOfSuccess(rollout: ActiveRollout): Cause {
  const { template, progress } = rollout;
  const name = nameOf(template);
  if (strategyOf(rollout) === "direct") return { reason: "TemplateSet", message: `the group's template is ${name}` };
  const forced =
    progress.skippedFrom === undefined ? "" : `; it was forced at step ${progress.skippedFrom + 1} by promote --full`;
  if (!progress.unverified)
    return { reason: "Succeeded", message: `every running VM has ${name} and is healthy${forced}` };
  const message = `every running VM has ${name}, unverified: there is no health check and no check${forced}`;
  return { reason: "Unverified", message };
}
