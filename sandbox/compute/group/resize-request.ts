import type { Group } from "./group.ts";
import { proceed } from "./lifecycle.ts";
import { addVm, deleteVm } from "./membership.ts";
import { zoneForNewVm } from "./sizing.ts";
import { changed, isLeaving, type Vm } from "./vm.ts";

/** VMs that the group makes all at once, when there is room for them. */
export interface ResizeRequest {
  name: string;
  id: string;
  createdAt: number;
  resizeBy: number;
  runSeconds: number | undefined;
  /** When its VMs are deleted. Set as they are made. */
  endsAt?: number;
  state: "ACCEPTED" | "SUCCEEDED" | "CANCELLED";
}

const LOOKS_FOR_ROOM_EVERY_SECONDS = 60;

function vmsOf(group: Group, request: ResizeRequest): Vm[] {
  return [...group.vms.values()].filter((vm) => vm.request === request && !isLeaving(vm));
}

export function acceptRequest(group: Group, request: ResizeRequest): void {
  group.resizeRequests.set(request.name, request);
  group.spec = { ...group.spec, targetSize: group.spec.targetSize + request.resizeBy };
  for (let made = 0; made < request.resizeBy; made += 1) {
    const version = group.main;
    addVm(group, { zone: zoneForNewVm(group, "running", version), version, cause: "api", request });
  }
  waitForRoom(group, request);
}

function waitForRoom(group: Group, request: ResizeRequest): void {
  const { clock, faults } = group.world;
  clock.after(LOOKS_FOR_ROOM_EVERY_SECONDS, () => {
    if (request.state !== "ACCEPTED" || group.onDeleted) return;
    const vms = vmsOf(group, request);
    if (vms.some((vm) => faults.isStockedOut(vm.ref.location))) {
      waitForRoom(group, request);
      return;
    }
    request.state = "SUCCEEDED";
    if (request.runSeconds) request.endsAt = clock.now + request.runSeconds * 1000;
    for (const vm of vms) {
      if (vm.step) changed(vm);
      else proceed(vm);
    }
    if (request.runSeconds) clock.after(request.runSeconds, () => removeVms(group, request));
  });
}

export function cancelRequest(group: Group, request: ResizeRequest): void {
  request.state = "CANCELLED";
  removeVms(group, request);
}

function removeVms(group: Group, request: ResizeRequest): void {
  const vms = vmsOf(group, request);
  group.spec = { ...group.spec, targetSize: Math.max(0, group.spec.targetSize - vms.length) };
  for (const vm of vms) deleteVm(vm, "resize");
}
