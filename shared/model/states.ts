import type { Attention, AttentionLevel } from "./attention.ts";
import type { Activity, Role, VmStatus } from "./status.ts";
import type { GroupView } from "./view.ts";
import { listOf, namesOf } from "./wording.ts";

// The one word for a group or a VM, wherever it is shown.

export type GroupState = Activity | "paused" | "asleep";

export function groupStateOf({ paused, activity, size, instances }: GroupView["status"]): GroupState {
  if (paused) return "paused";
  const isAtRest = activity === "settled" || activity === "held";
  return isAtRest && size?.sleep && instances.every(({ status }) => status !== "RUNNING") ? "asleep" : activity;
}

/** What a fleet is counted by, the most urgent first. */
export const STANDINGS = ["critical", "warning", "working", "held", "asleep", "settled"] as const;
export type FleetStanding = (typeof STANDINGS)[number];

export function standingIn(state: GroupState, attention: Attention | undefined): FleetStanding {
  const otherwise: Partial<Record<GroupState, AttentionLevel | "held">> = { failed: "critical", paused: "held" };
  return attention?.level ?? otherwise[state] ?? (state as FleetStanding);
}

export const VM_STATES = ["unhealthy", "changing", "ready", "asleep"] as const;
export type VmState = (typeof VM_STATES)[number];

export function vmStateOf({ ready, down, status, health, currentAction }: VmStatus): VmState {
  if (ready) return "ready";
  if (down) return "unhealthy";
  // A VM that is still booting fails its health check too.
  if (currentAction !== "NONE") return "changing";
  if (["STOPPED", "TERMINATED", "SUSPENDED"].includes(status)) return "asleep";
  return status === "RUNNING" && (health === "UNHEALTHY" || health === "TIMEOUT") ? "unhealthy" : "changing";
}

/** Those that Drover is working on or has lined up, in that order, and then the rest as they came. */
export function inQueueOrder(vms: VmStatus[]): VmStatus[] {
  return vms.toSorted((a, b) => (a.place ?? vms.length + 1) - (b.place ?? vms.length + 1));
}

/** What the VMs last answered to the leader check. Undefined if none was asked. */
export function leadershipOf(vms: VmStatus[]): { isSound: boolean; summary: string } | undefined {
  if (vms.every(({ role }) => role === undefined)) return undefined;
  const named = (role: Role): string[] => namesOf(vms.filter((vm) => vm.role === role));
  const [leaders, silent] = [named("leader"), named("unknown")];
  const leading = leaders.length > 1 ? `${listOf(leaders, 3)} each say that they lead` : (leaders[0] ?? "none");
  const summary = silent.length > 0 ? `${leading}; no answer from ${listOf(silent, 3)}` : leading;
  return { isSound: leaders.length === 1 && silent.length === 0, summary };
}
