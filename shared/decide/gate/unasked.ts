import type { Facts } from "../group/facts.ts";
import type { Obstacle, Proposal } from "../group/findings.ts";
import { untilStarted } from "../group/pool.ts";
import { namedInstances } from "../group/traits.ts";
import { inStandby } from "../group/vm.ts";
import type { WantedSize } from "../size/resize.ts";
import type { Effects } from "./effects.ts";

/** A VM goes only if a command removed it, or the group is larger than it should be. A named one is never the surplus. */
export function unaskedDeletion(
  { call, summary }: Proposal,
  { deletes, deletesAny }: Effects,
  facts: Facts,
  { goal: { counts, present }, turnover }: WantedSize,
): Obstacle | undefined {
  const named = new Set(namedInstances(facts.record));
  const pooled = deletesAny.standby > 0 ? facts.vms.filter((vm) => inStandby(vm) && named.has(vm.name)) : [];
  if (pooled.length > 0) {
    return untilStarted(facts, pooled, `will not ${summary}, as Compute could delete a named VM`).obstacles?.[0];
  }
  const removed = new Set(turnover.going);
  const chosen = deletes.filter((vm) => !removed.has(vm));
  const going = chosen.length + (call.method === "resize" ? deletesAny.running : 0);
  if (going === 0) return undefined;
  const surplus = counts ? present.total - counts.total : 0;
  if (going <= surplus && !chosen.some(({ name }) => named.has(name))) return undefined;
  return { kind: "wait", reason: "NotAsked", message: `will not ${summary}: no size or command asks for that` };
}
