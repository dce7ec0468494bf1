import { durationMs, MINUTE, SECOND } from "../../manifest/duration.ts";
import { nameOf, sameResource } from "../../manifest/links.ts";
import { type Cause, isActive, type Rollout } from "../../model/rollout.ts";
import { isStateful, versionsOf } from "../group/traits.ts";
import { hasVersions, steadyVersions } from "../group/versions.ts";
import { type Pass, wakeAt } from "../pass.ts";
import type { Vm } from "../vm.ts";
import { countOf } from "../wording.ts";
import { illHealth, watchCanaries } from "./canaries.ts";
import { failedCheck, wakeForChecks } from "./checking.ts";
import { countVms, moveForward } from "./forward.ts";
import { announceRollout, closeRevision, headsForStable, setPhase, turnBack } from "./history.ts";
import { type Hold, holdOn } from "./holds.ts";
import { hasCanaries, wantedAt } from "./steps.ts";
import { adoptStable, chooseStrategy } from "./strategy.ts";

const DEFAULT_DEADLINE = "20m";
/** Longer than the tick's period, so that a bake still runs when only the sweep is watching. */
const LONGEST_WATCHED_GAP_MS = 150 * SECOND;
const LOOK_EVERY_MS = { moving: 10 * SECOND, baking: 20 * SECOND, standing: MINUTE, blocked: 5 * MINUTE };

export interface Fleet {
  /** The size that the group has, or is shrinking to. */
  size: number;
  asleep: boolean;
}

/** Judges the rollout by what the VMs show, and moves it on. `steer` then says what that asks of Compute. */
export function advanceRollout(pass: Pass, fleet: Fleet): void {
  const { record, now } = pass;
  adoptStable(pass);
  const { rollout } = record;
  if (!isActive(rollout)) return;
  if (!rollout.strategy) start(pass, rollout);
  if (rollout.strategy === "direct") {
    if (hasVersions(pass.manager, steadyVersions(pass) ?? [])) finish(pass, rollout);
    return;
  }
  const checks = record.intent.spec.rollout?.checks ?? [];
  rollout.unverified = !pass.manager?.autoHealingPolicies?.length && checks.every((check) => check.dryRun);

  const hold = holdOn(pass, rollout, fleet.asleep);
  const gapMs = now - (rollout.watchedAt ?? now);
  rollout.watchedAt = hold ? undefined : now;
  if (hold) standStill(pass, rollout, fleet, hold);
  else if (headsForStable(record, rollout)) goBack(pass, rollout, fleet, gapMs);
  else goForward(pass, rollout, fleet, gapMs);
  wakeForChecks(pass, rollout);
}

function start(pass: Pass, rollout: Rollout): void {
  rollout.strategy = chooseStrategy(pass, rollout);
  if (rollout.strategy === "direct") rollout.steps = [];
  if (rollout.strategy === "direct" || rollout.retreat) return;
  const message = `rolling out ${nameOf(rollout.template)} (${rollout.strategy})`;
  announceRollout(pass.record, pass.now, "rollout.started", { reason: "Started", message });
}

function standStill(pass: Pass, rollout: Rollout, fleet: Fleet, hold: Hold): void {
  const { record, now } = pass;
  rollout.baking = undefined;
  setPhase(record, rollout, now, hold.phase, hold);
  // Nothing tells Drover when a missing template is back.
  if (hold.reason === "NoRollbackTarget" || hold.reason === "UnknownTemplate")
    wakeAt(pass, now + LOOK_EVERY_MS.blocked);
  if (headsForStable(record, rollout)) return;
  countVms(pass, rollout, rollout.template, fleet.size, wantedAt(rollout.steps, rollout.step, fleet.size));
  if (hold.phase === "Asleep") Object.assign(rollout, { canaries: {}, bakedMs: 0, settledAt: undefined, mostReady: 0 });
  if (hold.phase === "Paused") for (const canary of Object.values(rollout.canaries)) delete canary.unreadySince;
  // A freeze holds a release back, but does not protect a bad one.
  if (hold.phase === "Frozen" && rollout.begun && !judge(pass, rollout, fleet))
    wakeAt(pass, now + LOOK_EVERY_MS.standing);
}

/** Says whether the release has failed. */
function judge(pass: Pass, rollout: Rollout, fleet: Fleet): boolean {
  if (watchCanaries(pass, rollout)) Object.assign(rollout, { bakedMs: 0, baking: undefined, settledAt: undefined });
  const failure = illHealth(pass, rollout) ?? failedCheck(pass, rollout);
  if (failure) fail(pass, rollout, fleet, failure);
  return failure !== undefined;
}

function fail(pass: Pass, rollout: Rollout, fleet: Fleet, cause: Cause): void {
  const { record, now } = pass;
  announceRollout(record, now, "rollout.failed", cause);
  const onFailure = record.intent.spec.rollout?.onFailure ?? (isStateful(pass) ? "pause" : "rollback");
  if (onFailure === "pause") rollout.hold = cause;
  else turnBack(record, rollout, now, "Failed", cause);
  advanceRollout(pass, fleet);
}

function goForward(pass: Pass, rollout: Rollout, fleet: Fleet, gapMs: number): void {
  const { record, now } = pass;
  if (judge(pass, rollout, fleet)) return;
  const standing = moveForward(pass, rollout, fleet.size, gapMs <= LONGEST_WATCHED_GAP_MS ? gapMs : 0);
  if (standing.kind === "finished") {
    finish(pass, rollout);
    return;
  }
  if (hasCanaries(rollout)) rollout.begun = true;
  setPhase(record, rollout, now, standing.kind === "gate" ? "AwaitingApproval" : "Progressing", standing);
  const settled = rollout.counts.ready >= rollout.counts.wanted;
  const pace = standing.kind === "baking" ? "baking" : standing.kind === "gate" && settled ? "standing" : "moving";
  wakeAt(pass, now + LOOK_EVERY_MS[pace]);
  if (standing.kind === "baking") rollout.stalledMs = 0;
  if (standing.kind !== "waiting" || !isOverdue(pass, rollout, gapMs)) return;

  const message = `no progress for ${deadlineOf(pass)}: ${standing.message}`;
  const reason = standing.reason === "Updating" ? "DeadlineExceeded" : standing.reason;
  if (standing.blamesRelease) {
    fail(pass, rollout, fleet, { reason, message });
    return;
  }
  rollout.hold = { reason, message };
  advanceRollout(pass, fleet);
}

function deadlineOf({ record }: Pass): string {
  return record.intent.spec.rollout?.deadline ?? DEFAULT_DEADLINE;
}

/** Hooks and `minReady` have limits of their own, so the deadline does not run while they are within them. */
function isOverdue(pass: Pass, rollout: Rollout, gapMs: number): boolean {
  const excused = Object.values(pass.record.disrupted).some(
    ({ stage, failure }) => !failure && (stage === "draining" || stage === "confirming" || stage === "warming"),
  );
  const allUp = pass.vms.every((vm) => vm.pool !== "running" || vm.ready);
  if (!excused || !allUp) rollout.stalledMs += Math.min(gapMs, LONGEST_WATCHED_GAP_MS);
  return rollout.stalledMs >= durationMs(deadlineOf(pass));
}

/** VMs on a template that a rollout gave them and that is not the stable one. */
export function strays({ record, vms }: Pass): Vm[] {
  const released = record.revisions.map(({ template }) => template);
  const unwanted = released.filter((template) => !sameResource(template, record.stable?.template));
  return vms.filter((vm) => unwanted.some((one) => sameResource(one, vm.template) || sameResource(one, vm.intended)));
}

function goBack(pass: Pass, rollout: Rollout, fleet: Fleet, gapMs: number): void {
  const { record, now, vms } = pass;
  const template = record.stable?.template ?? rollout.template;
  countVms(pass, rollout, template, fleet.size, fleet.size);
  const asleep = new Set(record.asleep);
  const left = strays(pass).filter((vm) => vm.pool === "running" || vm.pool === "leaving" || asleep.has(vm.name));
  const coming = vms.filter((vm) => vm.pool === "running" && !vm.ready);
  const busy = Object.values(record.disrupted).some(({ purpose }) => purpose === "rollback" || purpose === "rollout");
  const restored = hasVersions(pass.manager, [{ instanceTemplate: template }]);
  if (restored && left.length === 0 && coming.length === 0 && !busy) {
    finish(pass, rollout);
    return;
  }
  if (restored && left.length > 0 && left.every((vm) => asleep.has(vm.name) && vm.idle) && !busy) {
    const message = `${countOf(left.length)} will return to ${nameOf(template)} on waking`;
    setPhase(record, rollout, now, "Asleep", { reason: "Asleep", message });
    return;
  }
  const progress = `${rollout.counts.ready} of ${countOf(fleet.size)} ready on ${nameOf(template)}`;
  // It goes on trying: Failed only says that someone should look.
  if (isOverdue(pass, rollout, gapMs)) {
    const message = `the return to ${nameOf(template)} has made no progress for ${deadlineOf(pass)}: ${progress}`;
    setPhase(record, rollout, now, "Failed", { reason: "RollbackStalled", message });
  } else if (rollout.retreat) setPhase(record, rollout, now, "RollingBack", rollout.retreat);
  else setPhase(record, rollout, now, "Progressing", { reason: "Updating", message: progress });
  wakeAt(pass, now + LOOK_EVERY_MS[rollout.phase === "Failed" ? "standing" : "moving"]);
}

function finish({ record, manager, now }: Pass, rollout: Rollout): void {
  Object.assign(rollout, { canaries: {}, watchedAt: undefined, baking: undefined, pinned: undefined });
  record.progressAt = now;
  if (rollout.retreat) {
    setPhase(record, rollout, now, "RolledBack", rollout.retreat);
    return;
  }
  const { revision, template } = rollout;
  const cause =
    rollout.strategy === "direct"
      ? { reason: "TemplateSet", message: `the group's template is ${nameOf(template)}` }
      : rollout.unverified
        ? {
            reason: "Unverified",
            message: `every VM runs ${nameOf(template)}, unverified: there is no health check and no check`,
          }
        : { reason: "Succeeded", message: `every VM runs ${nameOf(template)} and is healthy` };
  record.stable = { revision, template, versionName: versionsOf(manager)[0]?.name ?? "" };
  rollout.step = rollout.steps.length;
  closeRevision(record, revision, now, { outcome: "Succeeded", ...cause });
  setPhase(record, rollout, now, "Succeeded", cause);
}
