import { groupId } from "../../manifest/group-id.ts";
import { nameOf, relativePath, resourcePath, sameResource } from "../../manifest/links.ts";
import type { Cause } from "../../model/cause.ts";
import type { Manager, TemplateFacts } from "../../model/compute.ts";
import { isWanted } from "../../model/intent.ts";
import { own } from "../../model/own.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { isActive } from "../../model/rollout-state.ts";
import { listOf, namesOf } from "../../model/wording.ts";
import type { Facts } from "../group/facts.ts";
import { wantsState } from "../group/traits.ts";
import { leavesTemplateToOthers, versionsOf } from "../group/versions.ts";

// Compute never gives a stateful disk a new image. A VM with a stateful boot disk would take the template, pass every
// check, and still run the old system.

/** The templates whose boot images are compared: those that the group has, and those that it is to get. */
export function templatesForBootDisks(record: ReadonlyRecord, manager: Manager): string[] {
  const isStateful = wantsState(record) || manager.status?.stateful?.hasStatefulConfig;
  const incoming = isStateful ? incomingTemplates(record, manager) : [];
  if (incoming.length === 0) return [];
  const known = [...incoming, ...(record.rollouts.stable ? [record.rollouts.stable.template] : [])];
  return [...known, ...liveTemplates(manager).filter((live) => !known.some((one) => sameResource(one, live)))];
}

export function bootDiskRefusal(facts: Facts): Cause | undefined {
  const { record, manager } = facts;
  if (!manager) return undefined;
  const current = record.rollouts.stable?.template ?? liveTemplates(manager)[0] ?? "";
  const before = bootDiskOf(facts, current);
  for (const template of incomingTemplates(record, manager)) {
    const after = bootDiskOf(facts, template);
    if (!before || !after?.image || sameResource(before.image, after.image)) continue;
    const kept = vmsKeeping(facts, after.deviceName ?? "", template);
    if (kept.length === 0) continue;
    const message =
      `template ${nameOf(template)} boots from ${nameOf(after.image)}, but boot disk ${after.deviceName} is stateful on ` +
      `${listOf(kept)}, and Compute never gives a stateful disk a new image; use a template with the image of ` +
      `${nameOf(current)}, or first stop preserving that disk in an apply that keeps ${nameOf(current)}`;
    return { reason: "StatefulBootDisk", message };
  }
  return undefined;
}

function liveTemplates(manager: Manager): string[] {
  return versionsOf(manager).map(({ instanceTemplate }) => relativePath(instanceTemplate));
}

/** Going back is never held up, and a template that was only to be patched in is past stopping once it is there. */
function incomingTemplates(record: ReadonlyRecord, manager: Manager): string[] {
  const { intent, rollouts } = record;
  const { current: rollout, stable, begun } = rollouts;
  const isNew = (template: string): boolean => !liveTemplates(manager).some((live) => sameResource(live, template));
  if (isActive(rollout)) {
    const isStepped = stable && (begun || intent.spec.rollout) && rollout.state !== "direct";
    const goesBack = rollout.state === "returning" || sameResource(rollout.template, stable?.template);
    return !goesBack && (isStepped || isNew(rollout.template)) ? [rollout.template] : [];
  }
  if (stable || leavesTemplateToOthers(intent.spec)) return [];
  return versionsOf(intent.spec.manager)
    .map(({ instanceTemplate }) => resourcePath("instanceTemplates", instanceTemplate, groupId(record.group)))
    .filter(isNew);
}

function bootDiskOf({ templates }: Facts, template: string): TemplateFacts["disks"][number] | undefined {
  const found = Object.entries(templates).find(([path]) => sameResource(path, template))?.[1];
  return found?.disks.find(({ boot }) => boot);
}

/** The VMs, not yet on the template, on which the device is preserved or is about to be. */
function vmsKeeping({ record, manager, vms }: Facts, device: string, template: string): string[] {
  const policies = [manager, record.intent.spec.manager].map((one) => one?.statefulPolicy?.preservedState);
  const keeping = vms.filter((vm) => {
    const intent = own(record.intent.instances, vm.name);
    const states = [
      ...policies,
      vm.config?.preservedState,
      intent && isWanted(intent) ? intent.spec.preservedState : undefined,
    ];
    const isBehind = vm.pool !== "leaving" && !sameResource(vm.template, template);
    return isBehind && states.some((state) => own<unknown>(state?.disks, device));
  });
  return namesOf(keeping);
}
