import type { StandbyMode } from "../../manifest/types.ts";
import type { Manager } from "../../model/compute.ts";
import type { SizeStatus } from "../../model/status.ts";
import { isInitOnly } from "../fields/named.ts";
import { type Fields, valueAt } from "../fields/paths.ts";
import { attachedAutoscaler, POLICY, WHOLE_AUTOSCALER } from "../group/autoscaler.ts";
import { isStateful } from "../group/traits.ts";
import type { Pass } from "../pass.ts";
import { inStandby, type Vm } from "../vm.ts";
import { SAVED_SIZE, type SizeDemand, scheduledDemand } from "./demand.ts";

const MODE = `${POLICY}.mode`;
const MIN = `${POLICY}.minNumReplicas`;
const MAX = `${POLICY}.maxNumReplicas`;

export interface SizeGoal {
  owner: SizeStatus["owner"];
  /** VMs that the group should have, sleepers included, and how many of them run. Absent if others decide. */
  counts?: { total: number; running: number };
  /** How the VMs beyond `running` sleep. */
  standby: StandbyMode;
  /** VMs in standby that Drover would start again. */
  sleepers: Vm[];
  /** What the autoscaler must be set to meanwhile. */
  overlay: Fields;
}

/** Who sets the group's size right now, and to what. `pending` counts named VMs about to join, less those to go. */
export function sizeGoal(pass: Pass, manager: Manager, demand: SizeDemand | undefined, pending: number): SizeGoal {
  const { record } = pass;
  const { spec } = record.intent;
  const stateful = isStateful(pass);
  const scaler = autoscalerSettings(pass);
  const named = isInitOnly(spec, "manager.targetSize") && !record.creating ? undefined : spec.manager?.targetSize;
  const sleepers = sleepersOf(pass, stateful && named !== undefined ? named - (manager.targetSize ?? 0) - pending : 0);
  // Should making a named VM not raise the size, the next resize would delete it.
  const uncounted = pass.vms.filter((vm) => vm.config && vm.pool === "running").length - (manager.targetSize ?? 0);
  const present = (manager.targetSize ?? 0) + Math.max(0, uncounted) + sleepers.length + pending;
  const usual = scaler ? undefined : (named ?? (record.borrowed[SAVED_SIZE] as number | undefined));
  const owner = demand?.owner ?? (scaler ? "autoscaler" : named === undefined ? "none" : "targetSize");
  const goal: SizeGoal = { owner, standby: demand?.standby ?? "stop", sleepers, overlay: new Map() };

  // With no autoscaler to bound, a minimum is a floor under the size that would otherwise hold.
  const otherwise = demand?.owner === "override" ? scheduledDemand(spec, pass.now)?.size : undefined;
  const floored = demand?.min === undefined || scaler ? undefined : Math.max(demand.min, otherwise ?? usual ?? present);
  const exact = demand?.size ?? floored;
  if (exact !== undefined) {
    if (scaler) goal.overlay.set(MODE, "OFF");
    if (!scaler && !stateful) record.borrowed[SAVED_SIZE] ??= present;
    const kept = usual ?? present;
    // A stateful group only ever sleeps and wakes: VMs made for one window could never be deleted.
    const total = stateful ? kept : demand?.standby ? Math.max(kept, exact) : exact;
    if (exact > total) pass.warnings.push(`a stateful group cannot be scheduled beyond its ${total} VMs`);
    return { ...goal, counts: { total, running: Math.min(exact, total) } };
  }
  if (!scaler) {
    const total = usual ?? (sleepers.length > 0 || uncounted > 0 ? present : undefined);
    return total === undefined ? goal : { ...goal, counts: { total, running: total } };
  }

  const min = demand?.min ?? Math.min(scaler.min, demand?.max ?? Infinity);
  const max = demand?.max ?? Math.max(scaler.max, min);
  if (demand?.min !== undefined || min !== scaler.min) goal.overlay.set(MIN, min);
  if (demand?.max !== undefined || max !== scaler.max) goal.overlay.set(MAX, max);
  // An autoscaler with only per-VM signals cannot grow from zero, so it gets its minimum before it is back on.
  const handingBack = MODE in record.borrowed && attachedAutoscaler(pass)?.autoscalingPolicy.mode === "OFF";
  if (!handingBack || (present >= min && sleepers.length === 0)) return goal;
  goal.overlay.set(MODE, "OFF");
  return { ...goal, counts: { total: Math.max(present, min), running: Math.max(present, min) } };
}

/** The autoscaler's own bounds, whatever a schedule has made of them; undefined if none would be scaling. */
function autoscalerSettings(pass: Pass): { min: number; max: number } | undefined {
  const { intent, borrowed } = pass.record;
  const live = attachedAutoscaler(pass);
  if (intent.retired.includes(WHOLE_AUTOSCALER) || (!live && !intent.spec.autoscaler)) return undefined;
  const setting = (path: string): unknown => {
    const named = live && isInitOnly(intent.spec, path) ? undefined : valueAt(intent.spec.autoscaler, path);
    return named ?? (intent.retired.includes(path) ? undefined : (borrowed[path] ?? valueAt(live, path)));
  };
  return setting(MODE) === "OFF" ? undefined : { min: Number(setting(MIN) ?? 1), max: Number(setting(MAX)) };
}

/** A stateful group that is `short` of VMs starts those that others stopped, rather than make new ones. */
function sleepersOf({ record, vms }: Pass, short: number): Vm[] {
  const asleep = new Set(record.asleep);
  const standby = vms.filter(inStandby);
  const ours = standby.filter((vm) => asleep.has(vm.name));
  const others = standby.filter((vm) => !asleep.has(vm.name));
  const { targetStoppedSize = 0, targetSuspendedSize = 0 } = record.intent.spec.manager ?? {};
  const spare = Math.min(short - ours.length, others.length - targetStoppedSize - targetSuspendedSize);
  return [...ours, ...others.slice(0, Math.max(0, spare))];
}
