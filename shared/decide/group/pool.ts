import type { Facts } from "./facts.ts";
import { isStateful } from "./traits.ts";
import { inStandby, type Vm } from "./vm.ts";

/**
 * The VMs of the group's own standby pool, which can be updated where they are. That starts a VM for a moment, so one
 * that Drover put to sleep, or a stateful one that only a person would start, is updated once it runs.
 */
export function spareVms(facts: Facts): Vm[] {
  const { record, manager, vms } = facts;
  if (isStateful(facts) && manager?.standbyPolicy?.mode !== "SCALE_OUT_POOL") return [];
  const asleep = new Set(record.live.asleep);
  return vms.filter((vm) => inStandby(vm) && !vm.config && !asleep.has(vm.name));
}
