import { ApiError, refusalOf } from "../core/errors.ts";
import { lastPart } from "../core/links.ts";
import type { VmCause } from "../core/types.ts";
import type { Group } from "./group.ts";
import { latestBlueprint, leastAction } from "./instance.ts";
import { orderUpdate } from "./lifecycle.ts";
import { addVm, deleteVm } from "./membership.ts";
import { lowest, surplusSlots } from "./sizing.ts";
import { type Disruption, isStronger, strongest, type Version } from "./spec.ts";
import { isAvailable, type Vm } from "./vm.ts";

/** The action an update would take. Throws if that is more than is allowed, or if the template is gone. */
export function actionFor(vm: Vm, version: Version, minimal: Disruption, most: Disruption = "REPLACE"): Disruption {
  const action = strongest(minimal, leastAction(vm, latestBlueprint(vm, version)));
  if (!isStronger(action, most)) return action;
  const problem = `The update of '${vm.ref.name}' needs ${action}, but the most disruptive allowed action is ${most}.`;
  throw new ApiError(400, problem);
}

export function maySubstitute(group: Group): boolean {
  return group.spec.updatePolicy.replacementMethod === "SUBSTITUTE" && !group.isStateful;
}

/** Deletes the VM and creates one under a new name, both at once. */
export function substitute(vm: Vm, version: Version, cause: VmCause): void {
  deleteVm(vm, cause);
  addVm(vm.group, { zone: vm.ref.location, pool: vm.pool, version, cause });
}

/** An old VM goes when its replacement is available. A replacement goes if its version is withdrawn first. */
export function finishSurges(group: Group): void {
  for (const vm of group.index.all("surge")) {
    if (group.slotOf(vm.intended.version) === "old") deleteVm(vm, "updater");
    else if (vm.replaces && isAvailable(vm)) deleteVm(vm.replaces, vm.cause === "resize" ? "resize" : "updater");
  }
}

export function runUpdater(group: Group): void {
  if (group.spec.updatePolicy.type !== "PROACTIVE" && !group.updateRunsOn) return;
  let progressed = true;
  while (progressed) progressed = nextCandidates(group).some(tryUpdate);
  if (surplusSlots(group).length === 0) group.updateRunsOn = false;
}

/** A few VMs that need an update, best first: those that are down already, then one for each zone. */
function nextCandidates(group: Group): Vm[] {
  const { index } = group;
  const needed = group.slotOf(group.neededVersion());
  const toMove = surplusSlots(group).flatMap((slot) => {
    let zones = group.zones.filter((zone) => index.count(`movable:${slot}`, zone) > 0);
    // A canary is spread evenly, even if that means waiting for a zone.
    if (group.canary && needed === "canary") zones = lowest(zones, (zone) => index.count("version:canary", zone));
    if (slot === "canary") zones = lowest(zones, (zone) => -index.count("version:canary", zone));
    return [
      index.first(`unready:${slot}`),
      ...zones.map((zone) => pickOne(group, index.inZone(`movable:${slot}`, zone))),
    ];
  });
  const stale = group.zones.map((zone) => index.first("stale", zone));
  return [...toMove, ...stale].filter((vm) => vm !== undefined);
}

// Looking at only the first few keeps the choice unpredictable without making it cost more in a large group.
function pickOne(group: Group, vms: ReadonlySet<Vm>): Vm | undefined {
  let toSkip = group.world.random.below(Math.min(vms.size, 16));
  for (const vm of vms) if (toSkip-- === 0) return vm;
  return undefined;
}

/** Returns false if the VM has to wait for the limits. */
function tryUpdate(vm: Vm): boolean {
  const { group } = vm;
  const { minimalAction, mostDisruptiveAllowedAction } = group.spec.updatePolicy;
  const version = group.versionFor(vm);
  if (vm.replaces && version !== vm.intended.version) {
    deleteVm(vm, "updater");
    return true;
  }
  let started = true;
  const error = refusalOf(() => {
    const action = actionFor(vm, version, minimalAction, mostDisruptiveAllowedAction);
    const [from, to] = [lastPart(vm.intended.version.instanceTemplate), lastPart(version.instanceTemplate)];
    started = startUpdate(vm, version, action);
    if (started) group.world.onUpdaterMove?.({ group: group.key, vm: vm.ref.name, from, to, action });
  });
  if (error) {
    vm.blocked = true;
    group.index.file(vm);
    group.reportError(vm, error, "RECREATING");
  }
  return started;
}

function startUpdate(vm: Vm, version: Version, action: Disruption): boolean {
  const { group } = vm;
  const zone = vm.ref.location;
  const { surge, unavailable } = group.updateLimits();
  const fits = (limit: number, used: (zone?: string) => number): boolean =>
    used() < limit && used(zone) < Math.ceil(limit / group.zones.length);
  const down = (where?: string): number => group.index.count("down", where);
  const extra = (where?: string): number => group.index.count("surge", where) + group.index.count("leaving", where);

  // With nothing allowed down, the only way to restart a VM is to surge a new one.
  const mustSurge = action === "RESTART" && unavailable === 0;
  const substitutes = maySubstitute(group) && !vm.replaces && (action === "REPLACE" || mustSurge);
  const isFree = action === "NONE" || !isAvailable(vm);

  if (!isFree && substitutes && fits(surge, extra)) {
    addVm(group, { zone, version, cause: "updater", replaces: vm });
    return true;
  }
  if (!isFree && !fits(substitutes ? unavailable : Math.max(unavailable, 1), down)) return false;
  if (substitutes) substitute(vm, version, "updater");
  else orderUpdate(vm, version, action, "updater");
  return true;
}
