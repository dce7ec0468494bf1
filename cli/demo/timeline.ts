import type { VmTruth } from "../../sandbox/compute/core/types.ts";
import type { CloudEvent, Severity } from "../../shared/model/events.ts";
import { listOf } from "../../shared/model/wording.ts";
import { MAX_LISTED } from "../terminal/words.ts";

export type VmState = "unchanged" | "changed" | "busy" | "stopped";

/** Something that Drover announced or that the VMs did, beside the VMs as they then were. */
export interface Moment {
  time: string;
  vms: VmState[];
  from: "drover" | "compute";
  message: string;
  severity: Severity;
}

/** Where an event's own message only repeats what came before it. An empty one is left out. */
const SHORT_MESSAGES: Partial<Record<CloudEvent["type"], string>> = {
  "drover.rollout.rollingBack": "rolling back",
  "drover.rollout.rolledBack": "rolled back, and it will not be tried again",
  "drover.group.ready": "",
};

export class Timeline {
  readonly moments: Moment[] = [];
  private readonly isChanged: (vm: VmTruth) => boolean;
  /** In the order they appeared, so that a VM keeps its place in the picture. */
  private readonly vms: Map<string, VmTruth>;

  constructor(vms: VmTruth[], isChanged: (vm: VmTruth) => boolean) {
    this.vms = new Map(vms.map((vm) => [vm.name, vm]));
    this.isChanged = isChanged;
  }

  add(now: number, vms: VmTruth[], events: CloudEvent[]): void {
    const status = this.recordChanges(vms);
    const scene = { time: new Date(now).toISOString(), vms: [...this.vms.values()].map((vm) => this.stateOf(vm)) };
    if (status) this.moments.push({ ...scene, from: "compute", message: status, severity: "info" });
    for (const { type, data } of events) {
      const message = SHORT_MESSAGES[type] ?? data.message;
      if (message) this.moments.push({ ...scene, from: "drover", message, severity: data.severity });
    }
  }

  /** Says what has changed since the last look. */
  private recordChanges(vms: VmTruth[]): string {
    const namesByStatus = new Map<string, string[]>();
    const present = new Map(vms.map((vm) => [vm.name, vm]));
    for (const name of new Set([...this.vms.keys(), ...present.keys()])) {
      const [before, after] = [this.vms.get(name), present.get(name)];
      if (after) this.vms.set(name, after);
      else this.vms.delete(name);
      if (!after || (before && this.stateOf(before) === this.stateOf(after))) continue;
      const status = this.statusWord(after);
      namesByStatus.set(status, [...(namesByStatus.get(status) ?? []), name]);
    }
    return Array.from(namesByStatus, ([status, names]) => `${listOf(names, MAX_LISTED)} ${status}`).join("; ");
  }

  private statusWord(vm: VmTruth): string {
    if (vm.healthy) return "serving";
    return this.stateOf(vm) === "stopped" ? "stopped" : vm.currentAction.toLowerCase();
  }

  private stateOf(vm: VmTruth): VmState {
    if (vm.status === "TERMINATED" && vm.currentAction === "NONE") return "stopped";
    if (!vm.healthy) return "busy";
    return this.isChanged(vm) ? "changed" : "unchanged";
  }
}
