import { removalOf } from "../../model/intent.ts";
import type { FieldChange } from "../../model/status.ts";
import type { Facts } from "../group/facts.ts";
import type { Found, Obstacle } from "../group/findings.ts";
import { repairsDrift } from "../group/permissions.ts";
import type { Vm } from "../group/vm.ts";
import { type Assessment, assess } from "./assess.ts";
import { conflictFinder } from "./conflicts.ts";

/** Named VMs that are still to be made or deleted. Each moves the group's size by itself. */
export interface Turnover {
  joining: number;
  going: Vm[];
}

export interface ConfigWork {
  /** The named instances that are not yet as asked, and that can be worked on. */
  open: Assessment[];
  turnover: Turnover;
  /** Drift, and what the live group has against the others. */
  found: Found;
}

export function configWork(facts: Facts): ConfigWork {
  return workAmong(facts, () => true);
}

/** The same as `configWork` gives, without comparing the configs of VMs that stay. */
export function turnoverOf(facts: Facts): Turnover {
  return workAmong(facts, (vm, isDeleted) => !vm || vm.pool === "leaving" || isDeleted).turnover;
}

function workAmong(facts: Facts, includes: (vm: Vm | undefined, isDeleted: boolean) => boolean): ConfigWork {
  const vms = new Map(facts.vms.map((vm) => [vm.name, vm]));
  const differing = Object.entries(facts.record.intent.instances)
    .filter(([name, one]) => one.state !== "removed" && includes(vms.get(name), removalOf(one) === "deleteInstance"))
    .map(([name, instance]) => assess(facts, name, instance, vms.get(name)))
    .filter(({ next }) => next !== "nothing");

  const conflictOf = conflictFinder(facts);
  const open: Assessment[] = [];
  const obstacles: Obstacle[] = [];
  for (const assessment of differing) {
    if (isDrift(assessment) && !repairsDrift(facts.record)) continue;
    const conflict = conflictOf(assessment);
    if (conflict) obstacles.push({ kind: "refusal", ...conflict });
    else open.push(assessment);
  }
  const going = open.flatMap(({ next, vm, mayDestroy }) => (vm && next === "delete" && mayDestroy ? vm : []));
  // A named VM that someone else is deleting will be made again, so its place is not free.
  const joining = open.filter(({ vm, removal }) => !removal && (!vm || vm.pool === "leaving")).length;
  const drift = differing.filter(isDrift).flatMap(driftOf);
  return { open, turnover: { joining, going }, found: { obstacles, drift } };
}

/** A difference in an instance that was seen as asked. */
function isDrift({ intent, next }: Assessment): boolean {
  return intent.state === "inEffect" && next !== "wait";
}

function driftOf({ name, vm, fields }: Assessment): FieldChange[] {
  return vm && fields.length > 0 ? fields : [{ path: `instances.${name}`, from: vm?.config?.status, to: "EFFECTIVE" }];
}
