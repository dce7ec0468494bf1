import type { Share } from "../../manifest/types.ts";
import { own } from "../../model/own.ts";
import type { Order } from "../../model/record.ts";
import { isStateful, lostInstances } from "../group/traits.ts";
import type { Pass } from "../pass.ts";
import { queuedVms } from "../size/resize-requests.ts";
import { failsHealthCheck, inStandby, type Vm } from "../vm.ts";

export function shareOf(share: Share, size: number, round: (count: number) => number): number {
  return typeof share === "number" ? share : round((Number.parseFloat(share) * size) / 100);
}

/** How many VMs may be down at once, and which are. */
export interface Budget {
  limit: number;
  down: Set<string>;
}

export function budgetFor(pass: Pass, order: Order): Budget {
  return { limit: maxUnavailable(pass, order), down: new Set([...vmsDown(pass, order), ...vmsMissing(pass, order)]) };
}

/** Counts the VM as down, if the budget allows that. One that is plainly down already is free. */
export function spend({ limit, down }: Budget, vm: Vm): boolean {
  const others = down.size - Number(down.has(vm.name));
  if (others >= limit && !isPlainlyDown(vm)) return false;
  down.add(vm.name);
  return true;
}

/** A VM that is being refreshed, or whose health is not known yet, is not ready and yet may be serving. */
function isPlainlyDown(vm: Vm): boolean {
  return vm.status !== "RUNNING" || failsHealthCheck(vm);
}

function maxUnavailable(pass: Pass, order: Order): number {
  const { disruption } = pass.record.intent.spec;
  // Stopping stateless VMs with nothing said about disruption is no more than a resize.
  if (order === "start" || (order !== "update" && !disruption && !isStateful(pass))) return Infinity;
  return Math.max(1, shareOf(disruption?.maxUnavailable ?? 1, pass.vms.length, Math.floor));
}

/** VMs down for any reason, and those on their way down or back. */
function vmsDown(pass: Pass, order: Order): string[] {
  const { record, vms } = pass;
  const asleep = new Set(record.asleep);
  const queued = new Set(queuedVms(pass));
  const isDown = (vm: Vm): boolean => {
    if (own(record.disrupted, vm.name)) return true;
    if (!inStandby(vm)) return !vm.ready && !queued.has(vm);
    // A sleeper never comes back for the next one to follow, but a restart beside it would leave two down.
    return order === "update" && (asleep.has(vm.name) || vm.config !== undefined);
  };
  return vms.filter(isDown).map((vm) => vm.name);
}

/** An update also waits for the unnamed VMs that the group is short of. */
function vmsMissing(pass: Pass, order: Order): string[] {
  const { shortOf = 0 } = pass;
  const unnamed = Array.from({ length: order === "update" ? shortOf : 0 }, (_, index) => `missing VM ${index + 1}`);
  return [...lostInstances(pass), ...unnamed];
}
