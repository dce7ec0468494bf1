import { placesInStandby } from "../../manifest/rules/compute.ts";
import type { Manager } from "../../model/compute.ts";
import { isDeparting } from "../disruption/stage.ts";
import type { Facts } from "../group/facts.ts";
import { isPaused } from "../group/permissions.ts";
import { vmsOfRequests } from "../group/resize-requests.ts";
import { hasStatefulPolicy, isStateful, namedInstances } from "../group/traits.ts";
import { pendingWork } from "../group/updater.ts";
import { inStandby, type Vm } from "../group/vm.ts";
import type { Turnover } from "../instances/work.ts";
import { sizeDemand } from "./demand.ts";

/** The group as it will be once its named VMs have joined or gone, without the known VMs of resize requests. */
export interface Headcount {
  awake: number;
  /** VMs in standby that Drover would start again. */
  sleepers: Vm[];
  /** Awake or asleep. */
  total: number;
  /** The named VMs that are left out because they are to be deleted. */
  going: number;
  /** Running VMs beyond `targetSize`, should making a named VM not raise that. */
  uncounted: number;
  /** A named VM that is still moving may be one, but cannot be told from a surge until it stands. */
  mayHaveUncounted: boolean;
  /** The group and its list of VMs are two reads, and either can be out of date. */
  readsAgree: boolean;
  /** They differ only by VMs that Compute has added to replace others, so the count is sure all the same. */
  isSurging: boolean;
}

/** `namedSize` is the manifest's `targetSize`, if Drover keeps the group at that. */
export function headcount(facts: Facts, manager: Manager, turnover: Turnover, namedSize?: number): Headcount {
  const { joining, going } = keepsItsVms(facts) ? { joining: 0, going: [] } : turnover;
  const size = manager.targetSize ?? 0;
  const listed = facts.vms.filter((vm) => vm.pool === "running").length;
  const extra = Math.min(listed, runningMembers(manager)) - size;
  const uncounted = uncountedVms(facts, manager, extra, namedSize);
  const awake =
    size + uncounted + joining - going.filter((vm) => vm.pool === "running").length - vmsOfRequests(facts).length;
  const doomed = new Set(going);
  const standby = facts.vms.filter((vm) => inStandby(vm) && !doomed.has(vm));
  const asked = Math.min(askedByOverride(facts, awake, standby), roomFor(facts, namedSize));
  const shortfall = isStateful(facts) ? Math.max(namedSize ?? 0, asked) - awake : 0;
  const sleepers = sleepersAmong(facts, standby, shortfall);
  const awaited = sleepersBeingReplaced(facts);
  const total = awake + sleepers.length + awaited;
  const isSurging = listed > size && listed === runningMembers(manager) && awaited === 0 && !isStateful(facts);
  const isSettlingIn = (vm: Vm): boolean => vm.pool === "running" && !!vm.config && !vm.idle && !doomed.has(vm);
  return {
    awake,
    sleepers,
    total,
    going: going.length,
    uncounted,
    mayHaveUncounted: extra > uncounted && facts.vms.some(isSettlingIn),
    readsAgree: listed === size && awaited === 0,
    isSurging,
  };
}

/** A pause lets an override sleep and wake a stateful group's VMs, but none join or go. So it counts those that are there. */
export function keepsItsVms(facts: Facts): boolean {
  const { override } = facts.record.intent;
  return isPaused(facts.record) && override !== undefined && !override.restored && isStateful(facts);
}

/** How many VMs of a stateful group an override wants running. `--wake` means the sleepers and every named VM. */
function askedByOverride({ record, now }: Facts, awake: number, standby: Vm[]): number {
  const demand = sizeDemand(record, now);
  if (demand?.owner !== "override") return 0;
  const asleep = new Set(record.live.asleep);
  const woken = standby.filter((vm) => vm.config || asleep.has(vm.name));
  return demand.size ?? demand.min ?? awake + woken.length;
}

/** A VM that an override started beyond the group's own size would be a surplus, and one would be deleted for it. */
function roomFor({ record }: Facts, namedSize: number | undefined): number {
  return Math.max(namedSize ?? record.live.size.borrowed ?? Infinity, namedInstances(record).length);
}

/** They have left, and the VMs that take their places are not listed yet. */
function sleepersBeingReplaced({ record, vms }: Facts): number {
  if (record.live.asleep.length === 0) return 0;
  const members = new Set(vms.filter((vm) => vm.pool !== "leaving").map((vm) => vm.name));
  return record.live.asleep.filter((name) => !members.has(name)).length;
}

/**
 * Both reads must show them, and no VM may be on its way out: that lowers `targetSize` first. Nor may they be a surge,
 * even one from before the group had state: Compute would keep that on top of each new size, without end.
 */
function uncountedVms(facts: Facts, manager: Manager, extra: number, namedSize = 0): number {
  const { vms, record } = facts;
  if (extra <= 0 || Object.values(record.live.disrupted).some(isDeparting)) return 0;
  if (!hasStatefulPolicy(manager) && !vms.some((vm) => vm.config)) {
    // One can outlast its config, and is then told from a surge only once nothing moves.
    const hadNamedVms = Object.keys(record.intent.instances).length > 0;
    return hadNamedVms && manager.status?.isStable && vms.every((vm) => vm.idle) ? extra : 0;
  }
  // A named VM that the size has room for is none, however long it takes to come up.
  const hasRoom = (manager.targetSize ?? 0) < Math.max(namedSize, namedInstances(record).length);
  const mayBeSurge = (vm: Vm): boolean => vm.pool === "running" && !vm.idle && !(vm.config && hasRoom);
  return pendingWork(facts).vms.length > 0 && vms.some(mayBeSurge) ? 0 : extra;
}

/** The group's own count of the members that are neither leaving nor in standby. */
function runningMembers({ targetStoppedSize = 0, targetSuspendedSize = 0, currentActions = {} }: Manager): number {
  const { deleting: _deleting, abandoning: _abandoning, ...staying } = currentActions;
  return Object.values(staying).reduce((sum, count) => sum + count, 0) - targetStoppedSize - targetSuspendedSize;
}

/** A stateful group that is short of VMs starts those that others stopped, rather than make new ones. */
function sleepersAmong({ record }: Facts, standby: Vm[], shortfall: number): Vm[] {
  const asleep = new Set(record.live.asleep);
  const ours = standby.filter((vm) => asleep.has(vm.name));
  const others = standby.filter((vm) => !asleep.has(vm.name)).sort((a, b) => Number(!a.config) - Number(!b.config));
  const beyondPools = others.length - placesInStandby(record.intent.spec.manager);
  return [...ours, ...others.slice(0, Math.max(0, Math.min(shortfall - ours.length, beyondPools)))];
}
