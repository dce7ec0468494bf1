import type { StandbyMode } from "../../manifest/types.ts";
import type { Manager } from "../../model/compute.ts";
import type { Counts } from "../../model/live-group.ts";
import type { SizeStatus } from "../../model/status.ts";
import type { Fields } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { isPaused, mayUpdate } from "../group/permissions.ts";
import { type Requested, requestedVms } from "../group/resize-requests.ts";
import { isStateful } from "../group/traits.ts";
import type { Turnover } from "../instances/work.ts";
import { underAutoscaler } from "./autoscaled.ts";
import { openDemand, type SizeDemand, sizeDemand } from "./demand.ts";
import { type Headcount, headcount } from "./headcount.ts";
import { type Deferred, type OverrideSetting, overrideSetting } from "./override.ts";
import { namedSize, scheduledSetting } from "./setting.ts";

export interface SizeGoal {
  owner: SizeStatus["owner"];
  demand?: SizeDemand;
  /** Absent if others decide. */
  counts?: Counts;
  /** The size that the autoscaler keeps the group within, or is about to. */
  ceiling?: number;
  deferred?: Deferred;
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
  const { size } = record.live;
  const { override } = record.intent;
  const demand = sizeDemand(record, now);
  const named = namedSize(facts);
  const present = headcount(facts, manager, turnover, named);
  const scheduled = scheduledSetting(facts, present);
  const { range, ...setting }: OverrideSetting =
    override && !override.restored ? overrideSetting(facts, present, scheduled) : scheduled;
  const usualOwner = named === undefined ? "none" : "targetSize";
  const goal: SizeGoal = {
    ...setting,
    owner: demand?.owner ?? (scheduled.range ? "autoscaler" : usualOwner),
    demand,
    present,
    standby: openDemand(record, now)?.standby ?? "stop",
    borrowed: size.borrowed,
    warnings: setting.warnings ?? [],
  };
  if (range) return { ...goal, ...underAutoscaler(facts, present, goal.overlay, range) };
  return takesSizeOver(facts, goal) ? { ...goal, borrowed: size.borrowed ?? present.total } : goal;
}

/** Some of the group's VMs are asleep, or should be. */
export function isSleeping({ record }: Facts, { counts }: SizeGoal): boolean {
  return (counts !== undefined && counts.running < counts.total) || record.live.asleep.length > 0;
}

/** The size to go back to is kept from the moment that Drover is free to change it. An autoscaler may be gone by then. */
function takesSizeOver(facts: Facts, { demand, counts, present }: SizeGoal): boolean {
  if (!demand || !counts || (demand.owner === "schedule" && (demand.size ?? demand.min) === undefined)) return false;
  // The VMs of a resize request leave by themselves, and must not be made again when the window ends.
  if (requestedVms(facts, present.total - counts.running)) return false;
  return mayUpdate(facts.record) && (demand.owner === "override" || !isPaused(facts.record)) && !isStateful(facts);
}
