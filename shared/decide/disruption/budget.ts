import type { Share } from "../../manifest/types.ts";
import type { Order, Purpose } from "../../model/live-group.ts";
import { own } from "../../model/own.ts";
import { listOf } from "../../model/wording.ts";
import type { Facts } from "../group/facts.ts";
import { type Found, obstacle, waiting } from "../group/findings.ts";
import { untilStarted } from "../group/pool.ts";
import { queuedVms } from "../group/resize-requests.ts";
import type { LostVms } from "../group/roster.ts";
import { isStateful } from "../group/traits.ts";
import { inStandby, isBroken, type Vm } from "../group/vm.ts";
import type { Demand } from "./demand.ts";
import type { Disrupted } from "./stage.ts";

export function shareOf(share: Share, size: number, round: (count: number) => number): number {
  return typeof share === "number" ? share : round((Number.parseFloat(share) * size) / 100);
}

/** What is out of service, beyond what the list of VMs shows. */
export interface Outages {
  disrupted: Disrupted;
  lost: LostVms;
}

/** How many VMs may be down at once, and which are. */
export interface Budget {
  limit: number;
  down: Set<string>;
}

export function budgetFor(
  facts: Facts,
  { disrupted, lost }: Outages,
  { order, purpose }: Pick<Demand, "order" | "purpose">,
): Budget {
  const down = new Set([...vmsDown(facts, disrupted, order, purpose), ...vmsMissing(lost, order)]);
  return { limit: maxUnavailable(facts, order), down };
}

/** A VM that serves until its order is sent does not hold up another that is also waiting for one. */
export function budgetForOrders(facts: Facts, outages: Outages, demand: Demand): Budget {
  const budget = budgetFor(facts, outages, demand);
  for (const vm of facts.vms) if (servesUntilOrdered(outages, vm)) budget.down.delete(vm.name);
  return budget;
}

export function servesUntilOrdered({ disrupted }: Outages, vm: Vm): boolean {
  return vm.ready && own(disrupted, vm.name)?.stage === "cleared";
}

/** No VM that serves may go down now, but one of the demand's that is not yet taken is down already. */
export function onlyDownVmsMayGo(facts: Facts, outages: Outages, demand: Demand): boolean {
  if (!demand.candidates.some(({ vm }) => isBroken(vm) && !own(outages.disrupted, vm.name))) return false;
  const { limit, down } = budgetForOrders(facts, outages, demand);
  return down.size >= limit;
}

/** Counts the VM as down if the budget allows that, and says whether it did. One that is broken already is free. */
export function trySpend({ limit, down }: Budget, vm: Vm): boolean {
  const others = down.size - Number(down.has(vm.name));
  if (others >= limit && !isBroken(vm)) return false;
  down.add(vm.name);
  return true;
}

function maxUnavailable(facts: Facts, order: Order): number {
  const { disruption } = facts.record.intent.spec;
  // Stopping stateless VMs with nothing said about disruption is no more than a resize.
  if (order === "start" || (order !== "update" && !disruption && !isStateful(facts))) return Infinity;
  return Math.max(1, shareOf(disruption?.maxUnavailable ?? 1, facts.vms.length, Math.floor));
}

/** VMs down for any reason, and those on their way down or back. */
function vmsDown(facts: Facts, disrupted: Disrupted, order: Order, purpose: Purpose): string[] {
  const queued = new Set(queuedVms(facts));
  const asleep = new Set(facts.record.live.asleep);
  const isDown = (vm: Vm): boolean => {
    if (own(disrupted, vm.name)) return true;
    if (!inStandby(vm)) return !vm.ready && !queued.has(vm);
    // A sleeper never comes back for the next one to follow, but a restart beside it would leave two down.
    // Only a rollback cannot wait for the morning.
    return order === "update" && (asleep.has(vm.name) ? purpose !== "rollback" : vm.config !== undefined);
  };
  return facts.vms.filter(isDown).map((vm) => vm.name);
}

/** An update also waits for the unnamed VMs that the group is short of. */
function vmsMissing({ named, unnamed }: LostVms, order: Order): string[] {
  const length = order === "update" ? unnamed : 0;
  return [...named, ...Array.from({ length }, (_, index) => `missing VM ${index + 1}`)];
}

/** VMs in standby use up the budget, so this one cannot go down until they are started. */
export function waitsForSleepers(facts: Facts, outages: Outages, demand: Demand, vm: Vm): boolean {
  const budget = budgetFor(facts, outages, demand);
  return !isBroken(vm) && sleepersIn(facts, outages.disrupted, budget).length >= budget.limit;
}

function sleepersIn({ vms }: Facts, disrupted: Disrupted, { down }: Budget): Vm[] {
  return vms.filter((vm) => inStandby(vm) && down.has(vm.name) && !own(disrupted, vm.name));
}

/** Why these VMs cannot go down now. */
export function awaitingBudget(facts: Facts, disrupted: Disrupted, budget: Budget, vms: { name: string }[]): Found {
  const { down, limit } = budget;
  const reason = `${listOf([...down])} to come back (disruption.maxUnavailable is ${limit})`;
  const message = `waiting for ${reason}`;
  const asleep = sleepersIn(facts, disrupted, budget);
  const why =
    asleep.length >= limit ? untilStarted(facts, asleep, message) : obstacle("wait", "DisruptionBudget", message);
  return { ...why, ...waiting(vms, reason) };
}
