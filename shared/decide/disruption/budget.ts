import type { Share } from "../../manifest/types.ts";
import { own } from "../../model/own.ts";
import type { Order } from "../../model/record.ts";
import { isStateful } from "../group/traits.ts";
import type { Pass } from "../pass.ts";
import { inStandby, type Vm } from "../vm.ts";

export function shareOf(share: Share, size: number, round: (count: number) => number): number {
  return typeof share === "number" ? share : round((Number.parseFloat(share) * size) / 100);
}

/** How many VMs may be down at once when this order is given. */
export function maxUnavailable(pass: Pass, order: Order): number {
  const { disruption } = pass.record.intent.spec;
  // Stopping stateless VMs with nothing said about disruption is no more than a resize.
  if (order === "start" || (order !== "update" && !disruption && !isStateful(pass))) return Infinity;
  return Math.max(1, shareOf(disruption?.maxUnavailable ?? 1, pass.vms.length, Math.floor));
}

/** VMs down for any reason, and those on their way down or back. */
export function vmsDown({ record, vms }: Pass, order: Order): Vm[] {
  const asleep = new Set(record.asleep);
  return vms.filter((vm) => {
    if (own(record.disrupted, vm.name)) return true;
    if (!inStandby(vm)) return !vm.ready;
    // A sleeper never comes back for the next one to follow, but a restart beside it would leave two down.
    return order === "update" && (asleep.has(vm.name) || vm.config !== undefined);
  });
}
