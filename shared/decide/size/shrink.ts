import type { Manager } from "../../model/compute.ts";
import { isWanted, type ShrinkGrant } from "../../model/intent.ts";
import { own } from "../../model/own.ts";
import type { Change } from "../../model/plan.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { countOf, namesOf } from "../../model/wording.ts";
import { type Demand, inDisruptionOrder } from "../disruption/demand.ts";
import { byApproval, runningByApproval, surplusCanaries } from "../group/approval.ts";
import type { Facts } from "../group/facts.ts";
import { combine, type Found, ungranted } from "../group/findings.ts";
import { deletionImpact, preservedOn } from "../group/losses.ts";
import { hasStatefulPolicy } from "../group/traits.ts";
import { inStandby, servingRank, type Vm } from "../group/vm.ts";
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
  // An instance command gives up one VM for each that it adds, so to repeat it would not help.
  const how = grant?.kind === "count" ? "first apply the manifest with a size that has room, or" : undefined;
  const found = combine(
    leaving.length > 0 || blocked.length === 0 ? { changes: [describe(leaving)] } : undefined,
    blocked.length > 0 ? ungranted(describe(blocked), how) : undefined,
    // From here on the grant is for these VMs alone, whatever else happens to the group's size.
    grant && goal.present.readsAgree ? { memory: [{ intent: { mayShrink: { kind: "named", names } } }] } : undefined,
  );

  // A hook may turn a VM down, but another can take its place only if that loses nothing that was not listed.
  // Nor does an approved VM take the place of a canary that has to go, or a running VM that of a sleeper.
  const others = leaving.some(inStandby) ? [] : spare.slice(surplus).filter(isHarmless);
  const { approved, unapproved } = byApproval(facts, others);
  const spared = surplusCanaries(facts) > 0 ? [] : approved.slice(0, -1);
  const standIns = runningByApproval(facts).unapproved.length > 0 ? [...unapproved, ...spared] : others;
  const candidates = [...leaving, ...standIns].map((vm) => ({ vm, goal: "delete" }));
  return { demand: { purpose: "size", order: "delete", candidates, count: leaving.length }, leaving, found };
}

/** A name counts only while its VM is there to be given up. Kept longer, it would cost a namesake, or widen the next grant. */
export function unspentGrant({ record, vms }: Facts): Grant {
  const grant = record.intent.mayShrink;
  if (grant?.kind === "any" || !grant?.names) return grant;
  const spare = new Set(namesOf(vms.filter((vm) => vm.pool !== "leaving" && !isSpokenFor(record, vm))));
  const names = grant.names.filter((name) => spare.has(name));
  return names.length > 0 || grant.kind === "count" ? { ...grant, names } : undefined;
}

function namedIn(grant: Grant): readonly string[] {
  return grant?.kind === "any" ? [] : (grant?.names ?? []);
}

function grantedNames(grant: Grant, chosen: string[]): readonly string[] {
  switch (grant?.kind) {
    case undefined:
      return [];
    case "any":
      return chosen;
    case "count": {
      const named = new Set(grant.names);
      return [...named, ...chosen.filter((name) => !named.has(name)).slice(0, grant.count)];
    }
    case "named":
      return grant.names;
  }
}

/** The VMs that could go, the least missed first. Of those that would lose as much, a surplus canary goes first. */
function spareVms(facts: Facts, { present }: SizeGoal, grant: Grant, isHarmless: (vm: Vm) => boolean): Vm[] {
  const sleepers = new Set(present.sleepers);
  const granted = new Set(namedIn(grant));
  const loss = (vm: Vm): number => {
    if (granted.has(vm.name)) return 0;
    if (isHarmless(vm)) return 1;
    return vm.config || preservedOn(vm).length > 0 ? 3 : 2;
  };
  // Health plays no part for a VM with data: it can change between the plan and the apply.
  const use = (vm: Vm): number => (isHarmless(vm) ? Number(vm.pool === "running") + servingRank(vm) : Number.MAX_VALUE);
  const spare = facts.vms.filter((vm) => (vm.pool === "running" || sleepers.has(vm)) && !isSpokenFor(facts.record, vm));
  const ranked = inDisruptionOrder(facts, evenlyByZone(spare))
    .map((vm) => ({ vm, loss: loss(vm), use: use(vm) }))
    .sort((a, b) => a.loss - b.loss || a.use - b.use);

  const running = ranked.map(({ vm }) => vm).filter((vm) => vm.pool === "running");
  const canaries = new Set(byApproval(facts, running).unapproved.slice(0, surplusCanaries(facts)));
  return ranked
    .sort((a, b) => a.loss - b.loss || Number(canaries.has(b.vm)) - Number(canaries.has(a.vm)))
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
