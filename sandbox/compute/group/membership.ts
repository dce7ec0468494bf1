import { valueAt } from "../core/json.ts";
import { pathOf, type Ref, scopeAt } from "../core/links.ts";
import type { VmCause } from "../core/types.ts";
import type { PreservedState } from "./config.ts";
import type { Group } from "./group.ts";
import { backendServicesOf } from "./health.ts";
import { releaseHoldings } from "./holdings.ts";
import { auditInstance, destroyInstance } from "./instance.ts";
import { beginStep, proceed, stepSeconds } from "./lifecycle.ts";
import type { ResizeRequest } from "./resize-request.ts";
import type { Version } from "./spec.ts";
import { changed, isLeaving, logEvent, type Pool, type Vm } from "./vm.ts";

interface NewVm {
  zone: string;
  version: Version;
  cause: VmCause;
  pool?: Pool;
  /** A VM created by name has a per-instance config from the start. */
  named?: { name: string; preservedState: PreservedState };
  replaces?: Vm;
  request?: ResizeRequest;
}

export function instanceRef(group: Group, zone: string, name: string): Ref {
  return { ...scopeAt(group.ref.project, zone), collection: "instances", name };
}

export function isNameTaken(group: Group, name: string): boolean {
  return group.zones.some((zone) => group.world.vms.get(instanceRef(group, zone, name)));
}

function newName(group: Group): string {
  const base = group.spec.baseInstanceName;
  const [, prefix, digits, start = "1"] = /^(.*-)(#+)(?:\[(\d+)\])?$/.exec(base) ?? [];
  for (;;) {
    const name = digits
      ? `${prefix}${String(Number(start) + group.namesIssued++).padStart(digits.length, "0")}`
      : `${base}-${group.world.random.text(4, "0123456789bcdfghjklmnpqrstvwxz")}`;
    if (!isNameTaken(group, name)) return name;
  }
}

export function addVm(group: Group, { zone, version, cause, pool = "running", named, replaces, request }: NewVm): void {
  const { world } = group;
  const vm: Vm = {
    group,
    ref: instanceRef(group, zone, named?.name ?? newName(group)),
    id: world.random.id(),
    pool,
    action: "CREATING",
    cause,
    intended: { version, preserved: named?.preservedState ?? {}, common: group.common },
    config: named && {
      preservedState: named.preservedState,
      fingerprint: world.random.fingerprint(),
      status: "APPLYING",
    },
    holdings: new Map(),
    startCount: 0,
    replaces,
    request,
  };
  group.vms.set(vm.ref.name, vm);
  world.vms.set(vm.ref, vm);
  if (replaces) {
    replaces.replacedBy = vm;
    group.index.file(replaces);
  }
  // The operation that asked for the VM is always done before the instance exists.
  const operationLeft = Math.max(0, (world.busyUntil.get(pathOf(group.ref)) ?? 0) - world.clock.now) / 1000;
  beginStep(vm, "CREATING", operationLeft + stepSeconds.provision, () => proceed(vm));
}

/** Ends the surge that the VM is half of, so that the other half counts as an ordinary member. */
export function unpair(vm: Vm): void {
  const partner = vm.replaces ?? vm.replacedBy;
  if (!partner) return;
  for (const half of [vm, partner]) {
    half.replaces = undefined;
    half.replacedBy = undefined;
    vm.group.index.file(half);
  }
}

function drainSeconds(group: Group): number {
  const timeouts = backendServicesOf(group).map(({ body }) => valueAt(body, "connectionDraining.drainingTimeoutSec"));
  return Math.max(0, ...timeouts.map((timeout) => Number(timeout ?? 0)));
}

export function deleteVm(vm: Vm, cause: VmCause): void {
  if (isLeaving(vm)) return;
  const { instance } = vm;
  unpair(vm);
  vm.cause = cause;
  if (instance || vm.startCount > 0) logEvent(vm, "deleted");

  const shutDown = (): void => {
    if (instance) instance.status = "STOPPING";
    beginStep(vm, "DELETING", instance ? stepSeconds.shutDown : 0, () => {
      if (instance) auditInstance(vm, "delete");
      vm.group.vms.delete(vm.ref.name);
      eraseVm(vm);
      changed(vm);
    });
  };
  const drain = instance?.status === "RUNNING" ? drainSeconds(vm.group) : 0;
  if (drain > 0) beginStep(vm, "DELETING", drain, shutDown);
  else shutDown();
}

export function eraseVm(vm: Vm): void {
  destroyInstance(vm);
  releaseHoldings(vm);
  vm.group.world.vms.delete(vm.ref);
}

export function abandonVm(vm: Vm): void {
  unpair(vm);
  vm.cause = "api";
  logEvent(vm, "abandoned");
  beginStep(vm, "ABANDONING", drainSeconds(vm.group) + stepSeconds.refresh, () => {
    vm.abandoned = true;
    vm.action = "NONE";
    vm.group.vms.delete(vm.ref.name);
    if (!vm.instance) vm.group.world.vms.delete(vm.ref);
    changed(vm);
  });
}
