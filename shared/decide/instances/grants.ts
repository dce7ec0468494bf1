import { own } from "../../model/own.ts";
import type { Change } from "../../model/plan.ts";
import type { GroupRecord } from "../../model/record.ts";
import { configLosses } from "../group/losses.ts";
import { admitChange, type Pass } from "../pass.ts";
import type { Vm } from "../vm.ts";
import type { OnVm } from "./assess.ts";

/** Lists the change, in two parts where only some of it has been granted, and gives the instances that may go on. */
export function admitted(pass: Pass, work: OnVm[], describe: (part: OnVm[]) => Change): OnVm[] {
  const isBlocked = (one: OnVm): boolean => !one.intent.mayDestroy && (one.next === "delete" || one.loses.length > 0);
  const blocked = work.filter(isBlocked);
  const free = work.filter((one) => !isBlocked(one));
  if (free.length > 0) admitChange(pass, describe(free), true);
  if (blocked.length > 0) admitChange(pass, describe(blocked));
  for (const { name } of blocked) pass.waitingFor.set(name, "allowDestroy");
  return free;
}

/** Any update of a VM applies its pending config, whoever wrote that. This is what would be lost unasked. */
export function endangered({ instances }: GroupRecord, vm: Vm): string[] {
  const intent = own(instances, vm.name);
  if (!intent || intent.removal) return [];
  const { status, preservedState = {} } = vm.config ?? {};
  if (status === "UNAPPLIED_DELETION") return configLosses(vm, {});
  return status === "UNAPPLIED" && !intent.mayDestroy ? configLosses(vm, preservedState) : [];
}
