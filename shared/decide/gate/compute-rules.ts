import { formatProblem, under } from "../../manifest/problems.ts";
import { wholeGroupFindings } from "../../manifest/rules/all.ts";
import { isBulk } from "../../manifest/rules/compute.ts";
import { serverDefault } from "../../manifest/server-defaults.ts";
import type { ManagerSpec, Problem, Spec } from "../../manifest/types.ts";
import type { Cause } from "../../model/cause.ts";
import { isWanted } from "../../model/intent.ts";
import { own } from "../../model/own.ts";
import type { Change } from "../../model/plan.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { listOf, namesOf } from "../../model/wording.ts";
import { differences } from "../fields/compare.ts";
import { isInitOnly, UPDATE_POLICY, WHOLE_AUTOSCALER } from "../fields/named.ts";
import { valueAt, withChanges } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { mayUpdate } from "../group/permissions.ts";
import { attachedAutoscaler, zoneCountOf } from "../group/traits.ts";
import { manifestVersions, steadyVersions, versionsOf } from "../group/versions.ts";
import { wantedManagerFields } from "../resources/implied.ts";
import { compareOwnedFields } from "../resources/owned-fields.ts";
import { asSent } from "../resources/versions.ts";

const POLICY_DEFAULTS = ["minimalAction", "replacementMethod", "maxSurge", "maxUnavailable"];

/** The rules of Compute's that a pass's changes would break. What the group already holds is no fault. */
export function brokenComputeRules(facts: Facts, changes: Change[]): Problem[] {
  if (!mayUpdate(facts.record)) return [];
  const held = facts.manager ? wholeGroupFindings(liveSpec(facts), facts.group) : [];
  const broken = notAmong(wholeGroupFindings(comingSpec(facts), facts.group), held);
  return under(["spec"], [...broken.map((one) => withItsSource(facts, one)), ...bulkChanges(facts, changes)]);
}

function withItsSource({ record, manager }: Facts, { path, message }: Problem): Problem {
  const isUnnamed = path[0] === "manager" && valueAt(record.intent.spec.manager, path.join(".")) === undefined;
  const source = manager ? "as the group has it" : "by default";
  return { path, message: isUnnamed ? message.replace(/^is [^,]+/, `$& ${source}`) : message };
}

/** A breach is known by its message, since its place in a list can move. */
export function notAmong<Breach extends Problem>(breaches: Breach[], known: Problem[]): Breach[] {
  return breaches.filter(({ message }) => !known.some((one) => one.message === message));
}

export function refusalFor(breach: Problem): Cause {
  return { reason: "ComputeRule", message: formatProblem(breach) };
}

function liveSpec(facts: Facts): Spec {
  const instances = Object.fromEntries(facts.vms.flatMap(({ name, config }) => (config ? [[name, config]] : [])));
  return { manager: asSpec(facts, facts.manager), autoscaler: attachedAutoscaler(facts), instances };
}

/** The group once all is done, and no rollout or window has borrowed anything. */
function comingSpec(facts: Facts): Spec {
  const { record } = facts;
  const { autoscaler, schedules } = record.intent.spec as Spec;
  const unscaled = record.intent.retired.includes(WHOLE_AUTOSCALER);
  const named = Object.entries(record.intent.instances).filter(([, instance]) => isWanted(instance));
  // Any config that stays makes the group stateful, whoever wrote it.
  const others = facts.vms.filter(
    ({ name, config }) => config && own(record.intent.instances, name)?.state !== "removing",
  );
  const fields = wantedManagerFields(facts);
  const changes = facts.manager
    ? compareOwnedFields(facts, "manager", fields, new Map()).changes
    : differences(fields, {}, zoneCountOf(facts));
  const versions = steadyVersions(facts) ?? facts.manager?.versions ?? manifestVersions(facts);
  const manager = asSpec(facts, { ...withChanges(facts.manager ?? {}, changes), versions });
  return {
    manager: { ...manager, targetSize: usualSize(record, facts.manager) },
    autoscaler: unscaled ? undefined : (autoscaler ?? attachedAutoscaler(facts)),
    instances: Object.fromEntries([
      ...others.map(({ name }) => [name, {}]),
      ...named.map(([name, { spec }]) => [name, spec]),
    ]),
    schedules,
  };
}

/** As a manifest would name it, with the defaults that rules between fields depend on. */
function asSpec(facts: Facts, manager: ManagerSpec = {}): ManagerSpec {
  const defaults = POLICY_DEFAULTS.map((field) => [
    field,
    serverDefault(`${UPDATE_POLICY}.${field}`, zoneCountOf(facts)),
  ]);
  const updatePolicy = { ...Object.fromEntries(defaults), ...manager.updatePolicy };
  return { ...manager, instanceTemplate: undefined, versions: versionsOf(manager).map(asSent), updatePolicy };
}

/** The size outside any window or override. */
export function usualSize({ intent, live }: ReadonlyRecord, manager: ManagerSpec | undefined): number {
  const named = manager && isInitOnly(intent.spec, "manager.targetSize") ? undefined : intent.spec.manager?.targetSize;
  return named ?? live.size.borrowed ?? manager?.targetSize ?? 0;
}

function* bulkChanges({ manager, record }: Facts, changes: Change[]): Generator<Problem> {
  const joining = changes.find(({ resource, action }) => resource === "instances" && action === "create")?.vms ?? [];
  const growsTwice = !!manager?.targetSize || usualSize(record, manager) > joining.length;
  if (joining.length > 0 && growsTwice && isBulk(manager ?? (record.intent.spec as Spec).manager)) {
    const message = `adds ${listOf(namesOf(joining))}, but a BULK group grows only from 0, so all its VMs are made at once`;
    yield { path: ["instances"], message };
  }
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
