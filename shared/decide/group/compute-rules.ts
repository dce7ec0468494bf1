import { formatProblem, under } from "../../manifest/problems.ts";
import { computeFindings, isBulk } from "../../manifest/rules/compute.ts";
import type { Problem, Spec } from "../../manifest/types.ts";
import type { Cause } from "../../model/rollout.ts";
import { withChanges } from "../fields/paths.ts";
import type { Pass } from "../pass.ts";
import { attachedAutoscaler } from "./autoscaler.ts";

/** The rules of Compute's that a pass's changes would break. What the group already holds is no fault. */
export function brokenComputeRules(pass: Pass): Cause[] {
  const held = new Set(computeFindings(liveSpec(pass), pass.group).map(({ message }) => message));
  const broken = computeFindings(comingSpec(pass), pass.group).filter(({ message }) => !held.has(message));
  const problems = under(["spec"], [...broken, ...bulkChanges(pass)]);
  return problems.map((problem) => ({ reason: "ComputeRule", message: formatProblem(problem) }));
}

function liveSpec(pass: Pass): Spec {
  const instances = Object.fromEntries(pass.vms.map(({ name, config }) => [name, config ?? {}]));
  return { manager: pass.manager, autoscaler: attachedAutoscaler(pass), instances };
}

function comingSpec(pass: Pass): Spec {
  const { record, changes } = pass;
  const { autoscaler, schedules } = record.intent.spec;
  const fields = changes.flatMap(({ resource, fields = [] }) => (resource === "manager" ? fields : []));
  const unscaled = changes.some(({ resource, action }) => resource === "autoscaler" && action === "delete");
  const named = Object.entries(record.instances).filter(([, { removal }]) => !removal);
  return {
    manager: withChanges(pass.manager ?? {}, fields),
    autoscaler: unscaled ? undefined : (autoscaler ?? attachedAutoscaler(pass)),
    instances: Object.fromEntries(named.map(([name, { spec }]) => [name, spec])),
    schedules,
  };
}

function* bulkChanges({ manager, changes }: Pass): Generator<Problem> {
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
