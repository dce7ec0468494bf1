import { digest, sameJson } from "../../model/digest.ts";
import type { Counts, Displaced } from "../../model/live-group.ts";
import type { Fields } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { isPaused, repairsDrift } from "../group/permissions.ts";
import { attachedAutoscaler, isStateful } from "../group/traits.ts";
import {
  askedScaling,
  foundScaling,
  isScaling,
  liveScaling,
  MAX,
  MIN,
  MODE,
  SCALING_PATHS,
  type Scaling,
} from "./bounds.ts";
import { openDemand, sizeDemand } from "./demand.ts";
import type { Headcount } from "./headcount.ts";
import { allRunning, countsOf, countsOverFloor, exactCounts, type SizeSetting, usualSize } from "./setting.ts";

// An override is laid over what the group would have without it, and not over the manifest. So it takes nothing that a
// pause holds back with it, undoes no drift that is left standing, and its end goes back to just what it displaced.

/** What the group would have now without the override. */
interface Base {
  counts: Counts;
  scaling: Scaling;
}

/** What `--min` and `--wake` ask for. They only ever add to the base. */
interface Floor {
  min: number;
  wake: boolean;
  /** It wakes no more VMs than this. */
  wakeAtMost?: number;
}

/** The counts that would be wanted under the override, were it not for a pause or for drift that is left standing. */
export interface Deferred {
  counts: Counts;
  isDrift: boolean;
}

export interface OverrideSetting extends SizeSetting {
  deferred?: Deferred;
}

/** The size from when an override begins until what it displaced is back. */
export function overrideSetting(facts: Facts, present: Headcount, scheduled: SizeSetting): OverrideSetting {
  const displaced = facts.record.live.displaced ?? asFound(facts, present);
  const paths = isAutoscalerGone(facts) && !repairsDrift(facts.record) ? [] : SCALING_PATHS;
  const scaling = Object.fromEntries(paths.map((path) => [path, displaced.scaling[path]?.value]));
  const base = { counts: displaced.counts.value, scaling };
  const isAsAsked = !scheduled.counts || sameJson(scheduled.counts, base.counts);
  if (isStateful(facts) && (!isAsAsked || !scheduled.counts)) base.counts = withEveryVm(base.counts, present);
  const { wanted, ...setting } = over(facts, present, scheduled, base, isPaused(facts.record));
  const overlay = overlayFor(facts, scheduled, base.scaling, wanted);
  if (isAsAsked || !scheduled.counts || !setting.counts) return { ...setting, overlay };

  const { counts } = over(facts, present, scheduled, { counts: scheduled.counts, scaling }, false);
  const isDrift = displaced.counts.confirmed === digest(scheduled.counts);
  return {
    ...setting,
    overlay,
    deferred: counts && !sameJson(counts, setting.counts) ? { counts, isDrift } : undefined,
  };
}

/** What an override displaces as it begins. */
export function asFound(facts: Facts, present: Headcount): Displaced {
  const { size, autoscaler } = facts.record.live;
  const found = liveScaling(facts);
  const scaling = SCALING_PATHS.map((path) => [path, { value: found[path], confirmed: autoscaler.confirmed[path] }]);
  return { counts: { value: countsOf(present), confirmed: size.confirmed }, scaling: Object.fromEntries(scaling) };
}

/** No override makes or deletes a stateful VM. */
export function withEveryVm({ total, running }: Counts, present: Headcount): Counts {
  return { total: present.total, running: running < total ? Math.min(running, present.total) : present.total };
}

type Laid = Omit<SizeSetting, "overlay"> & { wanted: Scaling };

function over(facts: Facts, present: Headcount, scheduled: SizeSetting, base: Base, paused: boolean): Laid {
  const { record, now } = facts;
  const demand = sizeDemand(record, now);
  const window = openDemand(record, now);
  const own = ownScaling(facts, scheduled, base, paused);
  const hasScaler = isScaling(own) || isScaling(base.scaling);

  if (demand?.owner === "override" && demand.size !== undefined) {
    // An override changes how many VMs a standby window leaves running, and the rest go on sleeping.
    const hasSleepers = !isScaling(base.scaling) && base.counts.running < base.counts.total;
    const inStandby = window?.standby !== undefined || hasSleepers;
    const counted = exactCounts(facts, present, demand.size, base.counts.total, inStandby);
    return { ...counted, wanted: hasScaler ? { ...base.scaling, [MODE]: "OFF" } : base.scaling };
  }
  const floor = demand?.owner === "override" ? floorOf(facts) : floorAfterwards(facts, present, base);
  if (!floor) {
    const { scaling, counts } = base;
    const range = { min: Number(scaling[MIN]), max: Number(scaling[MAX]) };
    return isScaling(scaling) ? { range, wanted: scaling } : { counts, wanted: scaling };
  }
  // A floor must not take a shrink through a pause with it, nor the VMs that a deleted autoscaler gave the group.
  const keepsAll = (paused || isAutoscalerGone(facts)) && demand?.owner === "override";
  if (hasScaler) {
    const standing = keepsAll && isScaling(base.scaling) ? standingMinimum(facts, own) : 0;
    return scalingOver(facts, base, own, { ...floor, min: Math.max(floor.min, standing) });
  }

  const usual = paused ? usualUnderPause(facts, present, base) : window && usualSize(facts);
  const awake = floor.wake ? Math.min(usual ?? base.counts.total, floor.wakeAtMost ?? Infinity) : 0;
  const least = Math.max(floor.min, awake, keepsAll ? present.awake : 0);
  const total = Math.max(base.counts.total, keepsAll ? present.total : 0);
  return { ...countsOverFloor(facts, present, least, { ...base.counts, total }), wanted: base.scaling };
}

/** The autoscaler's minimum as it is now, less what a window or an override has added. */
function standingMinimum(facts: Facts, own: Scaling): number {
  return Math.min(Number(liveScaling(facts)[MIN] ?? 0), Number(own[MIN] ?? 0));
}

/** A pause holds back a size that the manifest has gained since the window opened, but not the VMs already woken for it. */
function usualUnderPause({ record }: Facts, present: Headcount, { counts }: Base): number | undefined {
  const { borrowed } = record.live.size;
  return borrowed === undefined ? undefined : Math.max(borrowed, Math.min(present.awake, counts.total));
}

/** The autoscaler's settings outside any window. */
function ownScaling(facts: Facts, scheduled: SizeSetting, base: Base, paused: boolean): Scaling {
  const own = (path: string): unknown => {
    if (paused) return foundScaling(facts)[path];
    return (scheduled.overlay.has(path) ? askedScaling(facts) : base.scaling)[path];
  };
  return isAutoscalerGone(facts) ? {} : Object.fromEntries(SCALING_PATHS.map((path) => [path, own(path)]));
}

/** One that someone has deleted bounds nothing, for as long as that is left standing. */
export function isAutoscalerGone(facts: Facts): boolean {
  return !attachedAutoscaler(facts) && facts.record.live.autoscaler.exists === true;
}

function floorOf({ record, now }: Facts): Floor {
  const { override } = record.intent;
  const floors = [override, ...(override?.keeps ?? []).filter(({ until }) => now < until)];
  return { min: Math.max(...floors.map((one) => one?.min ?? 0)), wake: floors.some((one) => one?.wake) };
}

/** A pause can keep a group asleep after its window has closed, but nothing asks to put a woken one back. */
function floorAfterwards({ record, now }: Facts, present: Headcount, { counts }: Base): Floor | undefined {
  const staysAwake = isPaused(record) && !openDemand(record, now) && present.awake > counts.running;
  return staysAwake ? { min: 0, wake: true, wakeAtMost: present.awake } : undefined;
}

/** The autoscaler is on, between bounds that let it remove no VM that the base would have kept. */
function scalingOver({ record }: Facts, { counts, scaling }: Base, own: Scaling, floor: Floor): Laid {
  const wasOn = isScaling(scaling);
  const slept = counts.running < counts.total ? (record.live.size.borrowed ?? 0) : 0;
  const kept = wasOn ? Number(scaling[MIN]) : Math.max(counts.running, slept);
  const min = Math.max(kept, floor.min, floor.wake ? Number(own[MIN] ?? 0) : 0);
  const max = Math.max(min, Number(scaling[MAX] ?? 0), Number(own[MAX] ?? 0));
  return { range: { min, max }, wanted: { [MODE]: (wasOn ? scaling : own)[MODE], [MIN]: min, [MAX]: max } };
}

/** A setting that the override leaves as it is stays the manifest's business, so that its drift is still reported. */
function overlayFor(facts: Facts, scheduled: SizeSetting, base: Scaling, wanted: Scaling): Fields {
  const { borrowed } = facts.record.live.autoscaler;
  const asked = askedScaling(facts);
  const isLaidOver = (path: string): boolean =>
    wanted[path] !== base[path] || scheduled.overlay.has(path) || (path in borrowed && wanted[path] !== asked[path]);
  const paths = SCALING_PATHS.filter((path) => wanted[path] !== undefined && isLaidOver(path));
  return new Map(paths.map((path) => [path, wanted[path]]));
}

/** What the base would be if nothing held the manifest and its schedules back. Undefined counts are left to others. */
export function scheduledBase(facts: Facts, present: Headcount, { counts, overlay }: SizeSetting): Partial<Base> {
  return {
    counts: counts ?? (isStateful(facts) ? allRunning(present.total) : undefined),
    scaling: { ...askedScaling(facts), ...Object.fromEntries(overlay) },
  };
}
