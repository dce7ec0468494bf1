import type { VmAction } from "../core/types.ts";
import { awaitsUpdate, isEmpty } from "./config.ts";
import type { Slot } from "./group.ts";
import { isAvailable, isLeaving, type Pool, type Vm } from "./vm.ts";

type Trait =
  | VmAction
  /** Counts towards the pool's target size. */
  | Pool
  /** In the running pool, by version. */
  | `version:${Slot}`
  /** The same, if the updater may move it; `unready` if it is also not available. */
  | `movable:${Slot}`
  | `unready:${Slot}`
  /** Counts against maxUnavailable. */
  | "down"
  /** The new half of a surge. */
  | "surge"
  | "leaving"
  /** On a version that the group no longer has. */
  | "outdated"
  /** Needs an update that does not change the split between versions. */
  | "stale"
  | "stateful"
  | "config-pending"
  | "common-pending";

function traitsOf(vm: Vm): Trait[] {
  const { group, config, pool } = vm;
  const traits: Trait[] = [vm.action];
  if (!isEmpty(config?.preservedState)) traits.push("stateful");
  if (isLeaving(vm)) return [...traits, "leaving"];

  const slot = group.slotOf(vm.intended.version);
  if (slot === "old") traits.push("outdated");
  if (config && config.status !== "EFFECTIVE") traits.push("config-pending");
  if ((vm.instance?.blueprint ?? vm.intended).common !== group.common) traits.push("common-pending");
  if (pool === "running" && !vm.replaces && !isAvailable(vm)) traits.push("down");
  if (vm.replacedBy) return traits;

  traits.push(pool);
  if (vm.replaces) traits.push("surge");
  const behind = awaitsUpdate(vm) || vm.intended.common !== group.common;
  // The updater leaves alone the VMs of a resize request.
  const blocked = vm.blocked || vm.request !== undefined;
  if (!blocked && (slot === "old" ? pool !== "running" : behind)) traits.push("stale");
  if (pool !== "running") return traits;

  traits.push(`version:${slot}`);
  if (!blocked) traits.push(`movable:${slot}`);
  if (!blocked && !isAvailable(vm)) traits.push(`unready:${slot}`);
  return traits;
}

const NO_VMS: ReadonlySet<Vm> = new Set();

/** A group's VMs filed by trait and zone, so that no decision has to look at them all. */
export class VmIndex {
  private readonly byZone = new Map<string, Map<Trait, Set<Vm>>>();
  private readonly totals = new Map<Trait, number>();
  private readonly filed = new Map<Vm, Trait[]>();

  file(vm: Vm): void {
    const traits = traitsOf(vm);
    this.move(vm, traits);
    this.filed.set(vm, traits);
  }

  remove(vm: Vm): void {
    this.move(vm, []);
    this.filed.delete(vm);
  }

  count(trait: Trait, zone?: string): number {
    return zone === undefined ? (this.totals.get(trait) ?? 0) : this.inZone(trait, zone).size;
  }

  inZone(trait: Trait, zone: string): ReadonlySet<Vm> {
    return this.byZone.get(zone)?.get(trait) ?? NO_VMS;
  }

  all(trait: Trait): Vm[] {
    return [...this.byZone.keys()].flatMap((zone) => [...this.inZone(trait, zone)]);
  }

  /** The VM that has had the trait the longest, in the zone or in any. */
  first(trait: Trait, zone?: string): Vm | undefined {
    for (const candidate of zone === undefined ? this.byZone.keys() : [zone]) {
      for (const vm of this.inZone(trait, candidate)) return vm;
    }
    return undefined;
  }

  private move(vm: Vm, traits: Trait[]): void {
    const sets = this.byZone.get(vm.ref.location) ?? new Map<Trait, Set<Vm>>();
    this.byZone.set(vm.ref.location, sets);
    const before = this.filed.get(vm) ?? [];
    for (const trait of before) {
      if (traits.includes(trait)) continue;
      sets.get(trait)?.delete(vm);
      this.totals.set(trait, this.count(trait) - 1);
    }
    for (const trait of traits) {
      if (before.includes(trait)) continue;
      sets.set(trait, (sets.get(trait) ?? new Set<Vm>()).add(vm));
      this.totals.set(trait, this.count(trait) + 1);
    }
  }
}
