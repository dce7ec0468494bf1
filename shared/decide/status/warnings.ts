import { nameOf, resourcePath, sameResource } from "../../manifest/links.ts";
import { isActive } from "../../model/rollout.ts";
import { attachedAutoscaler } from "../group/autoscaler.ts";
import { isStateful, updatePolicyOf } from "../group/traits.ts";
import { leavesTemplateToOthers } from "../group/versions.ts";
import type { Pass } from "../pass.ts";
import { listOf } from "../wording.ts";

/** Things that are as asked, but may not be as expected. */
export function standingWarnings(pass: Pass): string[] {
  const { record } = pass;
  const { spec } = record.intent;
  const warnings = [templateWarning(pass) ?? [], stragglerWarning(pass) ?? []].flat();
  if (spec.disruption?.before && (spec.autoscaler || attachedAutoscaler(pass))) {
    warnings.push("Google's autoscaler deletes VMs without calling disruption hooks");
  }
  const rolling = isActive(record.rollout) && record.rollout.begun;
  if ((spec.disruption || isStateful(pass)) && !rolling && updatePolicyOf(pass).type === "PROACTIVE") {
    warnings.push("updatePolicy.type is PROACTIVE, so Google's updater can restart VMs outside spec.disruption");
  }
  return warnings;
}

function templateWarning({ record, group }: Pass): string | undefined {
  const { intent, rollout, stable } = record;
  const named = intent.spec.manager?.instanceTemplate;
  if (!named || !rollout || leavesTemplateToOthers(intent.spec)) return undefined;
  const wanted = resourcePath("instanceTemplates", named, group);
  const target = (rollout.retreat && stable?.template) || rollout.template;
  if (sameResource(wanted, target)) return undefined;
  const why = sameResource(wanted, rollout.template)
    ? `that was rolled back (${rollout.retreat?.reason}), and stays so until rollout retry or a new template`
    : "a rollout command set that, and apply leaves it until the manifest's template changes";
  return `the manifest names ${nameOf(wanted)}, but the group keeps to ${nameOf(target)}: ${why}`;
}

/** Putting the group's template back restarts nothing, so a VM that took someone else's keeps it. */
function stragglerWarning(pass: Pass): string | undefined {
  const { intent, rollout, stable, restart } = pass.record;
  if (!intent.spec.rollout || !stable || isActive(rollout) || restart) return undefined;
  const stragglers = pass.vms
    .filter((vm) => vm.pool === "running" && !sameResource(vm.template, stable.template))
    .map((vm) => `${vm.name} runs ${nameOf(vm.template)}`);
  if (stragglers.length === 0) return undefined;
  return `${listOf(stragglers, 3)}, not ${nameOf(stable.template)}; the next rollout or rollout restart puts that right`;
}
