import { groupId } from "../../manifest/group-id.ts";
import { nameOf, relativePath, resourcePath, sameResource } from "../../manifest/links.ts";
import type { Cause } from "../../model/cause.ts";
import type { Manager, TemplateFacts } from "../../model/compute.ts";
import { isWanted } from "../../model/intent.ts";
import { own } from "../../model/own.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { isActive, rollbackOf, strategyOf } from "../../model/rollout-state.ts";
import { listOf, namesOf } from "../../model/wording.ts";
import type { Facts } from "../group/facts.ts";
import { type Snapshot, templateAt } from "../group/observed.ts";
import { wantsState } from "../group/traits.ts";
import { leavesTemplateToOthers, versionsOf } from "../group/versions.ts";
import type { Vm } from "../group/vm.ts";

// Compute never gives a stateful disk a new image. A VM with a stateful boot disk would take the template, pass every
// check, and still run the old system.

/** A VM that would take a template with a new disk on its boot device, were the old disk not preserved. */
interface KeptDisk {
  vm: Vm;
  template: string;
  device: string;
  /** What the template boots from. */
  image: string;
  /** The disk's path. Absent while it is only about to be preserved. */
  disk?: string;
}

/** The templates that a stateful group is to get. */
export function templatesForBootDisks(record: ReadonlyRecord, manager: Manager): string[] {
  const isStateful = wantsState(record) || manager.status?.stateful?.hasStatefulConfig;
  return isStateful ? incomingTemplates(record, manager) : [];
}

export function vmsKeepingBootDisks(record: ReadonlyRecord, snapshot: Snapshot): Vm[] {
  return keptDisks(record, snapshot).map(({ vm }) => vm);
}

export function bootDisksToRead(record: ReadonlyRecord, snapshot: Snapshot): string[] {
  return keptDisks(record, snapshot).flatMap(({ disk }) => disk ?? []);
}

export function bootDiskRefusal(facts: Facts): Cause | undefined {
  const stuck = keptDisks(facts.record, facts).flatMap((kept) => {
    const old = imageOn(facts, kept);
    return old === undefined || isSameImage(old, kept.image) ? [] : [{ ...kept, old }];
  });
  const [first] = stuck;
  if (!first) return undefined;
  const { template, image, device, old } = first;
  const vms = stuck.filter((one) => one.template === template && one.old === old).map(({ vm }) => vm);
  const message =
    `template ${nameOf(template)} boots from ${nameOf(image)}, but boot disk ${device} is stateful on ` +
    `${listOf(namesOf(vms))}, and Compute never gives a stateful disk a new image; use a template that boots from ` +
    `${nameOf(old)}, or first stop preserving that disk in an apply that keeps the template`;
  return { reason: "StatefulBootDisk", message };
}

/** A disk cannot be compared with a family, nor a restored one with an image. Then the VM's template speaks for it. */
function imageOn(snapshot: Snapshot, { vm, disk, image }: KeptDisk): string | undefined {
  const madeFrom = disk && own(snapshot.bootImages, disk);
  const isImage = (link: string): boolean => /(^|\/)images\/[^/]+$/.test(link);
  if (madeFrom && (isSameImage(madeFrom, image) || (isImage(madeFrom) && isImage(image)))) return madeFrom;
  return bootDiskOf(snapshot, vm.template)?.image;
}

/** A template may leave out its own project. */
function isSameImage(old: string, image: string): boolean {
  return sameResource(old, image) || old.endsWith(`/${image}`);
}

function liveTemplates(manager: Manager): string[] {
  return versionsOf(manager).map(({ instanceTemplate }) => relativePath(instanceTemplate));
}

/**
 * Leaving an unfinished release is never held up, and a template that was only to be patched in is past stopping once
 * it is there.
 */
function incomingTemplates(record: ReadonlyRecord, manager: Manager): string[] {
  const { intent, rollouts } = record;
  const { current: rollout, stable, begun } = rollouts;
  const isNew = (template: string): boolean => !liveTemplates(manager).some((live) => sameResource(live, template));
  if (isActive(rollout) && stable && rollbackOf(rollout)?.kind === "undo") {
    return (intent.spec.rollout && strategyOf(rollout) !== "direct") || isNew(stable.template) ? [stable.template] : [];
  }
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

function bootDiskOf(snapshot: Snapshot, template: string): TemplateFacts["disks"][number] | undefined {
  return templateAt(snapshot, template)?.disks.find(({ boot }) => boot);
}

function keptDisks(record: ReadonlyRecord, snapshot: Snapshot): KeptDisk[] {
  const { manager, vms } = snapshot;
  if (!manager) return [];
  return incomingTemplates(record, manager).flatMap((template) => {
    const { deviceName: device = "", image } = bootDiskOf(snapshot, template) ?? {};
    if (!image) return [];
    const behind = vms.filter((vm) => vm.pool !== "leaving" && !sameResource(vm.template, template));
    return behind
      .filter((vm) => keepsDisk(record, manager, vm, device))
      .map((vm) => {
        const source = (own(vm.appliedState?.disks, device) ?? own(vm.policyState?.disks, device))?.source;
        return { vm, template, device, image, disk: source && relativePath(source) };
      });
  });
}

/** The device is preserved on the VM, or is about to be. */
function keepsDisk({ intent }: ReadonlyRecord, manager: Manager, vm: Vm, device: string): boolean {
  const named = own(intent.instances, vm.name);
  const states = [
    manager.statefulPolicy?.preservedState,
    intent.spec.manager?.statefulPolicy?.preservedState,
    vm.config?.preservedState,
    named && isWanted(named) ? named.spec.preservedState : undefined,
  ];
  return states.some((state) => own<unknown>(state?.disks, device));
}
