import type { Manager } from "../../model/compute.ts";
import { own } from "../../model/own.ts";
import type { Change } from "../../model/plan.ts";
import type { GroupRecord, Intent } from "../../model/record.ts";
import { type Demand, inDisruptionOrder } from "../disruption/demand.ts";
import { deletionToll, preservedOn } from "../group/losses.ts";
import { hasStatefulPolicy } from "../group/traits.ts";
import { admitChange, type Pass } from "../pass.ts";
import type { Vm } from "../vm.ts";
import { countOf, namesOf } from "../wording.ts";
import type { SizeGoal } from "./goal.ts";

/** Names the `surplus` VMs that go, since Compute would choose any. `leaving` are those that are allowed to. */
export function shrink(pass: Pass, manager: Manager, goal: SizeGoal, surplus: number): [Demand, leaving: Vm[]] {
  const { intent } = pass.record;
  // A policy that the manifest adds is in place before any VM goes.
  const underPolicy = hasStatefulPolicy(manager) || hasStatefulPolicy(intent.spec.manager);
  const isHarmless = (vm: Vm): boolean => deletionToll([vm], underPolicy).loses.length === 0;
  const spare = spareVms(pass, goal, isHarmless);
  const chosen = spare.slice(0, surplus);

  const grant = grantedNames(intent.mayShrink, namesOf(chosen.filter((vm) => !isHarmless(vm))));
  // From here on the grant is for these VMs alone, whatever else happens to the group's size.
  if (intent.mayShrink && goal.present.readsAgree) intent.mayShrink = grant;
  const granted = new Set(grant);
  const isAllowed = (vm: Vm): boolean => isHarmless(vm) || granted.has(vm.name);
  const leaving = chosen.filter(isAllowed);
  const blocked = chosen.filter((vm) => !isAllowed(vm));

  const describe = (vms: Vm[]): Change => ({
    resource: "size",
    action: "delete",
    summary: `delete ${countOf(vms.length)} to shrink the group to ${goal.counts?.total}`,
    vms: vms.map(({ name }) => ({ name, effect: "delete" })),
    ...deletionToll(vms, underPolicy),
  });
  if (leaving.length > 0 || blocked.length === 0) admitChange(pass, describe(leaving), true);
  if (blocked.length > 0) admitChange(pass, describe(blocked));

  // A hook may turn a VM down, but another can take its place only if that loses nothing that was not listed.
  const standIns = spare.slice(surplus).filter(isHarmless);
  const candidates = [...leaving, ...standIns].map((vm) => ({ vm, goal: "delete" }));
  return [{ purpose: "size", order: "delete", candidates, count: leaving.length }, leaving];
}

function grantedNames(grant: Intent["mayShrink"], chosen: string[]): string[] {
  if (Array.isArray(grant)) return grant;
  return grant === true ? chosen : chosen.slice(0, grant ?? 0);
}

/** The VMs that could go, the least missed first. */
function spareVms(pass: Pass, { present }: SizeGoal, isHarmless: (vm: Vm) => boolean): Vm[] {
  const { record, vms } = pass;
  const { mayShrink } = record.intent;
  const sleepers = new Set(present.sleepers);
  const granted = new Set(Array.isArray(mayShrink) ? mayShrink : []);
  const rank = (vm: Vm): number => {
    if (granted.has(vm.name)) return 0;
    if (isHarmless(vm)) return vm.ready ? 2 : 1;
    // Health plays no part for a VM with data: it can change between the plan and the apply.
    return vm.config || preservedOn(vm).length > 0 ? 4 : 3;
  };
  const spare = vms.filter((vm) => (vm.pool === "running" || sleepers.has(vm)) && !isSpokenFor(record, vm));
  return inDisruptionOrder(pass, evenlyByZone(spare))
    .map((vm) => ({ vm, rank: rank(vm) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ vm }) => vm);
}

/** It is named in the manifest, or its own removal is deleting it. */
function isSpokenFor({ instances }: GroupRecord, { name }: Vm): boolean {
  const instance = own(instances, name);
  if (!instance) return false;
  return !instance.removal || (instance.removal === "deleteInstance" && !instance.confirmed);
}

/** Takes from the fullest zone first, and the last name in it. */
export function evenlyByZone(vms: Vm[]): Vm[] {
  const seen = new Map<string, number>();
  const placed = vms.map((vm) => {
    const place = (seen.get(vm.zone) ?? 0) + 1;
    seen.set(vm.zone, place);
    return { vm, place };
  });
  return placed.sort((a, b) => b.place - a.place).map(({ vm }) => vm);
}
