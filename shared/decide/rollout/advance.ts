import { sameResource } from "../../manifest/links.ts";
import { type Cause, causeOf } from "../../model/cause.ts";
import type {
  ActiveRollout,
  DirectRollout,
  ForwardRollout,
  HoldKind,
  ReturningRollout,
  Standing,
} from "../../model/rollout.ts";
import { isActive, isHeld } from "../../model/rollout-state.ts";
import { workActivityOf } from "../../model/status.ts";
import { offersUnapproved } from "../group/approval.ts";
import { type Draft, type Facts, lookAgainAt } from "../group/facts.ts";
import { mayUpdate } from "../group/permissions.ts";
import { withStallCauses } from "../group/stall-causes.ts";
import { isStateful } from "../group/traits.ts";
import { isProactive, runsExtraVms } from "../group/updater.ts";
import { hasVersions, steadyVersions, versionsOf } from "../group/versions.ts";
import { vmsOn } from "../group/vm.ts";
import { announceRollout } from "./announce.ts";
import { illHealth, unwatchedCanaries, watchCanaries } from "./canaries.ts";
import { type Capacity, canariesWanted, peakSizeOf, sizeNeeded } from "./capacity.ts";
import { failedCheck, isChecked, nextCheckAt } from "./checking.ts";
import {
  countUnknownHealth,
  deadlineOf,
  isOverdue,
  LOOK_EVERY_MS,
  MAX_WATCHED_GAP_MS,
  NO_PROGRESS_YET,
  recountVms,
  runDeadline,
} from "./deadline.ts";
import { moveForward, resetBake, stopBake } from "./forward.ts";
import { beginHalting, hasSetOffUpdater, isSeenHalted } from "./halt.ts";
import { holdOn } from "./holds.ts";
import { followObstruction, obstructionOf } from "./obstruction.ts";
import { followReturn, templateToReturnTo } from "./returning.ts";
import { hasCanaries } from "./steps/sequence.ts";
import { adoptStable, settleStrategy } from "./strategy.ts";
import { endRollout, rollBack, setStanding } from "./transitions.ts";

const GOING_TO_SLEEP: Standing<"halting"> = {
  kind: "halting",
  reason: "GoingToSleep",
  message: "the group is going to sleep; the rollout runs on waking",
};

/** Judges the rollout by what the VMs show, and moves it on. */
export function advanceRollout(draft: Draft, capacity: Capacity): void {
  const { rollouts } = draft.record;
  adoptStable(draft);
  if (isActive(rollouts.current)) settleStrategy(draft, rollouts.current);
  advanceCurrent(draft, capacity);
  if (rollouts.current?.state === "forward") lookAgainAt(draft, nextCheckAt(draft));
}

function advanceCurrent(draft: Draft, capacity: Capacity): void {
  const rollout = draft.record.rollouts.current;
  switch (rollout?.state) {
    case "direct":
      endOncePatched(draft, rollout);
      break;
    case "forward":
      advanceForward(draft, rollout, capacity);
      break;
    case "returning":
      if (rollout.strategy === "direct") endOncePatched(draft, rollout);
      else advanceReturn(draft, rollout, capacity);
      break;
    default:
      rollout?.state satisfies "pending" | "ended" | undefined;
  }
}

/** A pause keeps the patch back, or else stops the updater that the patch has set off. */
function endOncePatched(draft: Draft, rollout: DirectRollout | ReturningRollout): void {
  const { hold } = rollout.controls;
  const isUpdating = hold !== undefined && hasSetOffUpdater(draft);
  if (!isUpdating && hasVersions(draft.manager, steadyVersions(draft) ?? [])) end(draft, rollout);
  else if (hold && isUpdating && isProactive(draft.manager)) rollout.standing = beginHalting(draft, hold);
  else if (hold) rollout.standing = { kind: "paused", ...hold };
  else if (rollout.state === "direct") delete rollout.standing;
  else rollout.standing = { kind: "moving", ...causeOf(rollout.rollback ?? rollout.standing) };
}

function end({ record, manager, now }: Draft, rollout: ActiveRollout): void {
  endRollout(record, rollout, versionsOf(manager)[0]?.name ?? "", now);
}

/** Notes this look, and any hold. Gives the hold, and the time since the last look. */
function takeLook(
  draft: Draft,
  rollout: ForwardRollout | ReturningRollout,
  capacity: Capacity,
): { hold?: Standing<HoldKind>; gapMs: number } {
  const { record, manager, now } = draft;
  const hasHealthCheck = manager?.autoHealingPolicies?.some((policy) => policy.healthCheck);
  rollout.progress.unverified = !hasHealthCheck && !isChecked(record, rollout.progress.steps, capacity.size);
  const { standing: hold, lookAgainAt: at } = holdOn(draft, rollout, capacity);
  const gapMs = now - (rollout.deadline.watchedAt ?? now);
  rollout.deadline.watchedAt = hold ? undefined : now;
  delete rollout.deadline.running;
  const isStill = wasHalted(draft, rollout) && !isGoingToSleep(hold, capacity);
  if (hold) setStanding(record, rollout, isStill ? hold : { ...hold, kind: "halting" }, now);
  lookAgainAt(draft, at);
  return { hold, gapMs };
}

/** Without Update a group gets one last halt, and a newer rollout must not make another. */
function wasHalted(facts: Facts, rollout: ForwardRollout | ReturningRollout): boolean {
  const { record, manager } = facts;
  if (!mayUpdate(record) && workActivityOf(record.status) === "settled") return true;
  if (rollout.standing.kind === "halting") return false;
  const mayBeMoving = isProactive(manager) || offersUnapproved(facts);
  return isHeld(rollout) || (!mayUpdate(record) && !mayBeMoving);
}

function isGoingToSleep(hold: Standing<HoldKind> | undefined, { sleep }: Capacity): boolean {
  return hold?.kind === "asleep" && sleep === "going";
}

/** A hold is reported once Compute shows it. */
function confirmHalt(
  draft: Draft,
  rollout: ForwardRollout | ReturningRollout,
  hold: Standing<HoldKind>,
  capacity: Capacity,
): void {
  if (rollout.standing.kind !== "halting") return;
  const standing = isSeenHalted(draft) ? hold : beginHalting(draft, hold);
  setStanding(draft.record, rollout, isGoingToSleep(hold, capacity) ? GOING_TO_SLEEP : standing, draft.now);
}

function advanceReturn(draft: Draft, rollout: ReturningRollout, capacity: Capacity): void {
  const { size } = capacity;
  const { hold, gapMs } = takeLook(draft, rollout, capacity);
  recountVms(draft, rollout, templateToReturnTo(draft, rollout), { size, wanted: size });
  if (hold) {
    confirmHalt(draft, rollout, hold, capacity);
    return;
  }
  const standing = followReturn(draft, rollout, size, gapMs);
  if (standing) {
    setStanding(draft.record, rollout, standing, draft.now);
    return;
  }
  // VMs from before a template that was only patched in stay as they are, so a release of it has proved nothing either.
  const leavesOlderVms = draft.vms.some((vm) => vm.pool === "running" && !sameResource(vm.template, rollout.template));
  if (!rollout.rollback && leavesOlderVms) rollout.strategy = "direct";
  end(draft, rollout);
}

function advanceForward(draft: Draft, rollout: ForwardRollout, capacity: Capacity): void {
  rollout.peakSize = peakSizeOf(rollout, capacity, draft.record.rollouts.begun === true);
  followObstruction(draft, rollout);
  const { hold, gapMs } = takeLook(draft, rollout, capacity);
  const setback = hold ? standStill(draft, rollout, capacity.size, hold) : goOn(draft, rollout, capacity.size, gapMs);
  pinWhileHeld(draft, rollout, capacity);
  rollout.neededSize = sizeNeeded(draft, rollout, capacity.size);
  if (hold) confirmHalt(draft, rollout, hold, capacity);
  if (!setback) return;
  const { record, now } = draft;
  const { blamesRelease, ...cause } = setback;
  if (blamesRelease) announceRollout(record, now, "rollout.failed", cause);
  const onFailure = record.intent.spec.rollout?.onFailure ?? (isStateful(draft) ? "pause" : "rollback");
  if (blamesRelease && onFailure === "rollback") rollBack(record, rollout, { kind: "failure", ...cause }, now);
  else rollout.controls.hold = blamesRelease ? setback : { ...cause, obstruction: obstructionOf(draft, rollout) };
  advanceCurrent(draft, capacity);
}

/** Why a rollout cannot go on. Unless the release is to blame, it waits for a person. */
interface Setback extends Cause {
  blamesRelease: boolean;
}

function standStill(
  draft: Draft,
  rollout: ForwardRollout,
  size: number,
  { kind }: Standing<HoldKind>,
): Setback | undefined {
  // A check that passed before the hold does not count after it.
  stopBake(rollout);
  delete rollout.settledAt;
  recountVms(draft, rollout, rollout.template, { size, wanted: canariesWanted(rollout, size) });
  switch (kind) {
    case "asleep":
      resetBake(rollout);
      rollout.deadline = { ...NO_PROGRESS_YET };
      if (vmsOn(draft.vms, rollout.template).length > 0) return judgeWhileHeld(draft, rollout);
      rollout.canaries = {};
      return undefined;
    case "paused":
    case "notPermitted":
      leaveUnwatched(draft, rollout);
      return undefined;
    case "blocked":
    case "preparing":
    case "frozen":
      return judgeWhileHeld(draft, rollout);
  }
}

/** A canary's bake goes with it. */
function leaveUnwatched(facts: Facts, rollout: ForwardRollout): void {
  const canaries = unwatchedCanaries(facts, rollout);
  if (Object.keys(canaries).length < Object.keys(rollout.canaries).length) resetBake(rollout);
  rollout.canaries = canaries;
}

/** Sleep, a freeze and Compute hold a release back, but do not protect a bad one. */
function judgeWhileHeld(draft: Draft, rollout: ForwardRollout): Setback | undefined {
  if (!draft.record.rollouts.begun) return undefined;
  const failure = judgeRelease(draft, rollout);
  if (!failure) lookAgainAt(draft, draft.now + LOOK_EVERY_MS.standing);
  return failure;
}

function judgeRelease(draft: Draft, rollout: ForwardRollout): Setback | undefined {
  const { canaries, wereDisturbed } = watchCanaries(draft, rollout);
  rollout.canaries = canaries;
  if (wereDisturbed) {
    resetBake(rollout);
    delete rollout.settledAt;
  }
  const failure = illHealth(draft, rollout) ?? failedCheck(draft.record, rollout.progress);
  return failure && { ...failure, blamesRelease: true };
}

function goOn(draft: Draft, rollout: ForwardRollout, size: number, gapMs: number): Setback | undefined {
  const { record, now } = draft;
  const failure = judgeRelease(draft, rollout);
  if (failure) return failure;
  const halt = moveForward(draft, rollout, size, gapMs <= MAX_WATCHED_GAP_MS ? gapMs : 0);
  if (!halt) {
    end(draft, rollout);
    return undefined;
  }
  const { kind, reason, message } = halt;
  if (hasCanaries(rollout.progress)) record.rollouts.begun = true;
  setStanding(record, rollout, { kind: kind === "gate" ? "gate" : "moving", reason, message }, now);
  // At any other step, `planGlances` sets the pace.
  if (kind === "gate") lookAgainAt(draft, now + LOOK_EVERY_MS[paceAtGate(rollout)]);
  if (halt.kind === "baking") rollout.deadline.stalledMs = 0;
  if (halt.kind === "unknownHealth") countUnknownHealth(draft, rollout.deadline, rollout.template, gapMs);
  else rollout.deadline.unknownMs = 0;
  if (halt.kind !== "waiting" && halt.kind !== "noVms") return undefined;

  runDeadline(draft, rollout.deadline, rollout.template, gapMs);
  // A lack of VMs needs no person: past the deadline it is a hold, which ends when there are some.
  if (halt.kind !== "waiting" || !isOverdue(draft, rollout.deadline)) return undefined;
  const { overdueReason = reason, blamesRelease = false } = halt;
  const stalled = `no progress for ${deadlineOf(draft)}: ${message}`;
  return { reason: overdueReason, message: withStallCauses(draft, stalled, record.status.obstacle), blamesRelease };
}

function paceAtGate({ progress: { counts } }: ForwardRollout): keyof typeof LOOK_EVERY_MS {
  return counts.ready >= counts.wanted ? "standing" : "moving";
}

/**
 * An opportunistic policy may not halt an update that is under way, so the canary is also fixed at its size. That
 * falls with each canary that is deleted, or Compute would make up for it when the group grows.
 */
function pinWhileHeld(draft: Draft, rollout: ForwardRollout, { sleep }: Capacity): void {
  const { record, vms } = draft;
  if (rollout.strategy !== "proportional" || !record.rollouts.begun) return;
  const canaries = vms.filter((vm) => vm.pool !== "leaving" && sameResource(vm.intended, rollout.template));
  const started = canaries.filter((vm) => vm.pool === "running");
  // Stopping either half of a surge would make Compute delete a VM. With no canary version, it withdraws the new half.
  const pinned =
    sleep === "going" && runsExtraVms(draft) ? 0 : Math.min(rollout.pinned ?? started.length, canaries.length);
  rollout.pinned = isHeld(rollout) ? pinned : undefined;
}
