import type { Change } from "../../model/plan.ts";
import { combine, type Found, ungranted, waiting } from "../group/findings.ts";
import type { OnVm } from "./assess.ts";

/** Lists the change, in two parts where only some of it has been granted, and gives the instances that may go on. */
export function withinGrants(work: OnVm[], describe: (part: OnVm[]) => Change): { allowed: OnVm[]; found: Found } {
  const isBlocked = (one: OnVm): boolean => !one.mayDestroy && (one.next === "delete" || one.loses.length > 0);
  const blocked = work.filter(isBlocked);
  const allowed = work.filter((one) => !isBlocked(one));
  const found = combine(
    allowed.length > 0 ? { changes: [describe(allowed)] } : undefined,
    blocked.length > 0 ? ungranted(describe(blocked)) : undefined,
    waiting(blocked, "allowDestroy"),
  );
  return { allowed, found };
}
