import type { Disruption } from "../../model/live-group.ts";
import { own } from "../../model/own.ts";
import { listOf } from "../../model/wording.ts";
import type { Facts } from "../group/facts.ts";
import { combine, type Found, obstacle, waiting } from "../group/findings.ts";
import { isPausedFor, mayUpdate } from "../group/permissions.ts";
import { leadersOf, roleOf, withLeaderLast } from "../group/roles.ts";
import type { LostVms } from "../group/roster.ts";
import type { Vm } from "../group/vm.ts";
import {
  awaitingBudget,
  budgetFor,
  type Outages,
  onlyDownVmsMayGo,
  servesUntilOrdered,
  trySpend,
  waitsForSleepers,
} from "./budget.ts";
import type { Candidate, Demand } from "./demand.ts";
import { handedBack } from "./follow.ts";
import { allowedByCluster, type Doubt, doubtAbout, losesItsTurn, mustStepDown } from "./leader.ts";
import { tooManyUpdates, withoutReachedGoals } from "./repeats.ts";
import {
  awaitingNewOrder,
  type Disrupted,
  hasBeenOrdered,
  inStage,
  isBeingHandedBack,
  orderHasLapsed,
} from "./stage.ts";

/** A demand with the VMs that are now taken for it. */
export interface Wave extends Demand {
  taken: Candidate[];
}

/** `disrupted` now includes the VMs that the waves have taken. */
export interface Admission extends Outages {
  waves: Wave[];
  /** What the cluster has against the VMs that are taken and not yet ordered, by name. */
  doubts: Map<string, Doubt>;
  found: Found;
}

/** Chooses the VMs for each demand, the most pressing demand first, within one budget. */
export function admitWaves(facts: Facts, demands: Demand[], lost: LostVms): Admission {
  const { record } = facts;
  const allowed = demands.filter(({ serves }) => mayUpdate(record) && !isPausedFor(record, serves));
  const claimed = new Map<string, Disruption>();
  const waves = allowed.map((asked) => {
    const demand = { ...asked, candidates: withLeaderLast(facts, asked.candidates, ({ vm }) => vm.name) };
    const taken = alreadyDown(facts, demand, lost, claimed);
    for (const candidate of taken) {
      claimed.set(candidate.vm.name, withHandover(facts, demand, candidate.vm, continued(facts, demand, candidate)));
    }
    return { ...demand, taken };
  });
  const progressed = [...claimed].some(([name, next]) => !isSameChange(next, own(record.live.disrupted, name)));

  const carriedOver = Object.entries(record.live.disrupted).flatMap(([name, disruption]): [string, Disruption][] => {
    const next = claimed.get(name) ?? handedBack(facts, disruption);
    return next ? [[name, next]] : [];
  });
  const disrupted = Object.fromEntries(carriedOver);
  const updatesTaken = withoutReachedGoals({ ...record.live, disrupted }, demands);
  const waits = waves.map((wave) => {
    const { taken, found } = takeMore(facts, wave, { disrupted, lost });
    for (const candidate of taken) {
      disrupted[candidate.vm.name] = withHandover(facts, wave, candidate.vm, begin(facts, wave, candidate));
    }
    wave.taken.push(...taken);
    const inLine = wave.candidates
      .filter(({ vm }) => !own(disrupted, vm.name))
      .slice(0, Math.max(0, wave.count - wave.taken.length));
    return { ...found, queue: inLine.map(({ vm }) => vm.name) };
  });
  const live = { disrupted, updatesTaken, declined: refusalsToKeep(facts, demands) };
  const doubts = new Map(waves.flatMap((wave) => doubtsIn(facts, wave, disrupted)));
  return { waves, disrupted, lost, doubts, found: combine(...waits, { memory: [{ live, progressed }] }) };
}

function doubtsIn(facts: Facts, wave: Wave, disrupted: Disrupted): [string, Doubt][] {
  return wave.taken.flatMap(({ vm }): [string, Doubt][] => {
    const disruption = own(disrupted, vm.name);
    const doubt = disruption && !hasBeenOrdered(disruption) && doubtAbout(facts, wave, vm);
    return doubt ? [[vm.name, doubt]] : [];
  });
}

type VmChange = Pick<Disruption, "goal" | "order">;

function isSameChange({ goal, order }: VmChange, last: Disruption | undefined): boolean {
  return last?.goal === goal && last.order === order;
}

/**
 * A VM that is already counted as down costs nothing more, so it goes first, for a new change too. One whose order would
 * wait for a sleep to end is not kept drained that long, and one that the budget stops gives way to those that are down.
 */
function alreadyDown(facts: Facts, demand: Demand, lost: LostVms, claimed: Map<string, unknown>): Candidate[] {
  const { candidates, order, count } = demand;
  const { disrupted } = facts.record.live;
  const outages = { disrupted, lost };
  const givesWay = onlyDownVmsMayGo(facts, outages, demand);
  const usable = candidates.filter(({ vm, goal }) => {
    const last = own(disrupted, vm.name);
    if (!last || claimed.has(vm.name) || (givesWay && servesUntilOrdered(outages, vm))) return false;
    const isWaiting = order === "update" && !hasBeenOrdered(last);
    if (isWaiting && waitsForSleepers(facts, outages, demand, vm)) return false;
    const isSame = carriesOn(facts, vm, { goal, order }, last);
    const needsOrder = !isSame || !hasBeenOrdered(last);
    if (needsOrder && losesItsTurn(facts, demand, vm)) return false;
    if (last.stage === "steppingDown" && stepsDownInVain(facts, outages, demand, vm)) return false;
    return last.stage !== "confirming" || !isSame;
  });
  return usable.slice(0, Math.max(0, count));
}

/** A VM that lost its turn after a drain, and whose after hook fails, begins afresh: the change may be its cure. */
function carriesOn({ record }: Facts, { name }: Vm, change: VmChange, last: Disruption): boolean {
  const cannotGoBack = isBeingHandedBack(last) && last.failure !== undefined && !own(record.live.declined, name);
  return isSameChange(change, last) && !cannotGoBack;
}

/** It could not go down afterwards. With no leader or two, a handover may be under way, and has until its timeout. */
function stepsDownInVain(facts: Facts, outages: Outages, demand: Demand, vm: Vm): boolean {
  if (leadersOf(facts).length !== 1) return false;
  return doubtAbout(facts, demand, vm) !== undefined || !trySpend(budgetFor(facts, outages, demand), vm);
}

/** The disruption that a VM which is already down has for this demand. */
function continued(facts: Facts, demand: Demand, candidate: Candidate): Disruption {
  const last = own(facts.record.live.disrupted, candidate.vm.name);
  const change = { goal: candidate.goal, order: demand.order };
  if (last && carriesOn(facts, candidate.vm, change, last)) {
    return hasBeenOrdered(last) && orderHasLapsed(facts, last) ? awaitingNewOrder(facts, last) : last;
  }
  // A drained VM needs no second drain, until its after hook may have handed it back.
  const isDrained = last && last.order !== "start" && ["cleared", "ordered", "warming"].includes(last.stage);
  const next = begin(facts, demand, candidate, isDrained && !last.undrained);
  return last?.stage === "confirming" || last?.owesAfterHook ? { ...next, owesAfterHook: true } : next;
}

function begin(facts: Facts, { order, purpose }: Demand, { goal, vm }: Candidate, isDrained = false): Disruption {
  const { now } = facts;
  return { order, purpose, goal, stage: isDrained ? "cleared" : firstStage(facts, vm), beganAt: now, stageAt: now };
}

function firstStage({ record }: Facts, vm: Vm): Disruption["stage"] {
  return record.intent.spec.disruption?.before && vm.pool === "running" ? "draining" : "cleared";
}

/** Until its order is sent, a VM steps down whenever it leads, and goes on once the cluster is seen to allow that. */
function withHandover(facts: Facts, demand: Demand, vm: Vm, disruption: Disruption): Disruption {
  if (hasBeenOrdered(disruption)) return disruption;
  const isSteppingDown = disruption.stage === "steppingDown";
  if (mustStepDown(facts, demand, vm))
    return isSteppingDown ? disruption : inStage(disruption, "steppingDown", facts.now);
  const goesOn = isSteppingDown && !doubtAbout(facts, demand, vm);
  return goesOn ? inStage(disruption, firstStage(facts, vm), facts.now) : disruption;
}

/** A refusal outlives its wait for as long as the VM is wanted, so that others are asked before it is again. */
function refusalsToKeep({ record, now }: Facts, demands: Demand[]): Facts["record"]["live"]["declined"] {
  const wanted = new Set(demands.flatMap(({ candidates }) => candidates.map(({ vm }) => vm.name)));
  const refusals = Object.entries(record.live.declined);
  return Object.fromEntries(refusals.filter(([name, { until }]) => until > now || wanted.has(name)));
}

/** The VMs to add to a wave, and what the next in line are waiting for. */
function takeMore(facts: Facts, wave: Wave, outages: Outages): { taken: Candidate[]; found: Found } {
  const queue = wave.candidates.filter(({ vm }) => !own(outages.disrupted, vm.name));
  const slots = wave.count - wave.taken.length;
  if (slots <= 0 || queue.length === 0) return { taken: [], found: {} };
  const nextInLine = queue.slice(0, slots).map(({ vm }) => vm);

  // A VM that never came back from its last sleep must not keep the others from the next. The budget still counts it.
  const lastWave = Object.entries(outages.disrupted).filter(
    ([, { purpose, order }]) => purpose === wave.purpose && order !== "start",
  );
  if (lastWave.length > 0 && wave.order !== "start") {
    return {
      taken: [],
      found: awaitingTurn(
        nextInLine,
        lastWave.map(([name]) => name),
      ),
    };
  }
  const isQueued = (name: string, goal: string): boolean =>
    queue.some((one) => one.vm.name === name && one.goal === goal);
  const repeated = tooManyUpdates({ ...facts.record.live, ...outages }, isQueued);
  if (repeated) {
    const failure = obstacle("failure", repeated.reason, repeated.message);
    return {
      taken: [],
      found: { ...failure, ...waiting(nextInLine, "someone to look: updates are having no effect") },
    };
  }
  const budget = budgetFor(facts, outages, wave);
  const declined = withoutDeclined(facts, wave, queue);
  const { allowed: willing, found: held } = allowedByCluster(facts, wave, declined.willing, outages.disrupted);
  const [first] = declined.willing;
  // A cluster that is partly asleep may have no leader until it wakes, which is no fault.
  if (first && willing.length === 0 && waitsForSleepers(facts, outages, wave, first.vm)) {
    return { taken: [], found: combine(declined.found, awaitingBudget(facts, outages.disrupted, budget, nextInLine)) };
  }
  const found = combine(declined.found, held);
  const taken: Candidate[] = [];
  for (const candidate of willing) {
    // A leader is a wave by itself.
    const room = roleOf(facts, candidate.vm) === "leader" ? 1 : slots;
    if (taken.length < room && trySpend(budget, candidate.vm)) taken.push(candidate);
  }
  if (taken.length === 0) {
    const blocked = willing.length > 0 ? awaitingBudget(facts, outages.disrupted, budget, nextInLine) : undefined;
    return { taken, found: combine(found, blocked) };
  }
  const names = new Set(taken.map(({ vm }) => vm.name));
  const others = nextInLine.filter(({ name }) => !names.has(name));
  return { taken, found: combine(found, awaitingTurn(others, [...names])) };
}

function awaitingTurn(vms: { name: string }[], inHand: string[]): Found {
  return { waitingFor: vms.map(({ name }) => [name, `its turn, after ${listOf(inHand)}`]) };
}

/** Any VM will do for a smaller size, but updates keep to their order, so they wait for one whose hook said no. */
function withoutDeclined(
  { record, now }: Facts,
  { order }: Wave,
  queue: Candidate[],
): { willing: Candidate[]; found: Found } {
  if (order === "start") return { willing: queue, found: {} };
  const refusalOf = ({ vm }: Candidate) => own(record.live.declined, vm.name);
  const willing: Candidate[] = [];
  const waits: Found[] = [];
  for (const candidate of queue) {
    const refusal = refusalOf(candidate);
    if (!refusal || refusal.until <= now) {
      willing.push(candidate);
      continue;
    }
    waits.push({
      ...obstacle("wait", "HookDeclined", refusal.message),
      ...waiting([candidate.vm], "its hook, which will be asked again"),
      lookAgainAt: [refusal.until],
    });
    if (order === "update") break;
  }
  if (order !== "update") willing.sort((a, b) => (refusalOf(a)?.until ?? 0) - (refusalOf(b)?.until ?? 0));
  return { willing, found: combine(...waits) };
}
