import { nameOf, relativePath, sameResource } from "../../manifest/links.ts";
import { isBulk } from "../../manifest/rules/compute.ts";
import { isActive, type Rollout, type Strategy } from "../../model/rollout.ts";
import { isStateful, shapeOf, versionsOf } from "../group/traits.ts";
import { hasVersions, leavesTemplateToOthers } from "../group/versions.ts";
import type { Pass } from "../pass.ts";
import { failsHealthCheck } from "../vm.ts";
import { headsForStable } from "./history.ts";

export function chooseStrategy(pass: Pass, rollout: Rollout): Strategy {
  const { record, manager } = pass;
  const { spec } = record.intent;
  // Reverting the manifest may take its rollout block away too, and the canaries must still come back.
  const recalls = rollout.begun && !rollout.retreat && headsForStable(record, rollout);
  const stepped = spec.rollout !== undefined || recalls || (rollout.strategy ?? "direct") !== "direct";
  if (!stepped || !manager || isInPlace(pass, rollout)) return "direct";
  const { before, after, minReady } = spec.disruption ?? {};
  const standbyMode = spec.manager?.standbyPolicy?.mode ?? manager.standbyPolicy?.mode;
  const refusesTwoVersions = shapeOf(pass) !== "EVEN" || standbyMode === "SCALE_OUT_POOL" || isBulk(manager);
  const byName = isStateful(pass) || refusesTwoVersions || before || after || minReady || isMixed(pass, rollout);
  return byName ? "ordered" : "proportional";
}

/** Google's updater would move every VM beyond the canary to the stable template at step one, and then again. */
function isMixed({ record, vms }: Pass, rollout: Rollout): boolean {
  const { stable, revisions } = record;
  if (!stable || rollout.retreat) return false;
  // The VMs of a release that this one took over from are meant to go back.
  const superseded = rollout.begun ? revisions.filter(({ revision }) => revision > stable.revision) : [];
  const expected = [stable, ...superseded].map(({ template }) => template);
  return vms.some((vm) => vm.pool === "running" && !expected.some((one) => sameResource(one, vm.template)));
}

/** Someone else may have shipped the template already. Steps would take its VMs back to the old one first. */
function isInPlace({ record, manager, vms }: Pass, rollout: Rollout): boolean {
  if (rollout.begun) return false;
  if (headsForStable(record, rollout)) return true;
  const asleep = new Set(record.asleep);
  const members = vms.filter((vm) => vm.pool === "running" || asleep.has(vm.name));
  const runsIt = members.every(
    (vm) => sameResource(vm.template, rollout.template) && (vm.pool !== "running" || !failsHealthCheck(vm)),
  );
  // Until some VM is ready on it, nothing says that the template works.
  const isProven = members.some((vm) => vm.ready);
  return runsIt && isProven && hasVersions(manager, [{ instanceTemplate: rollout.template }]);
}

/** Takes what the group runs as the rollback target when there is none yet, and follows its version's name. */
export function adoptStable({ record, manager, now }: Pass): void {
  const { intent, rollout } = record;
  const versions = versionsOf(manager);
  const remainder = versions[0];
  const followsOthers =
    leavesTemplateToOthers(intent.spec) && !(isActive(rollout) && (rollout.begun || rollout.retreat));
  if (rollout && remainder && (!record.stable || followsOthers)) {
    const template = relativePath(remainder.instanceTemplate);
    const known = sameResource(template, rollout.template) ? rollout : undefined;
    if (!sameResource(template, record.stable?.template)) {
      record.stable = { revision: known?.revision ?? 0, template: known?.template ?? template };
      const adopted = { reason: "Adopted", message: `the group was running ${nameOf(template)}` };
      const others = record.revisions.filter(({ revision }) => revision !== 0);
      if (!known)
        record.revisions = [{ revision: 0, template, startedAt: now, outcome: "Adopted", ...adopted }, ...others];
    }
  }
  const { stable } = record;
  const version = versions.find(({ instanceTemplate }) => sameResource(instanceTemplate, stable?.template));
  if (stable && version) stable.versionName = version.name ?? "";
}
