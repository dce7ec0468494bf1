import { sameJson } from "../../model/digest.ts";
import { hasStayedDown } from "../group/down-vms.ts";
import type { Facts } from "../group/facts.ts";
import type { Obstacle, Proposal } from "../group/findings.ts";
import { namedInstances } from "../group/traits.ts";
import { runsExtraVms } from "../group/updater.ts";
import type { Effects } from "./effects.ts";

/**
 * New versions withdraw the new half of a surge, even if someone has named that VM since. A halt cannot wait, and
 * nor can the cure for a VM that stays down.
 */
export function withdrawsNamedVm({ kind, summary }: Proposal, { after }: Effects, facts: Facts): Obstacle | undefined {
  const { manager, record } = facts;
  if (kind === "halt" || !after || !runsExtraVms(facts)) return undefined;
  if (sameJson(manager?.versions, after.versions)) return undefined;
  const named = new Set(namedInstances(record));
  const vm = facts.vms.find(
    (one) => one.pool === "running" && named.has(one.name) && !one.idle && !hasStayedDown(facts, one),
  );
  return (
    vm && {
      kind: "wait",
      reason: "Surging",
      message: `waiting to ${summary} until ${vm.name} is up, as Compute could delete it`,
    }
  );
}
