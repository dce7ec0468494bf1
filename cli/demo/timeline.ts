import type { VmTruth } from "../../sandbox/compute/core/types.ts";
import type { CloudEvent, Severity } from "../../shared/model/events.ts";
import { listOf } from "../../shared/model/wording.ts";
import { MAX_LISTED } from "../terminal/words.ts";

export type VmState = "unchanged" | "changed" | "busy" | "stopped";

/** Something that Drover announced or that the VMs did, beside the VMs as they then were. */
export interface Moment {
  time: string;
  vms: VmState[];
  /** How many of those are in each of the scene's groups. */
  sizes: number[];
  from: "drover" | "compute";
  message: string;
  severity: Severity;
}

/** Where an event's own message only repeats what came before it. An empty one is left out. */
const SHORT_MESSAGES: Partial<Record<CloudEvent["type"], string>> = {
  "drover.rollout.rollingBack": "rolling back",
  "drover.rollout.rolledBack": "rolled back, and it will not be tried again",
  "drover.group.ready": "",
  "drover.release.rollingBack": "every group that it moved goes back",
  "drover.release.rolledBack": "rolled back",
};

export class Timeline {
  readonly moments: Moment[] = [];
  private readonly isChanged: (vm: VmTruth) => boolean;
  /** Each group's VMs in the order they appeared, so that a VM keeps its place in the picture. */
  private readonly groups: Map<string, VmTruth>[];

  constructor(groups: VmTruth[][], isChanged: (vm: VmTruth) => boolean) {
    this.groups = groups.map((vms) => new Map(vms.map((vm) => [vm.name, vm])));
    this.isChanged = isChanged;
  }

  add(now: number, groups: VmTruth[][], events: CloudEvent[]): void {
    const changes = this.groups.map((known, index) => this.recordChanges(known, groups[index] ?? []));
    const status = changes.filter(Boolean).join("; ");
    const vms = this.groups.flatMap((known) => Array.from(known.values(), (vm) => this.stateOf(vm)));
    const scene = { time: new Date(now).toISOString(), vms, sizes: this.groups.map(({ size }) => size) };
    if (status) this.moments.push({ ...scene, from: "compute", message: status, severity: "info" });
    for (const { type, data } of events) {
      const message = SHORT_MESSAGES[type] ?? data.message;
      if (message) this.moments.push({ ...scene, from: "drover", message, severity: data.severity });
    }
  }

  /** Says what has changed since the last look. */
  private recordChanges(known: Map<string, VmTruth>, vms: VmTruth[]): string {
    const namesByStatus = new Map<string, string[]>();
    const present = new Map(vms.map((vm) => [vm.name, vm]));
    for (const name of new Set([...known.keys(), ...present.keys()])) {
      const [before, after] = [known.get(name), present.get(name)];
      if (after) known.set(name, after);
      else known.delete(name);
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
