import { sameResource } from "../../manifest/links.ts";
import type { Manager } from "../../model/compute.ts";
import { isWanted } from "../../model/intent.ts";
import { own } from "../../model/own.ts";
import { isInitOnly, stateFields } from "../fields/named.ts";
import { withChanges } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { type Item, itemsOf, stateInEffect, stateOnUpdate } from "../group/losses.ts";
import type { Vm } from "../group/vm.ts";

/** What can become of a VM. An update brings its pending config along; a repair and a deletion do not. */
export type Fate = "update" | "repair" | "deletion";

/** A disk or an address that the manifest preserves, and that Compute is not seen to. */
export interface Unpreserved extends Item {
  /** Such as `disks.data`. */
  slot: string;
  by: "config" | "policy";
}

/** What this fate would cost the VM. Of the group's policy, only what it holds both now and `after` a call counts. */
export function unpreserved(facts: Facts, vm: Vm, fate: Fate, after = facts.manager): Unpreserved[] {
  const wanted = preservedByManifest(facts, vm);
  if (wanted.length === 0) return [];
  const inEffect = itemsOf(stateInEffect(vm), vm.name);
  const config = fate === "update" ? itemsOf(stateOnUpdate(vm), vm.name) : inEffect;
  const underPolicy = itemsOf(vm.policyState, vm.name);
  const [policy, comingPolicy] = [facts.manager, after].map((manager) => policyOf(manager, vm));

  return wanted.filter((item) => {
    const { slot } = item;
    // The VM has another in that place, so the manifest's is not attached yet. An update must still bring one of them.
    if (differ(item, inEffect.get(slot) ?? underPolicy.get(slot))) {
      return fate === "update" && !config.has(slot) && !policy?.has(slot);
    }
    const keeper = config.get(slot) ?? (comingPolicy?.has(slot) ? policy?.get(slot) : undefined);
    if (fate !== "deletion") return !keeper || differ(item, keeper);
    if (item.doomed || (item.by === "policy" && config.has(slot))) return false;
    // An address that a config names is reserved already, or is only a number. Deleting a VM releases neither.
    return keeper ? keeper.doomed : item.by === "policy" || slot.startsWith("disks.");
  });
}

function differ(one: Item, other: Item | undefined): boolean {
  return one.identity !== undefined && other?.identity !== undefined && !sameResource(one.identity, other.identity);
}

function policyOf(manager: Manager | undefined, vm: Vm): Map<string, Item> {
  return itemsOf(manager?.statefulPolicy?.preservedState, vm.name);
}

/** A config overrides the policy, place by place. */
function preservedByManifest({ record: { intent }, group }: Facts, vm: Vm): Unpreserved[] {
  const named = own(intent.instances, vm.name);
  const spec = named && isWanted(named) ? named.spec.preservedState : undefined;
  const fields = spec ? [...stateFields(spec, group)].map(([path, to]) => ({ path, to })) : [];
  const config = itemsOf(withChanges({}, fields), vm.name);
  const policy = [...itemsOf(intent.spec.manager?.statefulPolicy?.preservedState, vm.name)].filter(
    ([slot]) => !config.has(slot) && !isInitOnly(intent.spec, `manager.statefulPolicy.preservedState.${slot}`),
  );
  return [
    ...[...config].map(([slot, item]): Unpreserved => ({ ...item, slot, by: "config" })),
    ...policy.map(([slot, item]): Unpreserved => ({ ...item, slot, by: "policy" })),
  ];
}
