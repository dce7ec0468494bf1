import { nameOf, sameResource } from "../../manifest/links.ts";
import type { Cause } from "../../model/cause.ts";
import { own } from "../../model/own.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ForwardRollout } from "../../model/rollout.ts";
import { countOf } from "../../model/wording.ts";
import { type Duration, durationMs, formatDuration } from "../../time/duration.ts";
import { tooManyUpdates } from "../disruption/repeats.ts";
import { type Draft, type Facts, lookAgainAt } from "../group/facts.ts";
import { preservedOn } from "../group/losses.ts";
import { spareVms } from "../group/pool.ts";
import { leadersOf, roleOf } from "../group/roles.ts";
import { hasOnlyTemplate } from "../group/versions.ts";
import { describeError, lacksCapacity, unknownHealthNote, type Vm, vmsOn } from "../group/vm.ts";
import { announceRollout } from "./announce.ts";
import { unreadyMs } from "./canaries.ts";
import { canariesWanted, lacksVms, noCanaryVms } from "./capacity.ts";
import { unpassedCheck } from "./checking.ts";
import { deadlineOf, recountVms } from "./deadline.ts";
import { describeStep, hasCanaries, isFinalStep, isMerged, stepAt } from "./steps/sequence.ts";
import { enterStep } from "./transitions.ts";

/** What keeps a rollout at its step. */
export type Halt = ({ kind: "gate" | "baking" | "unknownHealth" | "noVms" } & Cause) | Waiting;

interface Waiting extends Cause {
  kind: "waiting";
  /** If this lasts to the deadline: whether it is the template's fault, and the reason to give in place of this one. */
  blamesRelease?: boolean;
  overdueReason?: string;
}

const AT_GATE: Halt = { kind: "gate", reason: "AwaitingApproval", message: "waiting for drover rollout promote" };

/**
 * Takes the rollout through as many steps as are done. Undefined once the final one is.
 * `watchedMs` is the time since the last look, or 0 if that was too long ago to vouch for.
 */
export function moveForward(draft: Draft, rollout: ForwardRollout, size: number, watchedMs: number): Halt | undefined {
  const { progress, wait } = rollout;
  const wasBaking = wait.kind === "bake" && wait.running;
  stopBake(rollout);
  for (let bakeGain = wasBaking ? watchedMs : 0; ; bakeGain = 0) {
    const halt = runStep(draft, rollout, size, bakeGain);
    if (halt || isFinalStep(progress)) return halt;
    enterStep(rollout, progress.step + 1);
    if (isMerged(progress, size)) continue;
    const message = `step ${progress.step + 1}: ${describeStep(progress, size)}`;
    announceRollout(draft.record, draft.now, "rollout.step", { reason: "NextStep", message });
  }
}

export function stopBake({ wait }: ForwardRollout): void {
  if (wait.kind === "bake") wait.running = false;
}

export function resetBake(rollout: ForwardRollout): void {
  if (rollout.wait.kind === "bake") rollout.wait = { kind: "none" };
}

/** Undefined when the step is done. */
function runStep(draft: Draft, rollout: ForwardRollout, size: number, bakeGain: number): Halt | undefined {
  const { progress } = rollout;
  recountVms(draft, rollout, rollout.template, { size, wanted: canariesWanted(rollout, size) });
  if (rollout.wait.kind === "approval") return AT_GATE;
  const unproven = hasCanaries(progress) ? settleCanaries(draft, rollout) : undefined;
  if (unproven) return unproven;

  const { waitsFor } = stepAt(progress);
  switch (waitsFor.kind) {
    case "nothing":
      return undefined;
    case "approval":
      rollout.wait = { kind: "approval", openedAt: draft.now };
      return AT_GATE;
    case "bake":
      return runBake(draft, rollout, waitsFor.duration, bakeGain);
  }
}

/** Notes since when the step's VMs have all been ready. Undefined once their checks have passed since then. */
function settleCanaries(draft: Draft, rollout: ForwardRollout): Halt | undefined {
  const unsettled = whyUnsettled(draft, rollout);
  rollout.settledAt = unsettled ? undefined : (rollout.settledAt ?? draft.now);
  if (unsettled) return unsettled;
  const unpassed = unpassedCheck(draft.record, rollout);
  return unpassed && { kind: "waiting", ...unpassed };
}

function runBake(draft: Draft, rollout: ForwardRollout, duration: Duration, gainMs: number): Halt | undefined {
  const beforeMs = rollout.wait.kind === "bake" ? rollout.wait.bakedMs : 0;
  if (beforeMs >= durationMs(duration)) return undefined;
  const leftMs = durationMs(duration) - beforeMs - gainMs;
  rollout.wait = { kind: "bake", bakedMs: beforeMs + gainMs, running: leftMs > 0 };
  if (leftMs <= 0) {
    // Run every check again when the bake ends, however long its interval.
    rollout.settledAt = draft.now;
    return settleCanaries(draft, rollout);
  }
  lookAgainAt(draft, draft.now + leftMs);
  return { kind: "baking", reason: "Baking", message: `baking: ${formatDuration(leftMs)} of ${duration} to go` };
}

function whyUnsettled(facts: Facts, rollout: DeepReadonly<ForwardRollout>): Halt | undefined {
  const { vms, manager } = facts;
  const { template, progress } = rollout;
  const { counts } = progress;
  if (lacksVms(rollout, counts.size)) return { kind: "noVms", ...noCanaryVms(counts.size) };
  const hasTemplate = (vm: Vm): boolean => [vm.template, vm.intended].some((one) => sameResource(one, template));
  const fresh = vms.filter((vm) => vm.pool === "running" && hasTemplate(vm) && !servesUntilDeleted(facts, vm));
  const stale = vms.filter(
    (vm) => (vm.pool === "running" || vm.pool === "leaving") && !sameResource(vm.template, template),
  );
  const spares = isFinalStep(progress) ? spareVms(facts).filter((vm) => !sameResource(vm.template, template)) : [];
  const isComplete =
    !isFinalStep(progress) || (stale.length + spares.length === 0 && hasOnlyTemplate(manager, template));
  if (isComplete && counts.ready >= Math.max(counts.wanted, fresh.length)) return undefined;

  const repeated = tooManyUpdates(facts.record.live, (_name, goal) => goal === template);
  if (repeated) return { kind: "waiting", ...repeated };
  const starved = vms.find(lacksCapacity);
  if (starved) return { kind: "waiting", reason: "NoCapacity", message: `no capacity for ${describeError(starved)}` };
  const broken = fresh.find((vm) => vm.error);
  if (broken) {
    const blamesRelease = !failsOverOwnState(broken);
    return { kind: "waiting", reason: "CanaryNotCreated", message: describeError(broken), blamesRelease };
  }
  const unknown = unknownHealthNote(vms);
  const inPool = spares.length > 0 ? `, and ${spares.length} in standby still to update` : "";
  const message = `${counts.ready} of ${countOf(Math.max(counts.wanted, fresh.length))} ready on ${nameOf(template)}${inPool}${unknown}`;
  const blamesRelease = showsFaultOfRelease(facts, rollout);
  if (unknown && !blamesRelease) return { kind: "unknownHealth", reason: "NoData", message };
  return { kind: "waiting", reason: "Updating", overdueReason: "DeadlineExceeded", message, blamesRelease };
}

/** The budget may hold its deletion until the rollout has cured other VMs, so no step waits for it. */
function servesUntilDeleted({ record }: Facts, vm: Vm): boolean {
  const { order, stage } = own(record.live.disrupted, vm.name) ?? {};
  return vm.ready && order === "delete" && stage === "cleared";
}

/** Compute's error names a disk or an address of the VM's config, which it would need on any template. */
function failsOverOwnState(vm: Vm): boolean {
  const named = new Set(vm.error?.message?.match(/(?:disks|addresses)\/[\w-]+/g)?.map(nameOf));
  return preservedOn(vm).some(({ identity }) => identity !== undefined && named.has(nameOf(identity)));
}

/** The deadline may have gone on other things: a VM that has only just started has shown nothing of the template. */
function showsFaultOfRelease(facts: Facts, { canaries, template }: DeepReadonly<ForwardRollout>): boolean {
  const hooks = vmsOn(facts.vms, template).map(({ name }) => own(facts.record.live.disrupted, name));
  if (hooks.some((one) => one?.purpose === "rollout" && one.failure)) return true;
  const fairChanceMs = durationMs(deadlineOf(facts)) / 2;
  return Object.entries(canaries).some(([name, canary]) => {
    const silentMs = hasNotJoined(facts, name) ? facts.now - (canary.readySince ?? facts.now) : 0;
    return Math.max(silentMs, unreadyMs(canary, facts.now)) >= fairChanceMs;
  });
}

/** It has not answered the leader check since its update, though the check reaches a VM that leads. */
function hasNotJoined(facts: Facts, name: string): boolean {
  const isAwaited = own(facts.record.live.disrupted, name)?.stage === "ordered";
  return isAwaited && roleOf(facts, { name }) === "unknown" && leadersOf(facts).length > 0;
}
