import type { Cause } from "../../model/cause.ts";
import type { LiveGroup } from "../../model/live-group.ts";
import { own } from "../../model/own.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { Demand } from "./demand.ts";

const MAX_UPDATES_PER_GOAL = 3;

type Updates = DeepReadonly<Pick<LiveGroup, "updatesTaken" | "disrupted">>;

/** The VM is back from an update. Whether that did any good shows only when it is no longer wanted. */
export function countUpdate({ updatesTaken }: LiveGroup, name: string, goal: string): void {
  const last = own(updatesTaken, name);
  updatesTaken[name] = { goal, count: last?.goal === goal ? last.count + 1 : 1 };
}

export function withoutReachedGoals({ updatesTaken, disrupted }: Updates, demands: Demand[]): Updates["updatesTaken"] {
  const wanted = new Set(demands.flatMap(({ candidates }) => candidates.map(({ vm, goal }) => `${vm.name} ${goal}`)));
  const isOpen = (name: string, goal: string): boolean => !!own(disrupted, name) || wanted.has(`${name} ${goal}`);
  return Object.fromEntries(Object.entries(updatesTaken).filter(([name, { goal }]) => isOpen(name, goal)));
}

/** Why no more VMs are updated: one has gone down too often for the same goal. */
export function tooManyUpdates(
  { updatesTaken, disrupted }: Updates,
  isGoal: (name: string, goal: string) => boolean,
): Cause | undefined {
  for (const [name, { goal, count }] of Object.entries(updatesTaken)) {
    if (count < MAX_UPDATES_PER_GOAL || own(disrupted, name) || !isGoal(name, goal)) continue;
    const message = `${name} was updated ${count} times and still does not show the change, so no more VMs are; check the VM, then apply again or resume the rollout`;
    return { reason: "NotConverging", message };
  }
  return undefined;
}
