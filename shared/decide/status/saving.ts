import type { Outage } from "../../model/outage.ts";
import { own } from "../../model/own.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { Saving, VmStatus } from "../../model/status.ts";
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
  const unborn = new Set(
    vms.filter(({ status }) => ["PENDING", "PROVISIONING", "STAGING"].includes(status)).map(({ name }) => name),
  );
  const { instances, outage } = record.status;
  const ran = instances.filter(
    (vm) => vm.status === "RUNNING" || (isComingUp(vm, outage) && !unborn.has(vm.name)),
  ).length;
  const saved = last?.vms ?? 0;
  // Only a VM that was seen to go down as asked adds to it. One that a pause or a failed wake keeps down stays in it.
  const count = Math.min(usual - running, Math.max(saved, Math.min(usual - asked, saved + ran - running)));
  if (!(count > 0)) return undefined;
  return count === last?.vms ? last : { vms: count, from: now, template: record.rollouts.stable?.template };
}

/** As in a restart or a replacement. But for the window, it would soon have run. */
function isComingUp({ name, currentAction }: VmStatus, outage: DeepReadonly<Outage> | undefined): boolean {
  const isStuck = own(outage?.vms, name)?.lasting;
  return !isStuck && ["CREATING", "RECREATING", "RESTARTING"].includes(currentAction);
}
