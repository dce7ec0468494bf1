import type { Counts } from "../../model/live-group.ts";
import { countOf } from "../../model/wording.ts";
import { isInitOnly } from "../fields/named.ts";
import type { Fields } from "../fields/paths.ts";
import type { Draft, Facts } from "../group/facts.ts";
import { isPaused } from "../group/permissions.ts";
import { isStateful, namedInstances } from "../group/traits.ts";
import type { SizeRange } from "../schedules/winning-schedule.ts";
import { boundsUnder, MODE, ownBounds } from "./bounds.ts";
import { openDemand, sizeDemand } from "./demand.ts";
import type { Headcount } from "./headcount.ts";

/** A size: exact counts, a range for the autoscaler, or neither where it is left to others. */
export interface SizeSetting {
  counts?: Counts;
  range?: SizeRange;
  /** What the autoscaler must be set to for it. */
  overlay: Fields;
  warnings?: string[];
}

/** The manifest's `targetSize`, if Drover keeps the group at that. */
export function namedSize({ record: { intent, live } }: Facts): number | undefined {
  return isInitOnly(intent.spec, "manager.targetSize") && !live.creating ? undefined : intent.spec.manager?.targetSize;
}

/** The size outside any window, where no autoscaler decides it. */
export function usualSize(facts: Facts): number | undefined {
  const size = ownBounds(facts) ? undefined : (namedSize(facts) ?? facts.record.live.size.borrowed);
  // VMs that a window added may have been named since, and no size takes those away.
  return size === undefined ? undefined : Math.max(size, namedInstances(facts.record).length);
}

/** What the manifest and its schedules ask for now. */
export function scheduledSetting(facts: Facts, present: Headcount): SizeSetting {
  const demand = openDemand(facts.record, facts.now);
  const bounds = ownBounds(facts);
  const usual = usualSize(facts);
  // With no autoscaler to bound, a minimum is a floor under the size that would otherwise hold.
  if (!bounds && demand?.min !== undefined) {
    return { ...countsOverFloor(facts, present, demand.min, allRunning(usual ?? present.total)), overlay: new Map() };
  }
  if (demand?.size !== undefined) {
    const counted = exactCounts(facts, present, demand.size, usual ?? present.total, demand.standby !== undefined);
    return { ...counted, overlay: new Map(bounds ? [[MODE, "OFF"]] : []) };
  }
  if (bounds) return boundsUnder(demand, bounds);
  const total = usual ?? (present.sleepers.length > 0 ? present.total : undefined);
  return { counts: total === undefined ? undefined : allRunning(total), overlay: new Map() };
}

/** A window may ask for the very size that has drifted, which is then work even where drift is not repaired. */
export function askAfreshAsWindowOpens({ record, now }: Draft): void {
  const { schedule, size } = sizeDemand(record, now) ?? {};
  const last = record.status.size;
  const opens = schedule !== last?.schedule && last?.owner !== "override";
  if (schedule && size !== undefined && opens && !isPaused(record)) delete record.live.size.confirmed;
}

export function allRunning(total: number): Counts {
  return { total, running: total };
}

export function countsOf({ total, awake }: Headcount): Counts {
  return { total, running: awake };
}

export function hasCounts({ total, awake }: Headcount, counts: Counts): boolean {
  return total === counts.total && awake === counts.running;
}

interface Counted {
  counts: Counts;
  warnings?: string[];
}

/** For `exact` running VMs, in a group that has `usual` otherwise. */
export function exactCounts(
  facts: Facts,
  present: Headcount,
  exact: number,
  usual: number,
  inStandby: boolean,
): Counted {
  if (!isStateful(facts)) return { counts: { total: inStandby ? Math.max(usual, exact) : exact, running: exact } };
  // A stateful group only ever sleeps and wakes: VMs made for one window could never be deleted.
  // Those that were made for it before the group became stateful stay until it ends.
  const hasGrown = present.total > (facts.record.live.size.borrowed ?? Infinity);
  const total = hasGrown ? Math.max(usual, present.total) : usual;
  const warnings = exact > total ? [`a stateful group cannot be scheduled beyond its ${countOf(total)}`] : [];
  return { counts: { total, running: Math.min(exact, total) }, warnings };
}

/** For at least `least` running VMs, in a group that has `base` otherwise. A floor puts no VM to sleep. */
export function countsOverFloor(facts: Facts, present: Headcount, least: number, base: Counts): Counted {
  const running = Math.max(least, base.running);
  const counted = exactCounts(facts, present, running, base.total, true);
  return running < base.total ? counted : { ...counted, counts: allRunning(counted.counts.total) };
}
