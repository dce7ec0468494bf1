import type { StandbyMode } from "../../manifest/types.ts";
import type { Manager } from "../../model/compute.ts";
import type { SizeStatus } from "../../model/status.ts";
import { countOf } from "../../model/wording.ts";
import { isInitOnly } from "../fields/named.ts";
import type { Fields } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { isPaused, mayUpdate } from "../group/permissions.ts";
import { type Requested, requestedVms } from "../group/resize-requests.ts";
import { isStateful } from "../group/traits.ts";
import type { Turnover } from "../instances/work.ts";
import type { SizeRange } from "../schedules/winning-schedule.ts";
import { boundsUnder, holdsAutoscalerOff, MODE, ownBounds } from "./bounds.ts";
import { type SizeDemand, scheduledDemand, sizeDemand } from "./demand.ts";
import { type Headcount, headcount } from "./headcount.ts";

/** VMs that the group should have, sleepers included, and how many of them run. */
export interface Counts {
  total: number;
  running: number;
}

export interface SizeGoal {
  owner: SizeStatus["owner"];
  demand?: SizeDemand;
  /** Absent if others decide. */
  counts?: Counts;
  present: Headcount;
  /** How the VMs beyond `running` sleep. */
  standby: StandbyMode;
  /** What the autoscaler must be set to meanwhile. */
  overlay: Fields;
  /** The size to go back to, for as long as that must be kept. */
  borrowed?: number;
  warnings: string[];
  /** While there are any, the group is not shrunk. */
  requested?: Requested;
}

/** Who sets the group's size right now, and to what. */
export function sizeGoal(facts: Facts, manager: Manager, turnover: Turnover): SizeGoal {
  const goal = askedSize(facts, manager, turnover);
  return { ...goal, requested: requestedVms(facts, goal.present.total - (goal.counts?.total ?? 0)) };
}

function askedSize(facts: Facts, manager: Manager, turnover: Turnover): SizeGoal {
  const { record, now } = facts;
  const { spec } = record.intent;
  const { borrowed } = record.live.size;
  const demand = sizeDemand(record, now);
  const named = isInitOnly(spec, "manager.targetSize") && !record.live.creating ? undefined : spec.manager?.targetSize;
  const present = headcount(facts, manager, turnover, named);
  const bounds = ownBounds(facts);
  const usual = bounds ? undefined : (named ?? borrowed);
  // An override changes how many VMs a standby window leaves running, and the rest go on sleeping.
  const scheduled = demand?.owner === "override" ? scheduledDemand(spec, now) : demand;
  const usualOwner = named === undefined ? "none" : "targetSize";
  const goal: SizeGoal = {
    owner: demand?.owner ?? (bounds ? "autoscaler" : usualOwner),
    demand,
    present,
    standby: scheduled?.standby ?? "stop",
    overlay: new Map(),
    borrowed,
    warnings: [],
  };

  // With no autoscaler to bound, a minimum is a floor under the size that would otherwise hold.
  const floor = bounds ? undefined : demand?.min;
  const exact = floor === undefined ? demand?.size : Math.max(floor, scheduled?.size ?? usual ?? present.total);
  if (exact !== undefined) {
    return {
      ...goal,
      ...exactCounts(facts, exact, usual ?? present.total, scheduled?.standby !== undefined),
      overlay: new Map(bounds ? [[MODE, "OFF"]] : []),
      borrowed: borrowed ?? (takesSizeOver(facts, goal, exact) ? present.total : undefined),
    };
  }
  if (bounds) return underAutoscaler(facts, goal, bounds);
  if (usual !== undefined) return { ...goal, counts: allRunning(usual) };
  return present.sleepers.length > 0 ? { ...goal, counts: allRunning(present.total) } : goal;
}

/** Some of the group's VMs are asleep, or should be. */
export function isSleeping({ record }: Facts, { counts }: SizeGoal): boolean {
  return (counts !== undefined && counts.running < counts.total) || record.live.asleep.length > 0;
}

function allRunning(total: number): Counts {
  return { total, running: total };
}

/** The size to go back to is kept from the moment that Drover is free to change it. An autoscaler may be gone by then. */
function takesSizeOver(facts: Facts, { owner, present }: SizeGoal, exact: number): boolean {
  // The VMs of a resize request leave by themselves, and must not be made again when the window ends.
  if (requestedVms(facts, present.total - exact)) return false;
  return mayUpdate(facts.record) && (owner === "override" || !isPaused(facts.record)) && !isStateful(facts);
}

function exactCounts(
  facts: Facts,
  exact: number,
  usual: number,
  inStandby: boolean,
): Pick<SizeGoal, "counts" | "warnings"> {
  if (!isStateful(facts)) {
    return { counts: { total: inStandby ? Math.max(usual, exact) : exact, running: exact }, warnings: [] };
  }
  // A stateful group only ever sleeps and wakes: VMs made for one window could never be deleted.
  const warnings = exact > usual ? [`a stateful group cannot be scheduled beyond its ${countOf(usual)}`] : [];
  return { counts: { total: usual, running: Math.min(exact, usual) }, warnings };
}

function underAutoscaler(facts: Facts, goal: SizeGoal, bounds: SizeRange): SizeGoal {
  const { min, overlay } = boundsUnder(goal.demand, bounds);
  const { total, sleepers } = goal.present;
  // An autoscaler with only per-VM signals cannot grow from zero, so it gets its minimum before it is back on.
  const leftShort = total < min && (holdsAutoscalerOff(facts) || goal.borrowed !== undefined);
  if (leftShort || sleepers.length > 0) {
    return { ...goal, overlay: overlay.set(MODE, "OFF"), counts: allRunning(Math.max(total, min)) };
  }
  // Until the autoscaler is back on, it may yet be removed.
  return { ...goal, overlay, borrowed: holdsAutoscalerOff(facts) ? goal.borrowed : undefined };
}
