import { own } from "../../model/own.ts";
import type { Disruption } from "../../model/record.ts";
import { isPaused, mayUpdate, type Pass, wakeAt } from "../pass.ts";
import { listOf } from "../wording.ts";
import { type Budget, budgetFor, spend } from "./budget.ts";
import type { Candidate, Demand } from "./demand.ts";
import { enter, orderAgain, orderHasLapsed } from "./follow.ts";
import { hookFor } from "./hooks.ts";
import { forgetReachedGoals, fruitlessUpdates } from "./repeats.ts";

/** A demand with the VMs that are now taken for it. */
export interface Wave extends Demand {
  taken: Candidate[];
}

/** Chooses the VMs for each demand, the most pressing demand first, within one budget. */
export function admitWaves(pass: Pass, demands: Demand[]): Wave[] {
  const { record } = pass;
  const claimed = new Set<string>();
  const allowed = demands.filter((demand) => mayUpdate(record) && (demand.despitePause || !isPaused(record)));
  const waves = allowed.map((demand) => ({ ...demand, taken: keepDisrupted(pass, demand, claimed) }));
  releaseUnwanted(pass, claimed);
  forgetRefusals(pass, demands);
  forgetReachedGoals(record, demands);
  for (const wave of waves) wave.taken.push(...takeMore(pass, wave, claimed));
  return waves;
}

function hasBeenOrdered({ stage }: Disruption): boolean {
  return stage !== "draining" && stage !== "cleared";
}

/** A VM that is already counted as down costs nothing more, so it goes first, for a new change too. */
function keepDisrupted(pass: Pass, demand: Demand, claimed: Set<string>): Candidate[] {
  const { record, now } = pass;
  const kept: Candidate[] = [];
  for (const candidate of demand.candidates) {
    const { vm, goal } = candidate;
    const disruption = own(record.disrupted, vm.name);
    if (!disruption || claimed.has(vm.name) || kept.length >= demand.count) continue;
    const sameChange = disruption.goal === goal && disruption.order === demand.order;
    if (sameChange && disruption.stage === "confirming") continue;
    if (sameChange && hasBeenOrdered(disruption) && orderHasLapsed(pass, disruption)) orderAgain(pass, disruption);
    if (!sameChange) {
      // A drained VM needs no second drain, until its after hook may have handed it back.
      const drained =
        disruption.order !== "start" && disruption.stage !== "draining" && disruption.stage !== "confirming";
      record.disrupted[vm.name] = begin(pass, demand, candidate, drained);
      record.progressAt = now;
    }
    claimed.add(vm.name);
    kept.push(candidate);
  }
  return kept;
}

function begin(pass: Pass, { order, purpose }: Demand, { goal, vm }: Candidate, drained = false): Disruption {
  const { record, now } = pass;
  const serving = vm.pool === "running";
  const stage = record.intent.spec.disruption?.before && serving && !drained ? "draining" : "cleared";
  return { order, purpose, goal, stage, beganAt: now, stageAt: now };
}

/** A VM that was drained for a change that is no longer wanted is handed back. */
function releaseUnwanted({ record, now }: Pass, claimed: Set<string>): void {
  for (const [name, disruption] of Object.entries(record.disrupted)) {
    if (claimed.has(name) || hasBeenOrdered(disruption)) continue;
    enter(disruption, "confirming", now);
    const wasDrained = record.intent.spec.disruption?.before && disruption.order !== "start";
    if (!wasDrained || !hookFor(record, disruption)) delete record.disrupted[name];
  }
}

/** A refusal outlives its wait for as long as the VM is wanted, so that others are asked before it is again. */
function forgetRefusals({ record, now }: Pass, demands: Demand[]): void {
  const wanted = new Set(demands.flatMap(({ candidates }) => candidates.map(({ vm }) => vm.name)));
  for (const [name, { until }] of Object.entries(record.declined)) {
    if (until <= now && !wanted.has(name)) delete record.declined[name];
  }
}

function takeMore(pass: Pass, wave: Wave, claimed: Set<string>): Candidate[] {
  const { record } = pass;
  const waiting = wave.candidates.filter(({ vm }) => !own(record.disrupted, vm.name));
  const slots = wave.count - wave.taken.length;
  if (slots <= 0 || waiting.length === 0) return [];
  const leave = (reason: string): void => {
    for (const { vm } of waiting.slice(0, slots)) if (!claimed.has(vm.name)) pass.waitingFor.set(vm.name, reason);
  };

  const lastWave = Object.entries(record.disrupted).filter(([, { purpose }]) => purpose === wave.purpose);
  if (lastWave.length > 0 && wave.order !== "start") {
    leave(`its turn, after ${listOf(lastWave.map(([name]) => name))}`);
    return [];
  }
  const fruitless = fruitlessUpdates(record, (name, goal) =>
    waiting.some((one) => one.vm.name === name && one.goal === goal),
  );
  if (fruitless) {
    pass.obstacles.push({ kind: "failure", ...fruitless });
    leave("someone to look: updates are having no effect");
    return [];
  }

  const budget = budgetFor(pass, wave.order);
  const willing = withoutDeclined(pass, wave, waiting);
  const taken: Candidate[] = [];
  for (const candidate of willing) {
    if (taken.length === slots) break;
    if (!spend(budget, candidate.vm)) continue;
    record.disrupted[candidate.vm.name] = begin(pass, wave, candidate);
    claimed.add(candidate.vm.name);
    taken.push(candidate);
  }
  if (taken.length > 0) leave(`its turn, after ${listOf(taken.map(({ vm }) => vm.name))}`);
  else if (willing.length > 0) leave(awaitBudget(pass, budget));
  return taken;
}

/** Any VM will do for a smaller size, but updates keep to their order, so they wait for one whose hook said no. */
function withoutDeclined(pass: Pass, { order }: Wave, candidates: Candidate[]): Candidate[] {
  if (order === "start") return candidates;
  const refusalOf = ({ vm }: Candidate) => own(pass.record.declined, vm.name);
  const willing: Candidate[] = [];
  for (const candidate of candidates) {
    const refusal = refusalOf(candidate);
    if (!refusal || refusal.until <= pass.now) {
      willing.push(candidate);
      continue;
    }
    wakeAt(pass, refusal.until);
    pass.waitingFor.set(candidate.vm.name, "its before hook, which will be asked again");
    pass.obstacles.push({ kind: "wait", reason: "HookDeclined", message: refusal.message });
    if (order === "update") break;
  }
  if (order === "update") return willing;
  return willing.sort((a, b) => (refusalOf(a)?.until ?? 0) - (refusalOf(b)?.until ?? 0));
}

/** Reports that the budget is spent, and gives what the VMs are waiting for. */
function awaitBudget(pass: Pass, { down, limit }: Budget): string {
  const reason = `${listOf([...down])} to come back (disruption.maxUnavailable is ${limit})`;
  const message = `waiting for ${reason}`;
  const asleep = pass.record.asleep.filter((name) => down.has(name) && !own(pass.record.disrupted, name));
  // Sleepers come back by the clock, so that wait is no sign of trouble.
  if (asleep.length >= limit) pass.obstacles.push({ kind: "hold", reason: "Asleep", message });
  else pass.obstacles.push({ kind: "wait", reason: "DisruptionBudget", message });
  return reason;
}
