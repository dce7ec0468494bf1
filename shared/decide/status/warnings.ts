import { nameOf, resourcePath, sameResource } from "../../manifest/links.ts";
import { hasBegun, isActive, rollbackOf } from "../../model/rollout-state.ts";
import { listOf } from "../../model/wording.ts";
import { copyAt, originOf } from "../group/copies.ts";
import type { Facts } from "../group/facts.ts";
import { attachedAutoscaler, isStateful, updatePolicyOf } from "../group/traits.ts";
import { leavesTemplateToOthers } from "../group/versions.ts";
import { nextRolloutCannotSurge, rolloutCaveats } from "../rollout/caveats.ts";
import { unreleasedManifest } from "../templates/layers.ts";

/** Things that are as asked, but may not be as expected. */
export function standingWarnings(facts: Facts): string[] {
  const { intent, rollouts } = facts.record;
  const { spec } = intent;
  const warnings = [
    templateWarning(facts) ?? unreleasedManifest(facts.record) ?? [],
    otherTemplatesWarning(facts) ?? [],
    rolloutCaveats(facts),
    nextRolloutCannotSurge(facts) ?? [],
  ].flat();
  if (spec.autoscaler || attachedAutoscaler(facts)) {
    if (spec.disruption?.before) warnings.push("Google's autoscaler deletes VMs without calling disruption hooks");
    if (spec.disruption?.leader) warnings.push("Google's autoscaler deletes VMs without asking which one leads");
  }
  const usesUpdater = !spec.rollout && !hasBegun(rollouts) && updatePolicyOf(facts).type === "PROACTIVE";
  if ((spec.disruption || isStateful(facts)) && usesUpdater) {
    warnings.push("updatePolicy.type is PROACTIVE, so Google's updater can restart VMs outside spec.disruption");
  }
  return warnings;
}

function templateWarning({ record, group }: Facts): string | undefined {
  const { intent, rollouts } = record;
  const { current, stable } = rollouts;
  const named = intent.spec.manager?.instanceTemplate;
  if (!named || !current || leavesTemplateToOthers(intent.spec)) return undefined;
  const wanted = resourcePath("instanceTemplates", named, group);
  const rollback = rollbackOf(current);
  const target = (rollback && stable?.template) || current.template;
  // Values that are released over the manifest's template are how CI works.
  const origin = copyAt(record, target)?.origin;
  if (sameResource(wanted, target) || sameResource(wanted, origin)) return undefined;
  // The manifest may itself name a copy, as `drover import` writes it.
  if (sameResource(originOf(record, wanted), origin) && !sameResource(wanted, current.template)) return undefined;
  const why = sameResource(wanted, current.template)
    ? `that was rolled back (${rollback?.reason}), and stays so until rollout retry or a new template`
    : "a rollout command set that, and apply leaves it until the manifest's template changes";
  return `the manifest names ${nameOf(wanted)}, but the group keeps to ${nameOf(target)}: ${why}`;
}

/** Putting the group's template back restarts nothing, so a VM that took someone else's keeps it. */
function otherTemplatesWarning({ record: { intent, rollouts }, vms }: Facts): string | undefined {
  const { current, stable } = rollouts;
  if (!intent.spec.rollout || !stable || isActive(current) || intent.restart) return undefined;
  const others = vms
    .filter((vm) => vm.pool === "running" && !sameResource(vm.template, stable.template))
    .map((vm) => `${vm.name} runs ${nameOf(vm.template)}`);
  if (others.length === 0) return undefined;
  return `${listOf(others, 3)}, not ${nameOf(stable.template)}; the next rollout or rollout restart puts that right`;
}
