import type { PreservedState, VmAction } from "../../manifest/types.ts";
import type { InstanceConfig, Manager } from "../../model/compute.ts";
import { own } from "../../model/own.ts";
import type { Change } from "../../model/plan.ts";
import type { FieldChange } from "../../model/status.ts";
import { countOf, listOf, namesOf } from "../../model/wording.ts";
import { stateFields } from "../fields/named.ts";
import { isWithin, withChanges } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { BATCH_LIMIT, type Found, type Proposal } from "../group/findings.ts";
import { stateOnUpdate } from "../group/losses.ts";
import { isProactive, pendingWork } from "../group/updater.ts";
import { hasOnlyTemplate } from "../group/versions.ts";
import { type Vm, vmLink } from "../group/vm.ts";
import { exceeds } from "../group/vm-action.ts";
import { impactOf } from "./impact.ts";
import { type Fate, type Unpreserved, unpreserved } from "./preservation.ts";

// A config waits for a rollout to end, and the gate holds the rollout until the VM's disks and addresses are preserved.
// So the part of a config that preserves them goes ahead by itself.

interface Exposed {
  vm: Vm;
  items: Unpreserved[];
  /** Its pending config with those items added. Absent once they are written, and only wait to be applied. */
  config?: InstanceConfig;
}

/** For VMs whose configs must otherwise wait. Nothing here restarts a VM or gives it another template. */
export function protect(facts: Facts, vms: Vm[]): Found {
  const exposed = exposedTo(facts, vms, ["update", "repair", "deletion"]);
  if (exposed.length === 0) return {};
  const keeps = exposed.flatMap(({ items }) => items.map(({ label }) => label));
  const summary = `preserve ${listOf(keeps, 3)} before any VM is replaced`;
  const changes: Change[] = [{ resource: "instances", action: "update", summary, keeps }];
  if (!takesConfigs(facts.manager)) return { changes };
  const isQuiet = !pendingWork(facts).allInstancesConfig;
  const gentle = exposed.filter(({ vm, config }) => !config && isQuiet && takesByRefresh(facts, vm));
  return { changes, proposals: [...write(exposed), ...apply(gentle, "REFRESH")] };
}

/** Only a config that is applied counts when a VM is deleted. These VMs are about to go, so any update will do. */
export function protectFromDeletion(facts: Facts): Proposal[] {
  const vms = exposedTo(facts, facts.vms, ["deletion"]).map(({ vm }) => vm);
  // The update that applies a config is itself held to all that the manifest preserves.
  const exposed = exposedTo(facts, vms, ["update", "deletion"]);
  const written = exposed.filter(({ config }) => !config);
  return takesConfigs(facts.manager) ? [...write(exposed), ...apply(written, "REPLACE")] : [];
}

/** Compute refuses a config beside redistribution or an autoscaler, and its updater would act on one. */
function takesConfigs(manager: Manager | undefined): boolean {
  const redistributes = manager?.updatePolicy?.instanceRedistributionType === "PROACTIVE";
  return !isProactive(manager) && !redistributes && !manager?.status?.autoscaler;
}

function exposedTo(facts: Facts, vms: Vm[], fates: Fate[]): Exposed[] {
  return vms.flatMap((vm): Exposed[] => {
    const lacking = (one: Vm): Unpreserved[] => {
      const items = fates.flatMap((fate) => unpreserved(facts, one, fate)).filter(({ by }) => by === "config");
      return [...new Map(items.map((item) => [item.slot, item])).values()];
    };
    const items = vm.pool === "leaving" ? [] : lacking(vm);
    if (items.length === 0) return [];
    // The pending config may bring a disk that the VM does not have yet, with a rule that would delete it.
    const unwritten = lacking({ ...vm, appliedState: stateOnUpdate(vm) });
    const config = { name: vm.name, preservedState: withItems(facts, vm, [...items, ...unwritten]) };
    const isWritten = unwritten.length === 0 && unpreserved(facts, vm, "update").every(({ by }) => by === "policy");
    return [{ vm, items, config: isWritten ? undefined : config }];
  });
}

function withItems({ record, group }: Facts, vm: Vm, items: Unpreserved[]): PreservedState {
  const named = stateFields(own(record.intent.instances, vm.name)?.spec.preservedState, group);
  const changes = [...named]
    .filter(([path]) => items.some(({ slot }) => isWithin(path, `preservedState.${slot}`)))
    .map(([path, to]): FieldChange => ({ path, to }));
  return withChanges(stateOnUpdate(vm), changes);
}

function takesByRefresh(facts: Facts, vm: Vm): boolean {
  const { spec = {} } = own(facts.record.intent.instances, vm.name) ?? {};
  const { action, disruptive } = impactOf(facts, vm, spec, stateOnUpdate(vm));
  const isAllowed = !disruptive && !exceeds(action, spec.mostDisruptiveAllowedAction ?? "REPLACE");
  return isAllowed && vm.pool === "running" && vm.idle && hasOnlyTemplate(facts.manager, vm.template);
}

function write(exposed: Exposed[]): Proposal[] {
  const configs = exposed.flatMap(({ config }) => config ?? []).slice(0, BATCH_LIMIT);
  const summary = `write ${countOf(configs.length, "config")}`;
  return configs.length > 0 ? [{ kind: "keep", summary, call: { method: "updatePerInstanceConfigs", configs } }] : [];
}

function apply(written: Exposed[], mostDisruptiveAllowedAction: VmAction): Proposal[] {
  const pending = written.map(({ vm }) => vm).filter(({ config }) => config?.status === "UNAPPLIED");
  const vms = pending.slice(0, BATCH_LIMIT);
  if (vms.length === 0) return [];
  const call = {
    method: "applyUpdatesToInstances",
    instances: vms.map(vmLink),
    minimalAction: "NONE",
    mostDisruptiveAllowedAction,
  } as const;
  return [{ kind: "keep", summary: `apply the configs of ${listOf(namesOf(vms))}`, call }];
}
