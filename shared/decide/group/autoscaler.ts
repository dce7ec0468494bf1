import { managerPath } from "../../manifest/group-id.ts";
import { fullUrl, nameOf, sameResource } from "../../manifest/links.ts";
import type { AutoscalerSpec } from "../../manifest/types.ts";
import type { Autoscaler } from "../../model/compute.ts";
import { own } from "../../model/own.ts";
import { differences } from "../fields/compare.ts";
import { confirm, shouldClose } from "../fields/drift.ts";
import { autoscalerFields } from "../fields/named.ts";
import { ownedChanges } from "../fields/owned.ts";
import { type Fields, isWithin, mergePatch, withChanges } from "../fields/paths.ts";
import { isPaused, type Pass } from "../pass.ts";
import { listOf } from "../wording.ts";
import { hasStatefulPolicy } from "./traits.ts";

export const POLICY = "autoscaler.autoscalingPolicy";
/** Stands in `retired` for the whole resource. */
export const WHOLE_AUTOSCALER = "autoscaler";
const CONFIRMED_AS = "autoscaled";

export function attachedAutoscaler({ autoscaler, group }: Pick<Pass, "autoscaler" | "group">): Autoscaler | undefined {
  return sameResource(autoscaler?.target, managerPath(group)) ? autoscaler : undefined;
}

export function decideAutoscaler(pass: Pass, overlay: Fields, despitePause: boolean): void {
  const { record } = pass;
  const { spec, retired } = record.intent;
  const attached = attachedAutoscaler(pass);
  if (!attached) {
    record.intent.retired = retired.filter((path) => !isWithin(path, WHOLE_AUTOSCALER));
    for (const path of Object.keys(record.borrowed)) if (isWithin(path, POLICY)) delete record.borrowed[path];
    if (spec.autoscaler) create(pass, spec.autoscaler, overlay);
  } else if (retired.includes(WHOLE_AUTOSCALER)) {
    deleteAutoscaler(pass, attached);
  } else {
    update(pass, attached, overlay, despitePause);
  }
}

export function deleteAutoscaler(pass: Pass, { name }: Autoscaler): void {
  const summary = `delete autoscaler ${name}`;
  pass.changes.push({ resource: "autoscaler", action: "delete", summary });
  pass.proposals.push({ kind: "autoscaler", summary, call: { method: "deleteAutoscaler", name } });
}

function create(pass: Pass, spec: AutoscalerSpec, overlay: Fields): void {
  const { record, group, autoscaler: namesake } = pass;
  const name = spec.name ?? group.name;
  const refuse = (reason: string, message: string): void => {
    pass.obstacles.push({ kind: "refusal", reason, message });
  };
  if (namesake) {
    const owner = nameOf(namesake.target);
    refuse("AutoscalerNameTaken", `autoscaler ${name} already scales ${owner}; set spec.autoscaler.name to another`);
    return;
  }
  if (!record.intent.spec.manager && (hasStatefulPolicy(pass.manager) || pass.vms.some((vm) => vm.config))) {
    refuse("StatefulGroup", "the group is stateful, so it cannot be autoscaled; remove spec.autoscaler");
    return;
  }
  if (pass.manager && !shouldClose(pass, { path: WHOLE_AUTOSCALER, to: name }, true, CONFIRMED_AS)) return;

  // The server would choose a minimum of its own.
  const minimum = Math.min(1, spec.autoscalingPolicy.maxNumReplicas);
  const named = new Map([[`${POLICY}.minNumReplicas`, minimum], ...autoscalerFields(record.intent.spec)]);
  for (const path of overlay.keys()) record.borrowed[path] = named.get(path) ?? "ON";
  const fields = [...named, ...overlay].map(([path, to]) => ({ path, to }));
  const body = withChanges({ name, target: fullUrl(managerPath(group)) }, fields);
  const summary = `create autoscaler ${name}`;
  pass.changes.push({ resource: "autoscaler", action: "create", summary, fields: differences(named, {}, 1) });
  if (pass.manager) {
    pass.proposals.push({ kind: "autoscaler", summary, call: { method: "insertAutoscaler", name, body } });
  }
}

function update(pass: Pass, autoscaler: Autoscaler, overlay: Fields, despitePause: boolean): void {
  const { spec } = pass.record.intent;
  const named = autoscalerFields(spec);
  if (spec.autoscaler) {
    confirm(pass, CONFIRMED_AS, true);
    const { loadBalancingUtilization, customMetricUtilizations, scalingSchedules } = spec.autoscaler.autoscalingPolicy;
    const signalled = loadBalancingUtilization || customMetricUtilizations?.length || scalingSchedules;
    // With no other signal, the server would only put the default CPU target back.
    const cpu = `${POLICY}.cpuUtilization`;
    if (!signalled && pass.record.intent.retired.includes(cpu)) named.set(cpu, {});
    warnOfForeignSchedules(pass, autoscaler, spec.autoscaler);
  }
  for (const { message } of autoscaler.statusDetails ?? []) pass.warnings.push(`the autoscaler says: ${message}`);

  const fields = ownedChanges(pass, "autoscaler", named, overlay);
  if (fields.length === 0) return;
  const summary = `change the autoscaler's ${listOf(fields.map(({ path }) => path.replace(`${POLICY}.`, "")))}`;
  pass.changes.push({ resource: "autoscaler", action: "update", summary, fields });
  const forOverride = fields.filter(({ path }) => path in pass.record.borrowed);
  const sent = despitePause && isPaused(pass.record) ? forOverride : fields;
  if (sent.length === 0) return;
  const call = { method: "patchAutoscaler", name: autoscaler.name, body: mergePatch(autoscaler, sent) } as const;
  pass.proposals.push({ kind: "autoscaler", summary, call, despitePause });
}

function warnOfForeignSchedules(pass: Pass, autoscaler: Autoscaler, spec: AutoscalerSpec): void {
  for (const name of Object.keys(autoscaler.autoscalingPolicy.scalingSchedules ?? {}).sort()) {
    const retired = pass.record.intent.retired.includes(`${POLICY}.scalingSchedules.${name}`);
    if (retired || own(spec.autoscalingPolicy.scalingSchedules, name)) continue;
    pass.warnings.push(`native schedule ${name} is not in the manifest, and is left as it is`);
  }
}
