import { sameResource } from "../../manifest/links.ts";
import { isActive } from "../../model/rollout.ts";
import { versionsOf } from "../group/traits.ts";
import { hasVersions, steadyVersions } from "../group/versions.ts";
import type { Pass } from "../pass.ts";
import type { Vm } from "../vm.ts";

/** Any update of this VM would also move it to the group's template. */
export function hasPendingTemplate(pass: Pass, vm: Vm): boolean {
  const versions = steadyVersions(pass) ?? versionsOf(pass.manager);
  return !versions.some((version) => sameResource(version.instanceTemplate, vm.template));
}

/** Whether a new or updated VM would get the template that is meant for it. */
export function templateIsInPlace(pass: Pass): boolean {
  const versions = steadyVersions(pass);
  return !versions || hasVersions(pass.manager, versions);
}

/** Updating a VM applies whatever template the group has, so it waits while a rollout is moving that. */
export function blocksVmChanges(pass: Pass, vms: Vm[]): boolean {
  const { rollout } = pass.record;
  const rolling = isActive(rollout) && rollout.begun === true && rollout.phase !== "Failed";
  if (!rolling && templateIsInPlace(pass)) return false;
  for (const vm of vms) pass.waitingFor.set(vm.name, rolling ? "the rollout to end" : "the group's template");
  return true;
}
