import { nameOf, sameResource } from "../../manifest/links.ts";
import type { DeleteRule, PreservedAddress, PreservedDisk, PreservedState } from "../../manifest/types.ts";
import { isWanted, unfinishedChange } from "../../model/intent.ts";
import { own } from "../../model/own.ts";
import type { Change } from "../../model/plan.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { Vm } from "./vm.ts";

type Preserved = Partial<PreservedDisk & PreservedAddress>;
/** A stateful policy's preserved state, or a config's. */
type State = Partial<Record<keyof typeof KINDS, Record<string, Preserved>>>;

const KINDS = { disks: "disk", internalIPs: "internal address", externalIPs: "external address" };
const DOOMED: DeleteRule = "ON_PERMANENT_INSTANCE_DELETION";

export interface Item {
  label: string;
  /** The disk or address itself; a policy names none. */
  identity?: string;
  doomed: boolean;
}

/** By place, such as `disks.data`. */
export function itemsOf(state: State | undefined, owner: string): Map<string, Item> {
  const items = new Map<string, Item>();
  for (const [kind, noun] of Object.entries(KINDS)) {
    for (const [key, { source, ipAddress, autoDelete }] of Object.entries(state?.[kind as keyof State] ?? {})) {
      const identity = source ?? ipAddress?.address ?? ipAddress?.literal;
      const label = `${noun} ${nameOf(identity ?? key)} of ${owner}`;
      items.set(`${kind}.${key}`, { label, identity, doomed: autoDelete === DOOMED });
    }
  }
  return items;
}

/** Disks and addresses that stop being preserved, are swapped for others, or become deletable. */
export function stateLosses(before: State | undefined, after: State | undefined, owner: string): string[] {
  const kept = itemsOf(after, owner);
  return [...itemsOf(before, owner)]
    .filter(([key, item]) => {
      const next = kept.get(key);
      const swapped = item.identity !== undefined && !sameResource(item.identity, next?.identity);
      return !next || swapped || (next.doomed && !item.doomed);
    })
    .map(([, item]) => item.label);
}

/** The part of its config that the VM has been given. */
export function stateInEffect({ appliedState, config }: Vm): PreservedState {
  const isEffective = (config?.status ?? "EFFECTIVE") === "EFFECTIVE";
  return appliedState ?? (isEffective ? config?.preservedState : undefined) ?? {};
}

/** The config that the VM's next update gives it. */
export function stateOnUpdate({ config }: Vm): PreservedState {
  const isErased = config?.status === "UNAPPLIED_DELETION" || config?.status === "DELETING";
  return (isErased ? undefined : config?.preservedState) ?? {};
}

/** What giving the VM this config can lose. A config that is written but never applied holds nothing yet. */
export function configLosses(vm: Vm, config: State): string[] {
  const written = vm.config?.status?.startsWith("UNAPPLIED") ? undefined : vm.config?.preservedState;
  const lost = [stateInEffect(vm), written].flatMap((before) => stateLosses(before, config, vm.name));
  return [...new Set([...lost, ...displaced(vm, config)])];
}

/** What a config takes over from the stateful policy, and swaps for another or makes deletable. */
function displaced(vm: Vm, config: State): string[] {
  const taken = itemsOf(config, vm.name);
  const applied = itemsOf(vm.appliedState, vm.name);
  return [...itemsOf(vm.policyState, vm.name)]
    .filter(([key, item]) => {
      const next = taken.get(key);
      if (!next || applied.has(key)) return false;
      const swapped = next.identity !== undefined && !sameResource(next.identity, item.identity);
      return swapped || (next.doomed && !item.doomed);
    })
    .map(([, item]) => item.label);
}

/** Any update of a VM applies its pending config, whoever wrote that. This is what would be lost unasked. */
export function lossesOnUpdate({ intent }: ReadonlyRecord, vm: Vm): string[] {
  const instance = own(intent.instances, vm.name);
  if (!instance || !isWanted(instance)) return [];
  const { status, preservedState = {} } = vm.config ?? {};
  if (status === "UNAPPLIED_DELETION") return configLosses(vm, {});
  return status === "UNAPPLIED" && !unfinishedChange(instance)?.mayDestroy ? configLosses(vm, preservedState) : [];
}

export function preservedOn(vm: Vm): Item[] {
  const states = [vm.policyState, vm.appliedState, vm.config?.preservedState];
  return [...new Map(states.flatMap((state) => [...itemsOf(state, vm.name)])).values()];
}

/** What deleting these VMs keeps and loses. */
export function deletionImpact(vms: Vm[], underStatefulPolicy: boolean): Required<Pick<Change, "keeps" | "loses">> {
  const items = vms.flatMap(preservedOn);
  const stateful = vms.filter((vm) => underStatefulPolicy || vm.config || preservedOn(vm).length > 0);
  return {
    keeps: items.filter((item) => !item.doomed).map((item) => item.label),
    loses: [...stateful.map((vm) => `VM ${vm.name}`), ...items.filter((item) => item.doomed).map((item) => item.label)],
  };
}
