import { own } from "../../model/own.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { Cause } from "../../model/rollout.ts";
import type { Demand } from "./demand.ts";

const MAX_UPDATES_PER_GOAL = 3;

/** The VM is back from an update. Whether that did any good shows only when it is no longer wanted. */
export function countUpdate(record: GroupRecord, name: string, goal: string): void {
  const last = own(record.updatesTaken, name);
  record.updatesTaken ??= {};
  record.updatesTaken[name] = { goal, count: last?.goal === goal ? last.count + 1 : 1 };
}

export function forgetReachedGoals(record: GroupRecord, demands: Demand[]): void {
  const wanted = new Set(demands.flatMap(({ candidates }) => candidates.map(({ vm, goal }) => `${vm.name} ${goal}`)));
  const open = Object.entries(record.updatesTaken ?? {}).filter(
    ([name, { goal }]) => own(record.disrupted, name) || wanted.has(`${name} ${goal}`),
  );
  if (open.length > 0) record.updatesTaken = Object.fromEntries(open);
  else delete record.updatesTaken;
}

/** Why no more VMs are updated: one has gone down too often for the same goal. */
export function fruitlessUpdates(
  record: GroupRecord,
  isGoal: (name: string, goal: string) => boolean,
): Cause | undefined {
  for (const [name, { goal, count }] of Object.entries(record.updatesTaken ?? {})) {
    if (count < MAX_UPDATES_PER_GOAL || own(record.disrupted, name) || !isGoal(name, goal)) continue;
    const message = `${name} was updated ${count} times and still does not show the change, so no more VMs are; check the VM, then apply again or resume the rollout`;
    return { reason: "NotConverging", message };
  }
  return undefined;
}
