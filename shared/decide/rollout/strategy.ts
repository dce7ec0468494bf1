import { nameOf, relativePath, sameResource } from "../../manifest/links.ts";
import { isBulk } from "../../manifest/rules/compute.ts";
import { amountOf } from "../../manifest/rules/manager.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { ActiveRollout, ReadonlyRollout, Strategy } from "../../model/rollout.ts";
import { hasBegun, rollbackOf, strategyOf } from "../../model/rollout-state.ts";
import { durationMs } from "../../time/duration.ts";
import type { Draft, Facts } from "../group/facts.ts";
import { spareVms } from "../group/pool.ts";
import { isStateful, shapeOf } from "../group/traits.ts";
import { hasOnlyTemplate, leavesTemplateToOthers, versionsOf } from "../group/versions.ts";
import { failsHealthCheck } from "../group/vm.ts";
import { hasNoLimitForUpdater } from "../resources/percentages.ts";
import { deadlineOf } from "./deadline.ts";
import { mustSurge } from "./declared-policy.ts";
import { lastFinished } from "./history.ts";
import { expectedTemplates, hasOtherWork, makesWayForOtherWork } from "./other-work.ts";
import { useStrategy } from "./transitions.ts";

/** A rollout may be held for days before it begins, so until then its strategy follows the manifest and the group. */
export function settleStrategy(draft: Draft, rollout: ActiveRollout): void {
  const { record, manager, now } = draft;
  const isFinal = record.rollouts.begun || rollout.state === "returning";
  if (strategyOf(rollout) && isFinal) {
    // Nothing may hold up a rollback, so where Google's updater cannot be used after all, the VMs go by name.
    const isStuck =
      strategyOf(rollout) === "proportional" &&
      (hasNoLimitForUpdater(draft) ||
        rulesOutUpdater(draft) ||
        sharesUpdater(draft, rollout) ||
        hasNoRoom(draft, rollout));
    if (isStuck) useStrategy(record, rollout, "ordered", false, now);
    return;
  }
  if (rollout.state === "direct" && hasOnlyTemplate(manager, rollout.template)) return;
  useStrategy(record, rollout, chooseStrategy(draft, rollout), releasesStable(record, rollout), now);
}

/**
 * Without a surge, VMs that fail their health check use up the updater's `maxUnavailable`, and it may wait for ever to
 * take a healthy one. By name they go first, and the release may be their cure.
 */
function hasNoRoom(facts: Facts, rollout: ReadonlyRollout): boolean {
  if (rollout.state !== "forward" || rollout.standing.kind !== "moving") return false;
  const { maxSurge, mostDisruptiveAllowedAction = "REPLACE", minimalAction } = facts.manager?.updatePolicy ?? {};
  const surges = amountOf(maxSurge) !== 0 && minimalAction === "REPLACE";
  const hasStalled = rollout.deadline.stalledMs >= durationMs(deadlineOf(facts)) / 4;
  if (surges || mostDisruptiveAllowedAction !== "REPLACE" || !hasStalled) return false;
  const { wanted, ready } = rollout.progress.counts;
  const down = facts.vms.filter((vm) => vm.pool === "running" && !vm.ready);
  return (
    ready < wanted && down.some(failsHealthCheck) && !down.some((vm) => sameResource(vm.intended, rollout.template))
  );
}

/** A release of the template that the VMs came from. */
function releasesStable({ rollouts }: ReadonlyRecord, rollout: ReadonlyRollout): boolean {
  return !rollbackOf(rollout) && sameResource(rollout.template, rollouts.stable?.template);
}

function chooseStrategy(facts: Facts, rollout: ReadonlyRollout): Strategy {
  const { record, manager } = facts;
  const { spec } = record.intent;
  // Reverting the manifest may take its rollout block away too, and the canaries must still come back.
  const recallsCanaries = record.rollouts.begun && releasesStable(record, rollout);
  const hasSteps = spec.rollout !== undefined || recallsCanaries || rollout.state === "forward";
  if (!hasSteps || !manager || isInPlace(facts, rollout)) return "direct";
  return alwaysGoesByName(facts) || isMixed(facts, rollout) || sharesUpdater(facts, rollout)
    ? "ordered"
    : "proportional";
}

/** Whatever is pending, the group's nature or its manifest rules out Google's updater. */
export function alwaysGoesByName(facts: Facts): boolean {
  const { leader, before, after, minReady } = facts.record.intent.spec.disruption ?? {};
  const isPacedByName = minReady && !mustSurge(facts.record);
  return Boolean(rulesOutUpdater(facts) || leader || before || after || isPacedByName);
}

/** Compute refuses such a group two versions. Or it has state, and the updater knows nothing of configs on their way. */
function rulesOutUpdater(facts: Facts): boolean {
  const { record, manager } = facts;
  const standbyMode = record.intent.spec.manager?.standbyPolicy?.mode ?? manager?.standbyPolicy?.mode;
  return shapeOf(facts) !== "EVEN" || standbyMode === "SCALE_OUT_POOL" || isBulk(manager) || isStateful(facts);
}

function sharesUpdater(facts: Facts, rollout: ReadonlyRollout): boolean {
  return hasOtherWork(facts, rollout) || makesWayForOtherWork(facts, rollout);
}

/** Google's updater would move every VM beyond the canary to the stable template at step one, and then again. */
function isMixed({ record, vms }: Facts, rollout: ReadonlyRollout): boolean {
  if (!record.rollouts.stable || rollbackOf(rollout)) return false;
  const expected = expectedTemplates(record);
  return vms.some((vm) => vm.pool === "running" && !expected.some((one) => sameResource(one, vm.template)));
}

/** Someone else may have shipped the template already. Steps would take its VMs back to the old one first. */
function isInPlace(facts: Facts, rollout: ReadonlyRollout): boolean {
  const { record, manager, vms } = facts;
  if (record.rollouts.begun) return false;
  if (rollbackOf(rollout) || releasesStable(record, rollout)) return true;
  const asleep = new Set(record.live.asleep);
  const members = [...vms.filter((vm) => vm.pool === "running" || asleep.has(vm.name)), ...spareVms(facts)];
  const runsIt = members.every(
    (vm) => sameResource(vm.template, rollout.template) && (vm.pool !== "running" || !failsHealthCheck(vm)),
  );
  // Until some VM is ready on it, nothing says that the template works.
  const isProven = members.some((vm) => vm.ready);
  return runsIt && isProven && hasOnlyTemplate(manager, rollout.template);
}

/** Takes what the group runs as the rollback target when there is none yet, and follows its version's name. */
export function adoptStable({ record: { intent, rollouts }, manager, vms, now }: Draft): void {
  const { current } = rollouts;
  // A group that outlives its delete in mid-rollout may have the template that was on trial.
  if (!rollouts.stable && hasBegun(rollouts)) rollouts.stable = lastFinished(rollouts);
  const versions = versionsOf(manager);
  const remainder = versions[0];
  const followsOthers = leavesTemplateToOthers(intent.spec) && !hasBegun(rollouts) && current?.state !== "returning";
  if (current && remainder && (!rollouts.stable || followsOthers)) {
    const template = relativePath(remainder.instanceTemplate);
    const known = sameResource(template, current.template) ? current : undefined;
    if (!sameResource(template, rollouts.stable?.template)) {
      rollouts.stable = { revision: known?.revision ?? 0, template: known?.template ?? template };
      const adopted = { reason: "Adopted", message: `the group was running ${nameOf(template)}` };
      const others = rollouts.revisions.filter(({ revision }) => revision !== 0);
      if (!known)
        rollouts.revisions = [{ revision: 0, template, startedAt: now, outcome: "Adopted", ...adopted }, ...others];
    }
  }
  const { stable } = rollouts;
  const version = versions.find(({ instanceTemplate }) => sameResource(instanceTemplate, stable?.template));
  if (stable && version) stable.versionName = version.name ?? "";
  else if (stable) stable.versionName ??= vms.find((vm) => sameResource(vm.intended, stable.template))?.versionName;
}
