import type { ComputeCall } from "../../model/compute.ts";
import { own } from "../../model/own.ts";
import type { Disruption, Order } from "../../model/record.ts";
import { endangered } from "../instances/grants.ts";
import { BATCH_LIMIT, type Pass, wakeAt } from "../pass.ts";
import { vmLink } from "../vm.ts";
import { listOf, namesOf } from "../wording.ts";
import type { Wave } from "./admit.ts";
import { budgetFor, spend } from "./budget.ts";
import type { Candidate } from "./demand.ts";
import { enter } from "./follow.ts";
import { hookFor } from "./hooks.ts";

const MOST_MISSES = 3;

/** The drained VMs that can go now. The budget is counted again, as others may have gone down since. */
export function readyToOrder(pass: Pass, wave: Wave): Candidate[] {
  const { record } = pass;
  const cleared = wave.taken.filter(({ vm }) => {
    const disruption = own(record.disrupted, vm.name);
    if (disruption?.stage !== "cleared" || (disruption.misses ?? 0) >= MOST_MISSES) return false;
    return wave.order !== "update" || endangered(record, vm).length === 0;
  });
  if (cleared.length === 0) return [];
  const budget = budgetFor(pass, wave.order);
  // A VM that serves until its order is sent does not hold up another that is also waiting for one.
  for (const vm of pass.vms) {
    if (vm.ready && own(record.disrupted, vm.name)?.stage === "cleared") budget.down.delete(vm.name);
  }
  return cleared.filter(({ vm }) => spend(budget, vm));
}

/** An update that would apply someone else's destructive config is never sent. */
function reportEndangered(pass: Pass, wave: Wave): void {
  for (const { vm } of wave.order === "update" ? wave.taken : []) {
    const loses = endangered(pass.record, vm);
    if (loses.length === 0) continue;
    const message = `updating ${vm.name} would apply a pending config that loses ${listOf(loses)}; apply the manifest to put its config back`;
    pass.obstacles.push({ kind: "failure", reason: "StateAtRisk", message });
  }
}

export function proposeOrders(pass: Pass, wave: Wave): void {
  reportEndangered(pass, wave);
  const ready = readyToOrder(pass, wave);
  const [first] = ready;
  if (!first || wave.onHold) return;
  // Only the instance itself can show a restart, so it is read before the order.
  if (wave.order === "update" && ready.some(({ vm }) => !vm.inspected)) {
    wakeAt(pass, pass.now);
    return;
  }
  const alike = ready.filter(
    ({ vm, least, most }) =>
      least === first.least && most === first.most && (wave.order !== "start" || vm.pool === first.vm.pool),
  );
  const vms = alike.slice(0, BATCH_LIMIT).map(({ vm }) => vm);
  const verb = wave.purpose === "restart" ? "restart" : wave.order;
  pass.proposals.push({
    kind: "wave",
    summary: `${verb} ${listOf(namesOf(vms))}`,
    call: callFor(wave.order, first, vms.map(vmLink)),
    orders: namesOf(vms),
    despitePause: wave.despitePause,
  });
}

function callFor(order: Order, { vm, least = "NONE", most = "REPLACE" }: Candidate, instances: string[]): ComputeCall {
  if (order === "update") {
    return { method: "applyUpdatesToInstances", instances, minimalAction: least, mostDisruptiveAllowedAction: most };
  }
  if (order === "start" && vm.pool === "suspended") return { method: "resumeInstances", instances };
  return { method: `${order}Instances`, instances };
}

/** From here on the VMs count as down, whether or not the call gets through. */
export function markOrdered({ record, vms, now }: Pass, names: string[], call: ComputeCall): void {
  const ordered = new Set(names);
  for (const vm of vms) {
    const disruption = own(record.disrupted, vm.name);
    if (!disruption || !ordered.has(vm.name)) continue;
    enter(disruption, "ordered", now);
    disruption.boot = vm.boot;
    disruption.minimalAction = "minimalAction" in call ? call.minimalAction : undefined;
  }
  if (call.method === "stopInstances" || call.method === "suspendInstances") {
    record.asleep = [...new Set([...record.asleep, ...names])];
    record.stopOrderedAt = now;
  }
}

const WAITING_FOR: Record<Disruption["stage"], string> = {
  draining: "its before hook",
  cleared: "its order to be sent",
  ordered: "its return to health",
  warming: "minReady",
  confirming: "its after hook",
};

/** Says what each disrupted VM is waiting for, and when to look again. */
export function reportDisruptions(pass: Pass): void {
  const { record, now } = pass;
  const waits = Object.entries(record.disrupted).map(([name, disruption]) => {
    const { stage, order, failure, misses = 0 } = disruption;
    const leaving = stage === "ordered" && order !== "update" && order !== "start";
    const reason = leaving ? `its ${order} to finish` : WAITING_FOR[stage];
    pass.waitingFor.set(name, reason);
    if (hookFor(record, disruption)) wakeAt(pass, disruption.askAt ?? now);
    if (failure) pass.obstacles.push({ kind: "failure", reason: "HookFailed", message: `${failure}; the rest wait` });
    if (misses >= MOST_MISSES) {
      const message = `${misses} orders to ${order} ${name} were accepted and had no effect; apply again to retry`;
      pass.obstacles.push({ kind: "failure", reason: "NotConverging", message });
    }
    return `${name} is waiting for ${reason}`;
  });
  if (waits.length > 0) pass.obstacles.unshift({ kind: "wait", reason: "WaveInProgress", message: listOf(waits, 3) });
}
