import type { Group, Slot } from "./group.ts";
import { moveToPool } from "./lifecycle.ts";
import { addVm, deleteVm } from "./membership.ts";
import type { Version } from "./spec.ts";
import { isAvailable, type Pool, type Vm } from "./vm.ts";

const pools: Pool[] = ["running", "suspended", "stopped"];

/** Those with the lowest score. */
export function lowest<Item>(items: Item[], score: (item: Item) => number): Item[] {
  const best = Math.min(...items.map(score));
  return items.filter((item) => score(item) === best);
}

export function surplusSlots(group: Group): Slot[] {
  return (["old", "canary", "main"] as const).filter((slot) => group.surplusOf(slot) > 0);
}

/** Where a new VM goes. Only an even group insists on a zone that is out of stock. */
export function zoneForNewVm(group: Group, pool: Pool, version: Version): string {
  const { index, shape, world } = group;
  const sizeOf = (zone: string): number => pools.reduce((sum, other) => sum + index.count(other, zone), 0);
  let zones = group.zones;
  if (shape === "ANY_SINGLE_ZONE") zones = lowest(zones, (zone) => -sizeOf(zone));
  if (shape !== "EVEN") zones = lowest(zones, (zone) => Number(world.faults.isStockedOut(zone)));
  zones = lowest(zones, (zone) => index.count(pool, zone));
  zones = lowest(zones, (zone) => index.count(`version:${group.slotOf(version)}`, zone));
  return zones[0] ?? group.ref.location;
}

/** Scale-in takes from the fullest zone, and prefers a VM that is not running or is out of date. */
function vmToRemove(group: Group, pool: Pool): Vm | undefined {
  const { index } = group;
  const fullest = lowest(group.zones, (zone) => -index.count(pool, zone));
  const slots = pool === "running" ? surplusSlots(group) : [];
  const zonesForUnready = group.shape === "EVEN" ? fullest : group.zones;
  const candidates = [
    ...slots.flatMap((slot) => zonesForUnready.map((zone) => index.first(`unready:${slot}`, zone))),
    ...slots.flatMap((slot) => fullest.map((zone) => index.first(`version:${slot}`, zone))),
    ...fullest.map((zone) => index.first(pool, zone)),
  ];
  return candidates.find((vm) => vm !== undefined);
}

function grow(group: Group, pool: Pool): void {
  const drawsOnStandby = pool === "running" && group.spec.standbyPolicy.mode === "SCALE_OUT_POOL";
  const version = pool === "running" ? group.neededVersion() : group.main;
  const zone = zoneForNewVm(group, pool, version);
  const sleeper = drawsOnStandby && (group.index.first("suspended", zone) ?? group.index.first("stopped", zone));
  if (sleeper) moveToPool(sleeper, "running", group.sizeCause);
  else addVm(group, { zone, version, pool, cause: group.sizeCause });
}

export function fitPoolsToTargets(group: Group): void {
  for (const pool of pools) {
    while (group.index.count(pool) < group.targetOf(pool)) grow(group, pool);
    while (group.index.count(pool) > group.targetOf(pool)) {
      const vm = vmToRemove(group, pool);
      if (!vm) break;
      deleteVm(vm, group.sizeCause);
    }
  }
}

/** Moves VMs until no zone has two more than another. */
export function redistribute(group: Group): void {
  const sizeOf = (zone: string): number => group.index.count("running", zone);
  while (group.redistributes) {
    const [from] = lowest(group.zones, (zone) => -sizeOf(zone));
    const [to] = lowest(group.zones, sizeOf);
    if (!from || !to || sizeOf(from) - sizeOf(to) <= 1) return;
    const vm = group.index.first("running", from);
    if (!vm || !isAvailable(vm) || vm.replaces) return;
    addVm(group, { zone: to, version: group.versionFor(vm), cause: "resize", replaces: vm });
  }
}
