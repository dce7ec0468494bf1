import type { Action } from "../../model/calls.ts";
import type { ComputeCall } from "../../model/compute.ts";
import type { Disruption, LiveGroup, Order } from "../../model/live-group.ts";
import { own } from "../../model/own.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import { listOf, namesOf } from "../../model/wording.ts";
import { answerNote } from "../checks/endpoint.ts";
import type { Facts } from "../group/facts.ts";
import { BATCH_LIMIT, combine, type Found, type Obstacle, obstacle, type Proposal } from "../group/findings.ts";
import { roleAnswer, roleOf } from "../group/roles.ts";
import { type Vm, vmLink } from "../group/vm.ts";
import type { Admission, Wave } from "./admit.ts";
import { awaitingBudget, budgetForOrders, trySpend } from "./budget.ts";
import type { Candidate, Demand } from "./demand.ts";
import { hookAnswer, hookFor } from "./hooks.ts";
import { type Disrupted, inStage, isDeparting } from "./stage.ts";

const MAX_MISSES = 3;

/** The drained VMs that can go now. The budget is counted again, as others may have gone down since. */
export function readyToOrder(facts: Facts, wave: Wave, admission: Admission): Candidate[] {
  return withinBudget(facts, wave, admission).ready;
}

function withinBudget(facts: Facts, wave: Wave, admission: Admission): { ready: Candidate[]; found?: Found } {
  const cleared = wave.taken.filter(({ vm }) => {
    const disruption = own(admission.disrupted, vm.name);
    return disruption?.stage === "cleared" && (disruption.misses ?? 0) < MAX_MISSES && !admission.doubts.has(vm.name);
  });
  if (cleared.length === 0) return { ready: [] };
  const budget = budgetForOrders(facts, admission, wave);
  const ready = cleared.filter(({ vm }) => trySpend(budget, vm));
  return { ready, found: ready.length > 0 ? undefined : awaitingBudget(facts, admission.disrupted, budget, []) };
}

export function proposeOrders(facts: Facts, wave: Wave, admission: Admission): Found {
  const { ready, found = {} } = withinBudget(facts, wave, admission);
  const [first] = ready;
  if (!first || wave.onHold) return found;
  // Only the instance itself can show a restart, so it is read before the order.
  if (wave.order === "update" && ready.some(({ vm }) => !vm.inspected)) return { lookAgainAt: [facts.now] };
  if (ready.some(({ vm }) => awaitsLeaderCheck(facts, vm))) return { lookAgainAt: [facts.now] };
  const alike = ready.filter(
    ({ vm, least, most }) =>
      least === first.least && most === first.most && (wave.order !== "start" || vm.pool === first.vm.pool),
  );
  const vms = alike.slice(0, BATCH_LIMIT).map(({ vm }) => vm);
  const verb = wave.purpose === "restart" ? (first.least ?? "RESTART").toLowerCase() : wave.order;
  const summary = `${verb} ${listOf(namesOf(vms))}`;
  const call = callFor(wave.order, first, vms.map(vmLink));
  return { proposals: [{ kind: "wave", summary, call, orders: namesOf(vms), serves: wave.serves }] };
}

/** An order follows a check of its own: one that is newer than the wave, and than the VM's last hook. */
function awaitsLeaderCheck(facts: Facts, vm: Vm): boolean {
  const isNewToWave = !own(facts.record.live.disrupted, vm.name);
  return roleOf(facts, vm) !== undefined && (isNewToWave || hookAnswer(facts, vm) !== undefined);
}

/** The call that would do all that the demand asks at once. */
export function wholeOrder({ order, candidates, count }: Demand): ComputeCall | undefined {
  const wanted = candidates.slice(0, Math.max(0, count));
  const links = wanted.map(({ vm }) => vmLink(vm));
  return wanted[0] && callFor(order, wanted[0], links);
}

function callFor(order: Order, { vm, least = "NONE", most = "REPLACE" }: Candidate, instances: string[]): ComputeCall {
  if (order === "update") {
    return { method: "applyUpdatesToInstances", instances, minimalAction: least, mostDisruptiveAllowedAction: most };
  }
  if (order === "start" && vm.pool === "suspended") return { method: "resumeInstances", instances };
  return { method: `${order}Instances`, instances };
}

/** From here on the VMs count as down, whether or not the call gets through. */
export function withOrders(
  { record, vms, now }: Facts,
  { orders = [], call }: Proposal,
  { digest }: Action,
): DeepReadonly<LiveGroup> {
  const ordered = new Set(orders);
  const minimalAction = "minimalAction" in call ? call.minimalAction : undefined;
  const disrupted = { ...record.live.disrupted };
  for (const { name, boot } of vms) {
    const disruption = ordered.has(name) && own(disrupted, name);
    if (disruption) disrupted[name] = { ...inStage(disruption, "ordered", now), call: digest, boot, minimalAction };
  }
  const live = { ...record.live, disrupted };
  if (call.method !== "stopInstances" && call.method !== "suspendInstances") return live;
  return { ...live, asleep: [...new Set([...live.asleep, ...orders])], stopOrderedAt: now };
}

const WAITING_FOR: Record<Disruption["stage"], string> = {
  steppingDown: "another VM to take over as leader",
  draining: "its before hook",
  cleared: "its order to be sent",
  ordered: "its return to health",
  warming: "minReady",
  confirming: "its after hook",
};

function waitingFor(facts: Facts, name: string, disruption: Disruption): string {
  const isSilent = roleOf(facts, { name }) === "unknown" && facts.vms.some((vm) => vm.name === name && vm.ready);
  if (disruption.stage === "ordered" && isSilent)
    return `its answer to the leader check${answerNote(roleAnswer(facts, { name }))}`;
  return isDeparting(disruption) ? `its ${disruption.order} to finish` : WAITING_FOR[disruption.stage];
}

/** Status names this before the wave that it holds. */
export function heldByCluster({ doubts }: Admission): Found {
  const [doubt] = doubts.values();
  return doubt ? obstacle("wait", doubt.reason, doubt.message) : {};
}

/** Status names this before the waits of the VMs that are not yet taken. */
export function waveInProgress(facts: Facts, disrupted: Disrupted): Found {
  const waits = Object.entries(disrupted).map(
    ([name, one]) => `${name} is waiting for ${waitingFor(facts, name, one)}`,
  );
  return waits.length > 0 ? { obstacles: [{ kind: "wait", reason: "WaveInProgress", message: listOf(waits, 3) }] } : {};
}

/** Says what each disrupted VM is waiting for, and when to look again. */
export function describeDisruptions(facts: Facts, { disrupted, doubts }: Admission): Found {
  const { record, now } = facts;
  const each = Object.entries(disrupted).map(([name, disruption]): Found => {
    const { order, failure, misses = 0, askAt = now } = disruption;
    const obstacles: Obstacle[] = [];
    if (failure) obstacles.push({ kind: "failure", reason: "HookFailed", message: `${failure}; the rest wait` });
    if (misses >= MAX_MISSES) {
      const message = `${misses} orders to ${order} ${name} were accepted and had no effect; apply again to retry`;
      obstacles.push({ kind: "failure", reason: "NotConverging", message });
    }
    const lookAgainAt = hookFor(record, disruption) ? [askAt] : [];
    return {
      obstacles,
      waitingFor: [[name, doubts.get(name)?.waitingFor ?? waitingFor(facts, name, disruption)]],
      lookAgainAt,
    };
  });
  return combine(...each);
}
