import { type GroupKey, groupKey } from "../../manifest/group-id.ts";
import type { Manifest, NativeSchedule, Recurrence, ScheduleSpec, Spec, StandbyMode } from "../../manifest/types.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import { DAY, HOUR } from "../../time/duration.ts";
import { memoize } from "../../time/memoize.ts";
import { joinWindows, type Window, windowsBetween } from "./windows.ts";
import { runningUnder, type SizeRange, schedulesByRank } from "./winning-schedule.ts";

export const MAX_PREVIEW_DAYS = 732;
export const MAX_PREVIEW_WINDOWS = 100_000;

/** The range is backwards or past a limit. The message is for the user. */
export class PreviewRefusal extends Error {}

/** A whole window, or several of one schedule that follow without a gap. It may reach outside the range. Times are ISO, in UTC, and `from` includes the lead. */
export interface PreviewWindow {
  schedule: string;
  from: string;
  to: string;
  timeZone: string;
  size?: number;
  min?: number;
  max?: number;
  standby?: StandbyMode;
  /** One of the autoscaler's own `scalingSchedules`, which only set a floor. */
  native?: true;
}

/** Between `min` and `max` VMs run. They differ only while an autoscaler decides. */
export interface SizeSpan extends SizeRange {
  from: string;
  to: string;
  /** The winning schedule; absent while the manifest's own settings hold. */
  schedule?: string;
  standby?: StandbyMode;
  /** The native schedule that raises `min`. */
  nativeSchedule?: string;
  /** In the outlook of a managed group: what outranks its schedules. */
  heldBy?: "override" | "pause";
}

export interface SchedulePreview {
  group: GroupKey;
  from: string;
  to: string;
  windows: PreviewWindow[];
  /** Covers the range, except where the manifest sets no size and no schedule is open. */
  timeline: SizeSpan[];
  /** Absent when the manifest sets no size to compare with. `saved` is negative when the schedules add VMs. */
  vmHours?: { baseline: number; scheduled: number; saved: number };
  /** What `vmHours` rests on, as a sentence. */
  assumption: string;
}

interface Source {
  name: string;
  recurrence: DeepReadonly<Recurrence>;
  sets: Pick<PreviewWindow, "size" | "min" | "max" | "standby" | "native">;
  /** Absent for a native schedule. */
  schedule?: DeepReadonly<ScheduleSpec>;
}

interface Opening extends Window {
  source: Source;
}

export type Setting = Omit<SizeSpan, "from" | "to">;
export type Stretch = Window & { setting: Setting };

/** What the manifest's schedules would do between two instants. Throws a `PreviewRefusal` for a range it cannot show. */
export function previewSchedules({ metadata, spec }: Manifest, from: number, to: number): SchedulePreview {
  if (!(from < to)) throw new PreviewRefusal("A preview must end after it starts");
  if (to - from > MAX_PREVIEW_DAYS * DAY) {
    const days = Math.ceil((to - from) / DAY);
    throw new PreviewRefusal(`The range is ${days} days, but a preview covers at most ${MAX_PREVIEW_DAYS}`);
  }
  const sources = sourcesByRank(spec);
  const openings = openingsOf(sources, from, to);
  const stretches = stretchesOf(spec, sources, openings, { from, to });
  return {
    group: groupKey(metadata),
    from: iso(from),
    to: iso(to),
    windows: openings.map(({ source, from, to }) => ({
      schedule: source.name,
      from: iso(from),
      to: iso(to),
      timeZone: source.recurrence.timeZone ?? "UTC",
      ...source.sets,
    })),
    timeline: stretches.map(({ from, to, setting }) => ({ from: iso(from), to: iso(to), ...setting })),
    ...savings(spec, stretches, to - from),
  };
}

/** Drover's schedules and then the native ones, each with the strongest first. */
function sourcesByRank(spec: Spec): Source[] {
  const own = schedulesByRank(spec).map((schedule): Source => {
    const { name, size, min, max, standby } = schedule;
    const sets = Object.entries({ size, min, max, standby }).filter(([, value]) => value !== undefined);
    return { name, recurrence: schedule, sets: Object.fromEntries(sets), schedule };
  });
  const native = Object.entries(spec.autoscaler?.autoscalingPolicy.scalingSchedules ?? {})
    .sort(([, a], [, b]) => b.minRequiredReplicas - a.minRequiredReplicas)
    .map(([name, schedule]) => nativeSource(name, schedule));
  return [...own, ...native];
}

function nativeSource(name: string, native: NativeSchedule): Source {
  const { schedule: start, durationSec, minRequiredReplicas: min, timeZone, disabled } = native;
  return { name, recurrence: { start, duration: `${durationSec}s`, timeZone, disabled }, sets: { min, native: true } };
}

function openingsOf(sources: Source[], from: number, to: number): Opening[] {
  const openings: Opening[] = [];
  for (const source of sources) {
    const room = MAX_PREVIEW_WINDOWS - openings.length;
    const windows = windowsBetween(source.recurrence, from, to, room + 1);
    if (windows.length > room) {
      const limit = MAX_PREVIEW_WINDOWS.toLocaleString("en-US");
      throw new PreviewRefusal(
        `A preview lists at most ${limit} windows, and ${JSON.stringify(source.name)} takes it past that; shorten the range`,
      );
    }
    for (const window of joinWindows(windows)) openings.push({ from: window.from, to: window.to, source });
  }
  return openings.sort((a, b) => a.from - b.from);
}

/** Walks the boundaries in order, counting each source's open windows. */
function stretchesOf(spec: Spec, sources: Source[], openings: Opening[], range: Window): Stretch[] {
  const edges = openings
    .flatMap(({ from, to, source }) => [
      { at: Math.max(from, range.from), source, change: 1 },
      { at: Math.min(to, range.to), source, change: -1 },
    ])
    .sort((a, b) => a.at - b.at);
  const tallies = new Map(sources.map((source) => [source, { source, open: 0 }]));
  const own = [...tallies.values()].filter(({ source }) => source.schedule);
  const native = [...tallies.values()].filter(({ source }) => !source.schedule);
  const strongest = (among: typeof own): Source | undefined => among.find(({ open }) => open > 0)?.source;

  const stretches: Stretch[] = [];
  let reached = range.from;
  const advance = (to: number): void => {
    const setting = settingUnder(spec, strongest(own)?.schedule, strongest(native));
    const last = stretches.at(-1);
    if (last?.to === reached && sameSetting(last.setting, setting)) last.to = to;
    else if (setting) stretches.push({ from: reached, to, setting });
    reached = to;
  };
  for (const { at, source, change } of edges) {
    if (at > reached) advance(at);
    const tally = tallies.get(source);
    if (tally) tally.open += change;
  }
  if (range.to > reached) advance(range.to);
  return stretches;
}

function sameSetting(first: Setting, second: Setting | undefined): boolean {
  return (
    first.schedule === second?.schedule && first.nativeSchedule === second?.nativeSchedule && first.min === second?.min
  );
}

function settingUnder(
  spec: Spec,
  schedule: DeepReadonly<ScheduleSpec> | undefined,
  native: Source | undefined,
): Setting | undefined {
  const setting: Setting | undefined = schedule ? runningUnder(schedule, spec) : ownSize(spec);
  if (setting && schedule) setting.schedule = schedule.name;
  if (setting && schedule?.standby) setting.standby = schedule.standby;
  if (!setting || !native || !isAutoscaled(spec)) return setting;
  // Google holds a native schedule within the autoscaler's bounds.
  const floor = Math.min(native.sets.min ?? 0, setting.max);
  return floor > setting.min ? { ...setting, min: floor, nativeSchedule: native.name } : setting;
}

function isAutoscaled(spec: Spec): boolean {
  return spec.autoscaler !== undefined && spec.autoscaler.autoscalingPolicy.mode !== "OFF";
}

/** What runs while no schedule is open, if the manifest says. */
export function ownSize(spec: Spec): SizeRange | undefined {
  const policy = spec.autoscaler?.autoscalingPolicy;
  if (policy && isAutoscaled(spec)) return { min: policy.minNumReplicas ?? 0, max: policy.maxNumReplicas };
  const size = spec.manager?.targetSize ?? (spec.instances && Object.keys(spec.instances).length);
  return size === undefined ? undefined : { min: size, max: size };
}

export function savings(
  spec: Spec,
  stretches: Stretch[],
  rangeMs: number,
): Pick<SchedulePreview, "vmHours" | "assumption"> {
  const own = ownSize(spec);
  if (!own) return { assumption: "The manifest sets no size, so there is nothing to count savings against." };
  const hours = (vmMs: number): number => Math.round((vmMs / HOUR) * 100) / 100;
  const baselineMs = own.min * rangeMs;
  const scheduledMs = stretches.reduce((sum, { from, to, setting }) => sum + setting.min * (to - from), 0);
  const basis = isAutoscaled(spec)
    ? `the autoscaler's minimum of ${own.min}, as if load never asked for more`
    : `the manifest's size of ${own.min}`;
  return {
    vmHours: { baseline: hours(baselineMs), scheduled: hours(scheduledMs), saved: hours(baselineMs - scheduledMs) },
    assumption: `Counts running VMs against ${basis}. Disks and suspended memory are still billed.`,
  };
}

/** Formatting a date is slow, and a long preview has many times on each. */
const isoDate = memoize(MAX_PREVIEW_DAYS * 2, (day: number) => new Date(day * DAY).toISOString().slice(0, 11));
const isoTime = memoize(2048, (time: number) => new Date(time).toISOString().slice(11));

function iso(instant: number): string {
  const day = Math.floor(instant / DAY);
  return isoDate(day) + isoTime(instant - day * DAY);
}
