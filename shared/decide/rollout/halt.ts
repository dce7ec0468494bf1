import { relativePath, sameResource } from "../../manifest/links.ts";
import type { Cause } from "../../model/cause.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { Standing } from "../../model/rollout.ts";
import { isHeld, strategyOf } from "../../model/rollout-state.ts";
import { UPDATE_POLICY } from "../fields/named.ts";
import type { Draft, Facts } from "../group/facts.ts";
import { type Found, obstacle } from "../group/findings.ts";
import { mayUpdate } from "../group/permissions.ts";
import { wantsState } from "../group/traits.ts";
import { holdsUpdaterOff, isProactive, pendingWork, updaterIsRunning, wantsProactive } from "../group/updater.ts";
import { hasVersions, templateIsInPlace, versionsOf, type WantedVersions } from "../group/versions.ts";
import type { Vm } from "../group/vm.ts";
import { unpreserved } from "../instances/preservation.ts";
import { comingChanges } from "../resources/coming.ts";
import type { WantedManager } from "../resources/manager.ts";
import { inCharge, type Steering, steer } from "./steer.ts";

// Every reason to stop Google's updater, or to go back, is known here. `resources/manager.ts` gives each its own call.

const TYPE = `${UPDATE_POLICY}.type`;

export type UrgentSteering = Steering & Pick<WantedManager, "urgent">;

/** The steering, with what a halt needs laid over it. */
export function withHalt(facts: Facts, steering: Steering): UrgentSteering {
  const { record, manager } = facts;
  const rollout = inCharge(facts)?.rollout;
  if (rollout) {
    const isStray = rollout.strategy === "ordered" && updaterIsRunning(facts);
    // A proportional release has its own count of canaries to stop at.
    const isPinned = rollout.state === "forward" && rollout.strategy === "proportional";
    if (isStray || (rollout.standing.kind === "halting" && !isPinned)) return halted(facts, steering);
    if (isHeld(rollout)) return { ...steering, urgent: "halt" };
  } else if (directHold(record)) {
    const standing = { ...steering, versions: undefined, steeredFor: "rollout.pause" } as const;
    const mustStop = hasSetOffUpdater(facts) || (isProactive(manager) && exposesState(facts));
    return mustStop ? halted(facts, standing) : { ...steering, versions: undefined };
  } else if (exposesState(facts)) {
    return isProactive(manager) ? halted(facts, steering) : withoutUpdater(steering);
  }
  return record.rollouts.current?.state === "returning" ? { ...steering, urgent: "rollback" } : steering;
}

export function withoutUpdater(steering: Steering): Steering {
  return { ...steering, overlay: new Map(steering.overlay).set(TYPE, "OPPORTUNISTIC") };
}

/** An opportunistic policy may not stop an update that is under way. A change of versions does. */
function halted(facts: Facts, steering: Steering): UrgentSteering {
  const { manager, record } = facts;
  const { versions } = steering;
  const changesVersions = versions ? !hasVersions(manager, versions) : !directHold(record);
  const pinned = changesVersions || !isProactive(manager) ? undefined : versionsAsTheyStand(facts);
  return { ...withoutUpdater(steering), versions: pinned ?? versions, urgent: "halt" };
}

/** The group's versions, with the second fixed at the VMs that it has now. Undefined if no VM has to move. */
function versionsAsTheyStand(facts: Facts): WantedVersions | undefined {
  const { manager, vms, record } = facts;
  const [main, second] = versionsOf(manager);
  const running = vms.filter((vm) => vm.pool === "running");
  const behind = running.find((vm) => !sameResource(vm.intended, main?.instanceTemplate));
  const template = second ? relativePath(second.instanceTemplate) : behind?.intended;
  const takesTwo =
    (manager?.distributionPolicy?.targetShape ?? "EVEN") === "EVEN" &&
    manager?.standbyPolicy?.mode !== "SCALE_OUT_POOL";
  if (!main || !template || !takesTwo || pendingWork(facts).versionMoves === 0) return undefined;
  const { stable } = record.rollouts;
  const name = sameResource(template, stable?.template) ? stable?.versionName : undefined;
  const fixed = running.filter((vm) => sameResource(vm.intended, template)).length;
  return [
    { instanceTemplate: relativePath(main.instanceTemplate) },
    { name, instanceTemplate: template, targetSize: { fixed } },
  ];
}

/** Google's updater has work, or is about to, and some VM would lose what the manifest preserves. */
function exposesState(facts: Facts): boolean {
  const { record, manager, vms } = facts;
  if (!manager || !wantsState(record) || !mayUpdate(record) || !(isProactive(manager) || wantsProactive(facts)))
    return false;
  const isExposed = (vm: Vm): boolean => vm.pool !== "leaving" && unpreserved(facts, vm, "update").length > 0;
  if (!vms.some(isExposed)) return false;
  if (pendingWork(facts).vms.length > 0 || !templateIsInPlace(facts)) return true;
  const { changesAllInstancesConfig, changesVersions } = comingChanges(facts, manager);
  return changesAllInstancesConfig || changesVersions;
}

/** Why a rollout with no steps is paused. */
export function directHold({ rollouts: { current } }: ReadonlyRecord): Cause | undefined {
  return current && current.state !== "ended" && strategyOf(current) === "direct" ? current.controls.hold : undefined;
}

export function heldDirectly({ record }: Facts): Found {
  const hold = directHold(record);
  return hold ? obstacle("hold", hold.reason, hold.message) : {};
}

/** The patch of a paused rollout with no steps got there first, and Google's updater has taken it up. */
export function hasSetOffUpdater(facts: Facts): boolean {
  const { record, manager } = facts;
  const { current, stable } = record.rollouts;
  const target = current?.state === "returning" ? stable?.template : current?.template;
  if (!sameResource(versionsOf(manager)[0]?.instanceTemplate, target)) return false;
  const isUnfinished = facts.vms.some((vm) => vm.pool === "running" && !sameResource(vm.intended, target));
  return isUnfinished && (isProactive(manager) || holdsUpdaterOff(facts));
}

/** A hold is not reported until it is seen. Meanwhile what it needs is work, whoever has changed the group since. */
export function beginHalting({ record }: Draft, { message }: Cause): Standing<"halting"> {
  delete record.live.manager.confirmed[TYPE];
  delete record.live.manager.confirmedVersions;
  return { kind: "halting", reason: "Halting", message: `not halted yet: ${message}` };
}

/** Whether Compute shows a held rollout with steps standing still. */
export function isSeenHalted(facts: Facts): boolean {
  const rollout = inCharge(facts)?.rollout;
  if (!rollout) return true;
  if (isProactive(facts.manager)) return false;
  const { versions = [] } = steer(facts);
  // No patch can name a template that is gone.
  const isPossible = versions.every(({ instanceTemplate }) => facts.templates[instanceTemplate] !== null);
  return rollout.state === "returning" || !isPossible || hasVersions(facts.manager, versions);
}
