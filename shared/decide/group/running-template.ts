import { nameOf, sameResource } from "../../manifest/links.ts";
import type { Manager } from "../../model/compute.ts";
import { own } from "../../model/own.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { hasBegun } from "../../model/rollout-state.ts";
import type { Vm } from "./vm.ts";
import { exceeds } from "./vm-action.ts";

/**
 * An instance names the template that it was created from, and a restart or refresh may leave that as it is. The group
 * names the template that it intends, which the VM may not have yet. Where the two differ, this says which it runs.
 */
export function withRunningTemplates(record: ReadonlyRecord, manager: Manager, vms: Vm[]): Vm[] {
  const lastSeen = new Map(record.status.instances.map(({ name, template }) => [name, template]));
  const released = record.rollouts.revisions.map(({ template }) => template);
  return vms.map((vm) => {
    if (sameResource(vm.template, vm.intended)) return vm;
    if (wasUpdatedInPlace(record, manager, vm)) return { ...vm, template: vm.intended };
    const last = [vm.template, vm.intended, ...released].find((one) => nameOf(one) === lastSeen.get(vm.name));
    return { ...vm, template: last ?? vm.template };
  });
}

/** Compute has finished with the VM, and nothing that was asked for has yet to show on its instance. */
function wasUpdatedInPlace({ rollouts, live }: ReadonlyRecord, manager: Manager, vm: Vm): boolean {
  if (!vm.idle && vm.action !== "VERIFYING") return false;
  const { stage, boot, minimalAction } = own(live.disrupted, vm.name) ?? {};
  const awaitsRestart =
    (stage === "ordered" || stage === "cleared") && exceeds(minimalAction ?? "NONE", "REFRESH") && boot === vm.boot;
  // An order from before the rollout may have asked for less than the rollout does.
  const least = minimalAction ?? manager.updatePolicy?.minimalAction ?? "REPLACE";
  const replaces = hasBegun(rollouts) && least === "REPLACE";
  return !awaitsRestart && !replaces;
}
