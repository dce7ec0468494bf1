import type { Saving } from "../../model/status.ts";
import type { Facts } from "../group/facts.ts";
import { ownBounds } from "../size/bounds.ts";
import type { SizeGoal } from "../size/goal.ts";
import { usualSize } from "../size/setting.ts";

/** The VMs that a schedule or an override has taken down, for as long as they are seen to stay down. */
export function savingNow(facts: Facts, { demand, present }: SizeGoal): Saving | undefined {
  const { record, vms, now } = facts;
  const last = record.status.saving;
  const usual = ownBounds(facts)?.min ?? usualSize(facts) ?? record.live.size.borrowed ?? present.total;
  const asked = demand?.size ?? demand?.min ?? demand?.max ?? usual;
  const running = vms.filter(({ status }) => status === "RUNNING").length;
  // A VM that fails is no saving. One that a pause or a failed wake keeps down goes on being one.
  const count = Math.min(usual - running, Math.max(last?.vms ?? 0, usual - asked));
  if (!(count > 0)) return undefined;
  return count === last?.vms ? last : { vms: count, from: now, template: record.rollouts.stable?.template };
}
