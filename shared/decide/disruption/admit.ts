import { own } from "../../model/own.ts";
import type { Disruption } from "../../model/record.ts";
import { isPaused, mayUpdate, type Pass, wakeAt } from "../pass.ts";
import { listOf, namesOf } from "../wording.ts";
import { maxUnavailable, vmsDown } from "./budget.ts";
import type { Candidate, Demand } from "./demand.ts";
import { enter, orderAgain, orderHasLapsed } from "./follow.ts";
import { hookFor } from "./hooks.ts";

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
      // A VM that was drained and never handed back needs no second drain.
      const drained = disruption.order !== "start" && disruption.stage !== "draining";
      const handedBack = disruption.stage === "confirming" && vm.ready;
      record.disrupted[vm.name] = begin(pass, demand, candidate, drained && !handedBack);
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

function takeMore(pass: Pass, wave: Wave, claimed: Set<string>): Candidate[] {
  const { record } = pass;
  const waiting = wave.candidates.filter(({ vm }) => !claimed.has(vm.name) && !own(record.disrupted, vm.name));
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
  const down = vmsDown(pass, wave.order);
  const limit = maxUnavailable(pass, wave.order);
  let room = limit - down.length;
  const taken: Candidate[] = [];
  for (const candidate of waiting) {
    const { vm } = candidate;
    const declined = own(record.declined, vm.name);
    if (declined) {
      wakeAt(pass, declined.until);
      pass.waitingFor.set(vm.name, "its before hook, which will be asked again");
      pass.obstacles.push({ kind: "wait", reason: "HookDeclined", message: declined.message });
      // Any VM will do for a smaller size, but updates keep to their order.
      if (wave.order === "update") return taken;
      continue;
    }
    if (vm.ready && room <= 0) continue;
    if (vm.ready) room -= 1;
    record.disrupted[vm.name] = begin(pass, wave, candidate);
    claimed.add(vm.name);
    if (taken.push(candidate) === slots) break;
  }
  if (taken.length > 0) {
    leave(`its turn, after ${listOf(taken.map(({ vm }) => vm.name))}`);
  } else if (room <= 0) {
    const reason = `${listOf(namesOf(down))} to come back (disruption.maxUnavailable is ${limit})`;
    leave(reason);
    pass.obstacles.push({ kind: "wait", reason: "DisruptionBudget", message: `waiting for ${reason}` });
  }
  return taken;
}
