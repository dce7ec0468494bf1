import type { VmAction } from "../../manifest/types.ts";
import { listOf, namesOf } from "../../model/wording.ts";
import { BATCH_LIMIT, type Found, type Proposal } from "../group/findings.ts";
import { type Vm, vmLink } from "../group/vm.ts";

/** Spare VMs serve nothing, so they need no wave and no hook. */
export function updateSpares(spares: Vm[], least: VmAction, serves?: Proposal["serves"]): Found {
  const [first] = spares;
  if (!first) return {};
  const batch = spares.filter(({ pool }) => pool === first.pool).slice(0, BATCH_LIMIT);
  const call = {
    method: "applyUpdatesToInstances",
    instances: batch.map(vmLink),
    // A suspended VM would resume with the old software in its memory.
    minimalAction: first.pool === "suspended" ? "REPLACE" : least,
    mostDisruptiveAllowedAction: "REPLACE",
  } as const;
  return { proposals: [{ kind: "refresh", summary: `update ${listOf(namesOf(batch))} in standby`, call, serves }] };
}
