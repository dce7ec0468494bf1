import { listOf, namesOf } from "../../model/wording.ts";
import type { Facts } from "./facts.ts";
import { type Found, obstacle, untilWindowEnds } from "./findings.ts";
import { isStateful } from "./traits.ts";
import { inStandby, type Vm } from "./vm.ts";

/**
 * The VMs of the group's own standby pool, which can be updated where they are. That starts a VM for a moment, so one
 * that Drover put to sleep, or a stateful one that only a person would start, is updated once it runs.
 */
export function spareVms(facts: Facts): Vm[] {
  const { record, manager, vms } = facts;
  if (isStateful(facts) && manager?.standbyPolicy?.mode !== "SCALE_OUT_POOL") return [];
  const asleep = new Set(record.live.asleep);
  return vms.filter((vm) => inStandby(vm) && !vm.config && !asleep.has(vm.name));
}

/** For what waits until these VMs run. */
export function untilStarted(facts: Facts, vms: { name: string }[], message: string): Found {
  const note = startByHandNote(facts, vms);
  return note ? obstacle("hold", "Asleep", message + note) : untilWindowEnds("Asleep", message);
}

/** The clock wakes only the VMs that Drover put to sleep. Empty if that is all of these. */
export function startByHandNote({ record }: Facts, vms: { name: string }[]): string {
  const asleep = new Set(record.live.asleep);
  const others = namesOf(vms).filter((name) => !asleep.has(name));
  if (others.length === 0) return "";
  const how = "gcloud compute instance-groups managed start-instances or resume-instances";
  return `; no schedule will wake ${listOf(others)}, so it takes someone to start that (${how})`;
}
