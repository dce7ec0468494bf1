import { managerPath } from "../../manifest/group-id.ts";
import { fullUrl, nameOf } from "../../manifest/links.ts";
import type { AutoscalerSpec } from "../../manifest/types.ts";
import type { Autoscaler } from "../../model/compute.ts";
import { own } from "../../model/own.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { FieldChange } from "../../model/status.ts";
import { listOf } from "../../model/wording.ts";
import { differences } from "../fields/compare.ts";
import { autoscalerFields, SCALING_POLICY, WHOLE_AUTOSCALER } from "../fields/named.ts";
import { type Fields, isWithin, mergePatch, withChanges } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { combine, type Found, obstacle, type Proposal } from "../group/findings.ts";
import { isPaused, repairsDrift } from "../group/permissions.ts";
import { attachedAutoscaler, hasStatefulPolicy } from "../group/traits.ts";
import { compareOwnedFields } from "./owned-fields.ts";

/** `overlay` is what a schedule or an override needs for now. */
export function proposeAutoscaler(facts: Facts, overlay: Fields, serves?: Proposal["serves"]): Found {
  const { intent, live } = facts.record;
  const attached = attachedAutoscaler(facts);
  if (attached && !intent.retired.includes(WHOLE_AUTOSCALER)) return update(facts, attached, overlay, serves);
  if (attached) {
    // While a pause holds its deletion back, an override still has to work through it.
    const unretired = { ...facts, record: { ...facts.record, intent: { ...intent, retired: [] } } };
    const isNeeded = serves && isPaused(facts.record);
    return combine(deleteAutoscaler(attached), isNeeded ? update(unretired, attached, overlay, serves) : undefined);
  }
  const cleared = intent.retired.filter((path) => isWithin(path, WHOLE_AUTOSCALER));
  const gone: Found = { memory: [{ cleared, live: { autoscaler: { ...live.autoscaler, borrowed: {} } } }] };
  return combine(gone, intent.spec.autoscaler && create(facts, intent.spec.autoscaler, overlay));
}

export function deleteAutoscaler({ name }: Autoscaler): Found {
  const summary = `delete autoscaler ${name}`;
  return {
    changes: [{ resource: "autoscaler", action: "delete", summary }],
    proposals: [{ kind: "autoscaler", summary, call: { method: "deleteAutoscaler", name } }],
  };
}

function create(facts: Facts, spec: DeepReadonly<AutoscalerSpec>, overlay: Fields): Found {
  const { record, group, manager, autoscaler: namesake } = facts;
  const name = spec.name ?? group.name;
  if (namesake) {
    const message = `autoscaler ${name} already scales ${nameOf(namesake.target)}; set spec.autoscaler.name to another`;
    return obstacle("refusal", "AutoscalerNameTaken", message);
  }
  if (!record.intent.spec.manager && (hasStatefulPolicy(manager) || facts.vms.some((vm) => vm.config))) {
    const message = "the group is stateful, so it cannot be autoscaled; remove spec.autoscaler";
    return obstacle("refusal", "StatefulGroup", message);
  }
  const drift = record.live.autoscaler.exists ? [{ path: WHOLE_AUTOSCALER, to: name }] : [];
  if (drift.length > 0 && !repairsDrift(record)) return { drift };

  // The server would choose a minimum of its own.
  const minimum = Math.min(1, spec.autoscalingPolicy.maxNumReplicas);
  const named = new Map([[`${SCALING_POLICY}.minNumReplicas`, minimum], ...autoscalerFields(record.intent.spec)]);
  const borrowed = Object.fromEntries([...overlay.keys()].map((path) => [path, named.get(path) ?? "ON"]));
  const fields = [...named, ...overlay].map(([path, to]) => ({ path, to }));
  const body = withChanges({ name, target: fullUrl(managerPath(group)) }, fields);
  const summary = `create autoscaler ${name}`;
  return {
    drift,
    changes: [{ resource: "autoscaler", action: "create", summary, fields: differences(named, {}, 1) }],
    proposals: manager ? [{ kind: "autoscaler", summary, call: { method: "insertAutoscaler", name, body } }] : [],
    memory: [{ live: { autoscaler: { ...record.live.autoscaler, borrowed } } }],
  };
}

function update(facts: Facts, autoscaler: Autoscaler, overlay: Fields, serves: Proposal["serves"]): Found {
  const { record } = facts;
  const { changes, drift, ownership, cleared } = compareOwnedFields(facts, "autoscaler", namedFields(facts), overlay);
  const exists = record.intent.spec.autoscaler !== undefined || record.live.autoscaler.exists;
  const says = (autoscaler.statusDetails ?? []).map(({ message }) => `the autoscaler says: ${message}`);
  const found: Found = {
    drift,
    warnings: [...foreignScheduleWarnings(facts, autoscaler), ...says],
    memory: [{ cleared, live: { autoscaler: { ...ownership, exists } } }],
  };
  if (changes.length === 0) return found;

  const summaryOf = (fields: FieldChange[]): string =>
    `change the autoscaler's ${listOf(fields.map(({ path }) => path.replace(`${SCALING_POLICY}.`, "")))}`;
  const patch = (fields: FieldChange[]): Proposal => {
    const call = { method: "patchAutoscaler", name: autoscaler.name, body: mergePatch(autoscaler, fields) } as const;
    return { kind: "autoscaler", summary: summaryOf(fields), call, serves };
  };
  // An override's own settings can also go alone, should the rest be held or refused.
  const borrowed = serves ? changes.filter(({ path }) => path in ownership.borrowed) : [];
  return {
    ...found,
    changes: [{ resource: "autoscaler", action: "update", summary: summaryOf(changes), fields: changes }],
    proposals:
      borrowed.length > 0 && borrowed.length < changes.length ? [patch(changes), patch(borrowed)] : [patch(changes)],
  };
}

function namedFields({ record: { intent } }: Facts): Fields {
  const named = autoscalerFields(intent.spec);
  if (!intent.spec.autoscaler) return named;
  const { loadBalancingUtilization, customMetricUtilizations, scalingSchedules } =
    intent.spec.autoscaler.autoscalingPolicy;
  const hasOtherSignal = loadBalancingUtilization || customMetricUtilizations?.length || scalingSchedules;
  // With no other signal, the server would only put the default CPU target back.
  const cpu = `${SCALING_POLICY}.cpuUtilization`;
  return !hasOtherSignal && intent.retired.includes(cpu) ? named.set(cpu, {}) : named;
}

function foreignScheduleWarnings({ record: { intent } }: Facts, autoscaler: Autoscaler): string[] {
  const policy = intent.spec.autoscaler?.autoscalingPolicy;
  if (!policy) return [];
  const isRetired = (name: string): boolean => intent.retired.includes(`${SCALING_POLICY}.scalingSchedules.${name}`);
  return Object.keys(autoscaler.autoscalingPolicy.scalingSchedules ?? {})
    .filter((name) => !isRetired(name) && !own(policy.scalingSchedules, name))
    .sort()
    .map((name) => `native schedule ${name} is not in the manifest, and is left as it is`);
}
