import { formatProblem, under } from "../../manifest/problems.ts";
import { computeFindings, isBulk } from "../../manifest/rules/compute.ts";
import type { ManagerSpec, Problem, Spec } from "../../manifest/types.ts";
import type { Cause } from "../../model/cause.ts";
import { isWanted } from "../../model/intent.ts";
import type { Change } from "../../model/plan.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { isInitOnly } from "../fields/named.ts";
import { withChanges } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { mayUpdate } from "../group/permissions.ts";
import { attachedAutoscaler } from "../group/traits.ts";

/** The rules of Compute's that a pass's changes would break. What the group already holds is no fault. */
export function brokenComputeRules(facts: Facts, changes: Change[]): Problem[] {
  if (!mayUpdate(facts.record)) return [];
  const held = computeFindings(liveSpec(facts), facts.group);
  const broken = notAmong(computeFindings(comingSpec(facts, changes), facts.group), held);
  return under(["spec"], [...broken, ...bulkChanges(facts, changes)]);
}

/** A breach is known by its message, since its place in a list can move. */
export function notAmong<Breach extends Problem>(breaches: Breach[], known: Problem[]): Breach[] {
  return breaches.filter(({ message }) => !known.some((one) => one.message === message));
}

export function refusalFor(breach: Problem): Cause {
  return { reason: "ComputeRule", message: formatProblem(breach) };
}

function liveSpec(facts: Facts): Spec {
  const instances = Object.fromEntries(facts.vms.map(({ name, config }) => [name, config ?? {}]));
  return { manager: facts.manager, autoscaler: attachedAutoscaler(facts), instances };
}

function comingSpec(facts: Facts, changes: Change[]): Spec {
  const { record } = facts;
  const { autoscaler, schedules } = record.intent.spec as Spec;
  const fields = changes.flatMap(({ resource, fields = [] }) => (resource === "manager" ? fields : []));
  const unscaled = changes.some(({ resource, action }) => resource === "autoscaler" && action === "delete");
  const named = Object.entries(record.intent.instances).filter(([, instance]) => isWanted(instance));
  const manager = withChanges(facts.manager ?? {}, fields);
  return {
    manager: { ...manager, targetSize: usualSize(record, facts.manager) },
    autoscaler: unscaled ? undefined : (autoscaler ?? attachedAutoscaler(facts)),
    instances: Object.fromEntries(named.map(([name, { spec }]) => [name, spec])),
    schedules,
  };
}

/** The size outside any window or override. */
export function usualSize({ intent, live }: ReadonlyRecord, manager: ManagerSpec | undefined): number {
  const named = manager && isInitOnly(intent.spec, "manager.targetSize") ? undefined : intent.spec.manager?.targetSize;
  return named ?? live.size.borrowed ?? manager?.targetSize ?? 0;
}

function* bulkChanges({ manager }: Facts, changes: Change[]): Generator<Problem> {
  if (!manager) return;
  for (const { path, from, to } of changes.flatMap(({ fields = [] }) => fields)) {
    if (path === "manager.targetSizePolicy.mode") {
      const message = `is ${to}, but the mode cannot change once a group exists; keep it, or make a group with another name`;
      yield { path: path.split("."), message };
    }
    if (path === "manager.targetSize" && isBulk(manager) && Number(from) > 0 && Number(to) > Number(from)) {
      yield {
        path: path.split("."),
        message: `is ${to}, but a BULK group grows only from 0, and this one has ${from}`,
      };
    }
  }
}
