import { sameResource } from "../../manifest/links.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { ReadonlyRollout } from "../../model/rollout.ts";
import { isHeld, standingOf } from "../../model/rollout-state.ts";
import type { Facts } from "../group/facts.ts";
import { pendingWork } from "../group/updater.ts";
import { offersTemplate } from "../group/versions.ts";
import type { Vm } from "../group/vm.ts";
import { comingChanges } from "../resources/coming.ts";
import { openFreeze } from "./freeze.ts";
import { isFinalStep } from "./steps/sequence.ts";

// Google's updater cannot be told which VMs to move. It can carry out a step only while nothing else is pending.

/** The rollback target, and any release since that has begun: the VMs of one that was superseded are meant to go back. */
export function expectedTemplates({ rollouts: { stable, revisions, begun } }: ReadonlyRecord): string[] {
  if (!stable) return [];
  const since = begun ? revisions.filter(({ revision }) => revision > stable.revision) : [];
  return [stable, ...since].map(({ template }) => template);
}

/** Whether the updater would also move VMs that the rollout's step does not name. */
export function hasOtherWork(facts: Facts, rollout: ReadonlyRollout): boolean {
  const { record, vms } = facts;
  const { stable } = record.rollouts;
  const { allInstancesConfig, configs } = pendingWork(facts);
  if (allInstancesConfig || configs.length > 0) return true;
  const isGoingBack = rollout.state === "returning";
  if (!stable) return false;
  if (!isGoingBack && wouldRenameVms(facts, rollout.template, stable.versionName)) return true;
  if (!isGoingBack && isFinalStep(rollout.progress)) return false;

  const expected = expectedTemplates(record);
  const isStray = ({ intended, versionName }: Vm): boolean => {
    if (sameResource(intended, stable.template)) return versionName !== (stable.versionName ?? versionName);
    // Going back names every VM that is on another template.
    return !isGoingBack && !expected.some((template) => sameResource(template, intended));
  };
  return vms.some((vm) => vm.pool !== "leaving" && isStray(vm));
}

/** Some VM has the template already, under the stable version's name. Under any other, the updater would replace it. */
function wouldRenameVms({ manager, vms }: Facts, template: string, stableName: string | undefined): boolean {
  if (offersTemplate(manager, template)) return false;
  return vms.some(
    (vm) => vm.pool !== "leaving" && sameResource(vm.intended, template) && vm.versionName === stableName,
  );
}

/** Whether a change that would be other work is waiting, and should not wait for the rollout's end. */
export function makesWayForOtherWork(facts: Facts, rollout: ReadonlyRollout): boolean {
  const { record, manager } = facts;
  const isStalled = standingOf(rollout) === "stalled";
  // On its last stretch the updater may not stop when it is told to, and it ends with no help from anyone.
  const isEnding = rollout.state === "returning" ? !isStalled : isFinalStep(rollout.progress) && !isHeld(rollout);
  if (!manager || (record.rollouts.begun && isEnding)) return false;
  const { changesAllInstancesConfig, isProactive } = comingChanges(facts, manager);
  const isLeftForLater = isProactive && "controls" in rollout && rollout.controls.ignoreFreeze && openFreeze(facts);
  return changesAllInstancesConfig && !isLeftForLater;
}
