import { groupId } from "../manifest/group-id.ts";
import { nameOf, relativePath, resourcePath, sameResource } from "../manifest/links.ts";
import type { Manager, TemplateFacts } from "../model/compute.ts";
import { own } from "../model/own.ts";
import type { GroupRecord } from "../model/record.ts";
import { type Cause, isActive } from "../model/rollout.ts";
import { versionsOf, wantsState } from "./group/traits.ts";
import { leavesTemplateToOthers } from "./group/versions.ts";
import type { Pass } from "./pass.ts";
import { headsForStable } from "./rollout/history.ts";
import { listOf, namesOf } from "./wording.ts";

// Compute never gives a stateful disk a new image. A VM with a stateful boot disk would take the template, pass every
// check, and still run the old system.

/** The templates whose boot images are compared: those that the group has, and those that it is to get. */
export function templatesForBootDisks(record: GroupRecord, manager: Manager): string[] {
  const isStateful = wantsState(record) || manager.status?.stateful?.hasStatefulConfig;
  const incoming = isStateful ? incomingTemplates(record, manager) : [];
  if (incoming.length === 0) return [];
  const known = [...incoming, ...(record.stable ? [record.stable.template] : [])];
  return [...known, ...liveTemplates(manager).filter((live) => !known.some((one) => sameResource(one, live)))];
}

export function bootDiskRefusal(pass: Pass): Cause | undefined {
  const { record, manager } = pass;
  if (!manager) return undefined;
  const current = record.stable?.template ?? liveTemplates(manager)[0] ?? "";
  const before = bootDiskOf(pass, current);
  for (const template of incomingTemplates(record, manager)) {
    const after = bootDiskOf(pass, template);
    if (!before || !after?.image || sameResource(before.image, after.image)) continue;
    const kept = vmsKeeping(pass, after.deviceName ?? "", template);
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
function incomingTemplates(record: GroupRecord, manager: Manager): string[] {
  const { rollout, stable, intent } = record;
  const isNew = (template: string): boolean => !liveTemplates(manager).some((live) => sameResource(live, template));
  if (isActive(rollout)) {
    const isStepped = stable && (rollout.begun || intent.spec.rollout) && rollout.strategy !== "direct";
    return !headsForStable(record, rollout) && (isStepped || isNew(rollout.template)) ? [rollout.template] : [];
  }
  if (stable || leavesTemplateToOthers(intent.spec)) return [];
  return versionsOf(intent.spec.manager)
    .map(({ instanceTemplate }) => resourcePath("instanceTemplates", instanceTemplate, groupId(record.group)))
    .filter(isNew);
}

function bootDiskOf({ templates }: Pass, template: string): TemplateFacts["disks"][number] | undefined {
  const facts = Object.entries(templates).find(([path]) => sameResource(path, template))?.[1];
  return facts?.disks.find(({ boot }) => boot);
}

/** The VMs, not yet on the template, on which the device is preserved or is about to be. */
function vmsKeeping({ record, manager, vms }: Pass, device: string, template: string): string[] {
  const policies = [manager, record.intent.spec.manager].map((one) => one?.statefulPolicy?.preservedState);
  const keeping = vms.filter((vm) => {
    const intent = own(record.instances, vm.name);
    const states = [...policies, vm.config?.preservedState, intent?.removal ? undefined : intent?.spec.preservedState];
    const isBehind = vm.pool !== "leaving" && !sameResource(vm.template, template);
    return isBehind && states.some((state) => own<unknown>(state?.disks, device));
  });
  return namesOf(keeping);
}
