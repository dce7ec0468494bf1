import type { Timer } from "../core/clock.ts";
import type { ApiError } from "../core/errors.ts";
import { lastPart, type Ref } from "../core/links.ts";
import type { VmAction, VmCause, VmEventKind, VmStatus, VmTruth } from "../core/types.ts";
import type { Config, PreservedState } from "./config.ts";
import type { Common, Group } from "./group.ts";
import type { Holding } from "./holdings.ts";
import type { ResizeRequest } from "./resize-request.ts";
import type { Disruption, Version } from "./spec.ts";
import { isFailing, labelsOf, metadataOf, type Template } from "./template.ts";

export type Pool = "running" | "stopped" | "suspended";

/** Everything a VM is made from. */
export interface Blueprint {
  version: Version;
  preserved: PreservedState;
  common: Common;
}

/** The Compute instance behind a VM. Recreating the VM makes a new one. */
export interface Instance {
  blueprint: Blueprint;
  template: Template;
  createdFrom: Ref;
  status: Exclude<VmStatus, "PENDING">;
  createdAt: number;
  startedAt?: number;
  stoppedAt?: number;
  suspendedAt?: number;
  bootedAt: number;
  /** When health monitoring begins, and when it can first pass. Both are set as the instance first runs. */
  monitoring?: { beginsAt: number; passesAt: number };
  /** It has been healthy since it last started, or nothing was checking. */
  verified: boolean;
  crashed: boolean;
  unhealthySince?: number | undefined;
}

/** A place in a group, under one name. */
export interface Vm {
  readonly group: Group;
  readonly ref: Ref;
  id: string;
  pool: Pool;
  action: VmAction;
  /** Why the latest action began. */
  cause: VmCause;
  intended: Blueprint;
  config?: Config | undefined;
  instance?: Instance | undefined;
  /** Disks and addresses by slot. They outlast the instance. */
  holdings: Map<string, Holding>;
  startCount: number;
  /** An update that waits for the current step to end. */
  order?: { minimal: Disruption; cause: VmCause } | undefined;
  step?: Timer | undefined;
  healthTimer?: Timer | undefined;
  failure?: { error: ApiError; attempts: number } | undefined;
  /** The two halves of a surge: the old VM goes once the new one is available. */
  replaces?: Vm | undefined;
  replacedBy?: Vm | undefined;
  /** Its update needs more disruption than the policy allows. */
  blocked?: boolean;
  forcedHealth?: { healthy: boolean; template: string } | undefined;
  abandoned?: boolean;
  /** The resize request that asked for it. */
  request?: ResizeRequest | undefined;
}

export function isLeaving(vm: Vm): boolean {
  return vm.action === "DELETING" || vm.action === "ABANDONING";
}

/** As the updater sees it: running, and healthy at least once. */
export function isAvailable(vm: Vm): boolean {
  return vm.action === "NONE" && vm.instance?.status === "RUNNING";
}

export function isServing({ instance, forcedHealth, group }: Vm): boolean {
  if (instance?.status !== "RUNNING" || instance.crashed || group.world.clock.now < instance.bootedAt) return false;
  return forcedHealth?.healthy ?? !isFailing(instance.template);
}

export function metadataOn({ template, blueprint }: Instance): Record<string, string> {
  return { ...metadataOf(template), ...blueprint.common.metadata, ...blueprint.preserved.metadata };
}

export function labelsOn({ template, blueprint }: Instance): Record<string, string> {
  return { ...labelsOf(template), ...blueprint.common.labels };
}

export function templateNameOf(vm: Vm): string {
  return vm.instance?.template.ref.name ?? lastPart(vm.intended.version.instanceTemplate);
}

export function truthOf(vm: Vm): VmTruth {
  const disks: Record<string, string> = {};
  const addresses: Record<string, string> = {};
  for (const [slot, { kind, device, ref, address }] of vm.holdings) {
    if (kind === "disks") disks[device] = ref?.name ?? "";
    else addresses[slot] = ref?.name ?? address ?? "";
  }
  return {
    name: vm.ref.name,
    zone: vm.ref.location,
    template: templateNameOf(vm),
    intendedTemplate: lastPart(vm.intended.version.instanceTemplate),
    status: vm.instance?.status ?? "PENDING",
    pool: vm.pool,
    currentAction: vm.action,
    healthy: isServing(vm),
    metadata: vm.instance ? metadataOn(vm.instance) : {},
    labels: vm.instance ? labelsOn(vm.instance) : {},
    image: Object.values([...vm.holdings.values()].find(({ boot }) => boot)?.origin ?? {}).map(lastPart)[0],
    disks,
    addresses,
    internalIp: vm.holdings.get("internalIPs/nic0")?.address,
    id: vm.id,
    startCount: vm.startCount,
    startedAt: vm.instance?.startedAt,
  };
}

export function logEvent(vm: Vm, kind: VmEventKind, template = templateNameOf(vm)): void {
  const { world, key } = vm.group;
  world.vmLog.push({ time: world.clock.now, group: key, vm: vm.ref.name, kind, template, cause: vm.cause });
}

/** Must follow every change to a VM: it files the VM afresh, tells the listener and has the group look again. */
export function changed(vm: Vm): void {
  const { group } = vm;
  const isMember = group.vms.get(vm.ref.name) === vm;
  if (isMember) group.index.file(vm);
  else group.index.remove(vm);
  group.wake();
  const { clock, onVmChange } = group.world;
  onVmChange?.({ time: clock.now, group: group.key, vm: vm.ref.name, state: isMember ? truthOf(vm) : undefined });
}
