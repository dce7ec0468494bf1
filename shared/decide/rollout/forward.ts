import { durationMs, formatDuration } from "../../manifest/duration.ts";
import { nameOf, sameResource } from "../../manifest/links.ts";
import { own } from "../../model/own.ts";
import type { Cause, Rollout } from "../../model/rollout.ts";
import { fruitlessUpdates } from "../disruption/repeats.ts";
import { hasVersions } from "../group/versions.ts";
import { type Pass, wakeAt } from "../pass.ts";
import { describeError, lacksCapacity, unknownHealthNote } from "../vm.ts";
import { countOf } from "../wording.ts";
import { unreadyMs, vmsOn } from "./canaries.ts";
import { unpassedCheck } from "./checking.ts";
import { deadlineOf } from "./clock.ts";
import { announceRollout } from "./history.ts";
import { describeStep, enterStep, hasCanaries, inLastStretch, isMerged, wantedAt } from "./steps.ts";

/** Where a rollout stands once it has gone as far as it can. */
export type Standing =
  | { kind: "finished" }
  | ({ kind: "gate" | "baking" } & Cause)
  /** `blamesRelease`: if this lasts to the deadline, it is the template's fault. */
  | ({ kind: "waiting"; blamesRelease?: boolean } & Cause);

/** `watchedMs` is the time since the last look, or 0 if that was too long ago to vouch for. */
export function moveForward(pass: Pass, rollout: Rollout, size: number, watchedMs: number): Standing {
  const wasBaking = rollout.baking;
  rollout.baking = undefined;
  for (let bakeGain = wasBaking ? watchedMs : 0; ; bakeGain = 0) {
    const standing = standAtStep(pass, rollout, size, bakeGain);
    if (standing) return standing;
    if (inLastStretch(rollout)) return { kind: "finished" };
    enterStep(rollout, rollout.step + 1);
    if (isMerged(rollout.steps, rollout.step, size)) continue;
    const message = `step ${rollout.step + 1}: ${describeStep(rollout.steps, rollout.step, size)}`;
    announceRollout(pass.record, pass.now, "rollout.step", { reason: "NextStep", message });
  }
}

/** One more VM that runs the template, or is ready on it, is progress: the deadline starts again. */
export function countVms(pass: Pass, rollout: Rollout, template: string, size: number, wanted: number): void {
  const running = vmsOn(pass.vms, template).filter((vm) => vm.status === "RUNNING");
  const ready = running.filter((vm) => vm.ready && !own(pass.record.disrupted, vm.name)).length;
  rollout.counts = { size, wanted, ready };
  if (ready > rollout.mostReady) Object.assign(rollout, { mostReady: ready, stalledMs: 0 });
  if (running.length > (rollout.mostRunning ?? 0))
    Object.assign(rollout, { mostRunning: running.length, stalledMs: 0 });
}

/** Undefined when the step is done. */
function standAtStep(pass: Pass, rollout: Rollout, size: number, bakeGain: number): Standing | undefined {
  const { now } = pass;
  const step = rollout.steps[rollout.step];
  countVms(pass, rollout, rollout.template, size, wantedAt(rollout.steps, rollout.step, size));
  const gate: Standing = { kind: "gate", reason: "AwaitingApproval", message: "waiting for drover rollout promote" };
  if (rollout.gateOpenedAt !== undefined) return gate;

  if (hasCanaries(rollout)) {
    const unsettled = whyUnsettled(pass, rollout);
    if (unsettled) {
      rollout.settledAt = undefined;
      return unsettled;
    }
    rollout.settledAt ??= now;
    const unpassed = unpassedCheck(pass, rollout, rollout.settledAt);
    if (unpassed) return { kind: "waiting", ...unpassed };
  }
  if (step && "approve" in step) {
    rollout.gateOpenedAt = now;
    return gate;
  }
  if (!step || !("bake" in step) || rollout.bakedMs >= durationMs(step.bake)) return undefined;

  rollout.bakedMs += bakeGain;
  const leftMs = durationMs(step.bake) - rollout.bakedMs;
  if (leftMs <= 0) {
    // However long a check's interval, it has the last word on a bake.
    rollout.settledAt = now;
    return standAtStep(pass, rollout, size, 0);
  }
  rollout.baking = true;
  wakeAt(pass, now + leftMs);
  return { kind: "baking", reason: "Baking", message: `baking: ${formatDuration(leftMs)} of ${step.bake} to go` };
}

function whyUnsettled(pass: Pass, rollout: Rollout): Standing | undefined {
  const { vms, record, manager } = pass;
  const { template, counts } = rollout;
  if (counts.wanted === 0 && !rollout.forced) {
    return { kind: "waiting", reason: "NoCanaryVms", message: "the group has no VMs to try the template on" };
  }
  const fresh = vms.filter(
    (vm) => vm.pool === "running" && [vm.template, vm.intended].some((one) => sameResource(one, template)),
  );
  const stale = vms.filter(
    (vm) => (vm.pool === "running" || vm.pool === "leaving") && !sameResource(vm.template, template),
  );
  const complete =
    !inLastStretch(rollout) || (stale.length === 0 && hasVersions(manager, [{ instanceTemplate: template }]));
  if (complete && counts.ready >= Math.max(counts.wanted, fresh.length)) return undefined;

  const fruitless = fruitlessUpdates(record, (_, goal) => goal === template);
  if (fruitless) return { kind: "waiting", ...fruitless };
  const starved = vms.find(lacksCapacity);
  if (starved) return { kind: "waiting", reason: "NoCapacity", message: `no capacity for ${describeError(starved)}` };
  const broken = fresh.find((vm) => vm.error);
  if (broken)
    return { kind: "waiting", reason: "CanaryNotCreated", message: describeError(broken), blamesRelease: true };
  const message = `${counts.ready} of ${countOf(Math.max(counts.wanted, fresh.length))} ready on ${nameOf(template)}`;
  const hookFailed = Object.values(record.disrupted).some(({ purpose, failure }) => purpose === "rollout" && failure);
  // The deadline may have gone on other things: a VM that has only just started has shown nothing of the template.
  const fairChanceMs = durationMs(deadlineOf(pass)) / 2;
  const failing = Object.values(rollout.canaries).some((canary) => unreadyMs(canary, pass.now) >= fairChanceMs);
  const blamesRelease = hookFailed || failing;
  const unknown = unknownHealthNote(vms);
  const reason = unknown && !blamesRelease ? "NoData" : "Updating";
  return { kind: "waiting", reason, message: message + unknown, blamesRelease };
}
