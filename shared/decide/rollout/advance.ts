import { nameOf } from "../../manifest/links.ts";
import { type Cause, isActive, type Rollout } from "../../model/rollout.ts";
import { isStateful } from "../group/traits.ts";
import { hasVersions, steadyVersions } from "../group/versions.ts";
import { type Pass, wakeAt } from "../pass.ts";
import type { Requested } from "../size/resize-requests.ts";
import { goBack } from "./back.ts";
import { illHealth, watchCanaries } from "./canaries.ts";
import { failedCheck, isChecked, wakeForChecks } from "./checking.ts";
import { deadlineOf, isOverdue, LONGEST_WATCHED_GAP_MS, LOOK_EVERY_MS } from "./clock.ts";
import { finish } from "./finish.ts";
import { countVms, moveForward } from "./forward.ts";
import { announceRollout, headsForStable, setPhase, turnBack } from "./history.ts";
import { type Hold, holdOn } from "./holds.ts";
import { hasCanaries, NO_PROGRESS_YET, wantedAt } from "./steps.ts";
import { adoptStable, chooseStrategy } from "./strategy.ts";

export interface Fleet {
  /** The size that the group has, or is shrinking to. */
  size: number;
  asleep: boolean;
  requested?: Requested;
}

/** Judges the rollout by what the VMs show, and moves it on. `steer` then says what that asks of Compute. */
export function advanceRollout(pass: Pass, fleet: Fleet): void {
  const { record, now } = pass;
  adoptStable(pass);
  const { rollout } = record;
  if (!isActive(rollout)) return;
  if (!rollout.strategy || !(rollout.begun || rollout.retreat)) settleStrategy(pass, rollout);
  if (rollout.strategy === "direct") {
    if (hasVersions(pass.manager, steadyVersions(pass) ?? [])) finish(pass, rollout);
    return;
  }
  const hasHealthCheck = pass.manager?.autoHealingPolicies?.some((policy) => policy.healthCheck);
  rollout.unverified = !hasHealthCheck && !isChecked(record, rollout, fleet.size);

  const hold = holdOn(pass, rollout, fleet.asleep, fleet.requested);
  const gapMs = now - (rollout.watchedAt ?? now);
  rollout.watchedAt = hold ? undefined : now;
  if (hold) standStill(pass, rollout, fleet, hold);
  else if (headsForStable(record, rollout)) goBack(pass, rollout, fleet.size, gapMs);
  else goForward(pass, rollout, fleet, gapMs);
  wakeForChecks(pass, rollout);
}

/** A rollout may be held for days before it begins, so until then its strategy follows the manifest and the group. */
function settleStrategy(pass: Pass, rollout: Rollout): void {
  const before = rollout.strategy;
  if (before === "direct" && hasVersions(pass.manager, [{ instanceTemplate: rollout.template }])) return;
  rollout.strategy = chooseStrategy(pass, rollout);
  if (rollout.strategy === "direct") rollout.steps = [];
  else if (before === "direct") rollout.steps = pass.record.intent.spec.rollout?.steps ?? [];
  if (rollout.strategy === "direct" || rollout.retreat || (before ?? "direct") !== "direct") return;
  const message = `rolling out ${nameOf(rollout.template)} (${rollout.strategy})`;
  announceRollout(pass.record, pass.now, "rollout.started", { reason: "Started", message });
}

function standStill(pass: Pass, rollout: Rollout, fleet: Fleet, hold: Hold): void {
  const { record, now } = pass;
  // A check that passed before the hold does not count after it.
  Object.assign(rollout, { baking: undefined, settledAt: undefined });
  setPhase(record, rollout, now, hold.phase, hold);
  // Nothing tells Drover when a missing template is back.
  if (hold.reason === "NoRollbackTarget" || hold.reason === "UnknownTemplate")
    wakeAt(pass, now + LOOK_EVERY_MS.blocked);
  if (headsForStable(record, rollout)) return;
  countVms(pass, rollout, rollout.template, fleet.size, wantedAt(rollout.steps, rollout.step, fleet.size));
  if (hold.phase === "Asleep") Object.assign(rollout, { canaries: {}, bakedMs: 0, ...NO_PROGRESS_YET });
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
