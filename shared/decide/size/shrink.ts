import type { Manager } from "../../model/compute.ts";
import { isWanted, type ShrinkGrant } from "../../model/intent.ts";
import { own } from "../../model/own.ts";
import type { Change } from "../../model/plan.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { countOf, namesOf } from "../../model/wording.ts";
import { type Demand, inDisruptionOrder } from "../disruption/demand.ts";
import type { Facts } from "../group/facts.ts";
import { combine, type Found, ungranted } from "../group/findings.ts";
import { deletionImpact, preservedOn } from "../group/losses.ts";
import { hasStatefulPolicy } from "../group/traits.ts";
import type { Vm } from "../group/vm.ts";
import type { SizeGoal } from "./goal.ts";

export type Grant = DeepReadonly<ShrinkGrant> | undefined;

export interface Shrink {
  demand: Demand;
  /** The chosen VMs that are allowed to go. */
  leaving: Vm[];
  found: Found;
}

/** Names the `surplus` VMs that go, since Compute would choose any. */
export function shrink(facts: Facts, manager: Manager, goal: SizeGoal, surplus: number, grant: Grant): Shrink {
  // A policy that the manifest adds is in place before any VM goes.
  const underPolicy = hasStatefulPolicy(manager) || hasStatefulPolicy(facts.record.intent.spec.manager);
  const isHarmless = (vm: Vm): boolean => deletionImpact([vm], underPolicy).loses.length === 0;
  const spare = spareVms(facts, goal, grant, isHarmless);
  const chosen = spare.slice(0, surplus);

  const names = grantedNames(grant, namesOf(chosen.filter((vm) => !isHarmless(vm))));
  const granted = new Set(names);
  const isAllowed = (vm: Vm): boolean => isHarmless(vm) || granted.has(vm.name);
  const leaving = chosen.filter(isAllowed);
  const blocked = chosen.filter((vm) => !isAllowed(vm));

  const describe = (vms: Vm[]): Change => ({
    resource: "size",
    action: "delete",
    summary: `delete ${countOf(vms.length)} to shrink the group to ${goal.counts?.total}`,
    vms: vms.map(({ name }) => ({ name, effect: "delete" })),
    ...deletionImpact(vms, underPolicy),
  });
  const found = combine(
    leaving.length > 0 || blocked.length === 0 ? { changes: [describe(leaving)] } : undefined,
    blocked.length > 0 ? ungranted(describe(blocked)) : undefined,
    // From here on the grant is for these VMs alone, whatever else happens to the group's size.
    grant && goal.present.readsAgree ? { memory: [{ intent: { mayShrink: { kind: "named", names } } }] } : undefined,
  );

  // A hook may turn a VM down, but another can take its place only if that loses nothing that was not listed.
  const standIns = spare.slice(surplus).filter(isHarmless);
  const candidates = [...leaving, ...standIns].map((vm) => ({ vm, goal: "delete" }));
  return { demand: { purpose: "size", order: "delete", candidates, count: leaving.length }, leaving, found };
}

function grantedNames(grant: Grant, chosen: string[]): readonly string[] {
  switch (grant?.kind) {
    case undefined:
      return [];
    case "any":
      return chosen;
    case "count":
      return chosen.slice(0, grant.count);
    case "named":
      return grant.names;
  }
}

/** The VMs that could go, the least missed first. */
function spareVms(facts: Facts, { present }: SizeGoal, grant: Grant, isHarmless: (vm: Vm) => boolean): Vm[] {
  const sleepers = new Set(present.sleepers);
  const granted = new Set(grant?.kind === "named" ? grant.names : []);
  const rank = (vm: Vm): number => {
    if (granted.has(vm.name)) return 0;
    if (isHarmless(vm)) return vm.ready ? 2 : 1;
    // Health plays no part for a VM with data: it can change between the plan and the apply.
    return vm.config || preservedOn(vm).length > 0 ? 4 : 3;
  };
  const spare = facts.vms.filter((vm) => (vm.pool === "running" || sleepers.has(vm)) && !isSpokenFor(facts.record, vm));
  return inDisruptionOrder(facts, evenlyByZone(spare))
    .map((vm) => ({ vm, rank: rank(vm) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ vm }) => vm);
}

/** It is named in the manifest, or its own removal is deleting it. */
function isSpokenFor({ intent }: ReadonlyRecord, { name }: Vm): boolean {
  const instance = own(intent.instances, name);
  if (!instance) return false;
  return isWanted(instance) || (instance.state === "removing" && instance.removal === "deleteInstance");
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
