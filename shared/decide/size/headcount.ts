import { MINUTE } from "../../manifest/duration.ts";
import type { Manager } from "../../model/compute.ts";
import { own } from "../../model/own.ts";
import { isStateful } from "../group/traits.ts";
import { type Pass, wakeAt } from "../pass.ts";
import { inStandby, type Vm } from "../vm.ts";

/** A stop that was given up as lost may only have been slow. Remembering it holds nothing up, so this is generous. */
const STOP_CAN_LAND_WITHIN_MS = 5 * MINUTE;

/** Named VMs that are still to be made or deleted. Each moves the group's size by itself. */
export interface Turnover {
  joining: number;
  going: Vm[];
}

/** The group as it will be once its named VMs have joined or gone. */
export interface Headcount {
  awake: number;
  /** VMs in standby that Drover would start again. */
  sleepers: Vm[];
  /** Awake or asleep. */
  total: number;
  /** Running VMs beyond `targetSize`, should making a named VM not raise that. */
  uncounted: number;
  /** The group and its list of VMs are two reads, and either can be out of date. */
  readsAgree: boolean;
}

/** `namedSize` is the manifest's `targetSize`, if Drover keeps the group at that. */
export function headcount(pass: Pass, manager: Manager, { joining, going }: Turnover, namedSize?: number): Headcount {
  const size = manager.targetSize ?? 0;
  const listed = pass.vms.filter((vm) => vm.pool === "running").length;
  const uncounted = uncountedVms(pass, manager, listed);
  const awake = size + uncounted + joining - going.filter((vm) => vm.pool === "running").length;
  const doomed = new Set(going);
  const standby = pass.vms.filter((vm) => inStandby(vm) && !doomed.has(vm));
  const shortfall = isStateful(pass) && namedSize !== undefined ? namedSize - awake : 0;
  const sleepers = sleepersAmong(pass, standby, shortfall);
  return { awake, sleepers, total: awake + sleepers.length, uncounted, readsAgree: listed === size };
}

/** Both reads must show them, and no VM may be on its way out: that lowers `targetSize` first. */
function uncountedVms({ vms, record }: Pass, manager: Manager, listed: number): number {
  const departing = Object.values(record.disrupted).some(
    ({ stage, order }) => stage === "ordered" && order !== "update" && order !== "start",
  );
  if (departing || !vms.some((vm) => vm.config)) return 0;
  const { targetSize = 0, targetStoppedSize = 0, targetSuspendedSize = 0, currentActions = {} } = manager;
  const { deleting: _deleting, abandoning: _abandoning, ...staying } = currentActions;
  const members = Object.values(staying).reduce((sum, count) => sum + count, 0);
  return Math.max(0, Math.min(listed, members - targetStoppedSize - targetSuspendedSize) - targetSize);
}

/** A stateful group that is short of VMs starts those that others stopped, rather than make new ones. */
function sleepersAmong({ record }: Pass, standby: Vm[], shortfall: number): Vm[] {
  const asleep = new Set(record.asleep);
  const ours = standby.filter((vm) => asleep.has(vm.name));
  const others = standby.filter((vm) => !asleep.has(vm.name));
  const { targetStoppedSize = 0, targetSuspendedSize = 0 } = record.intent.spec.manager ?? {};
  const beyondPools = others.length - targetStoppedSize - targetSuspendedSize;
  return [...ours, ...others.slice(0, Math.max(0, Math.min(shortfall - ours.length, beyondPools)))];
}

/** A VM stays on the list of sleepers until it is seen out of standby with no stop that could still reach it. */
export function forgetWoken(pass: Pass): void {
  const { record, vms, now } = pass;
  const standby = new Set(vms.filter(inStandby).map((vm) => vm.name));
  const members = new Set(vms.map((vm) => vm.name));
  const lateUntil = (record.stopOrderedAt ?? 0) + STOP_CAN_LAND_WITHIN_MS;
  const mayYetStop = (name: string): boolean => {
    const { stage, order } = own(record.disrupted, name) ?? {};
    // A VM that was told to start is awake, even if it never becomes healthy.
    if (order === "start" || !members.has(name)) return false;
    return now < lateUntil || (stage === "ordered" && (order === "stop" || order === "suspend"));
  };
  record.asleep = record.asleep.filter((name) => standby.has(name) || mayYetStop(name));
  if (now < lateUntil && record.asleep.some((name) => !standby.has(name))) wakeAt(pass, lateUntil);
}
