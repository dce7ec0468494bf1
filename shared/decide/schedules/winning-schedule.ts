import type { ScheduleSpec, Spec } from "../../manifest/types.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import { openWindow, type Window } from "./windows.ts";

/** The fewest and the most VMs that may be running. */
export interface SizeRange {
  min: number;
  max: number;
}

/** Of the schedules open at `now`, the one that keeps the most VMs running. */
export function winningSchedule(
  spec: DeepReadonly<Spec>,
  now: number,
): { schedule: DeepReadonly<ScheduleSpec>; window: Window } | undefined {
  for (const schedule of schedulesByRank(spec)) {
    const window = openWindow(schedule, now);
    if (window) return { schedule, window };
  }
  return undefined;
}

/** Strongest first. A tie goes to the higher maximum, then to standby, which deletes nothing, then to the first listed. */
export function schedulesByRank(spec: DeepReadonly<Spec>): DeepReadonly<ScheduleSpec>[] {
  return (spec.schedules ?? [])
    .map((schedule) => ({ schedule, ...runningUnder(schedule, spec), standby: schedule.standby ? 1 : 0 }))
    .sort((a, b) => b.min - a.min || b.max - a.max || b.standby - a.standby)
    .map(({ schedule }) => schedule);
}

/** A bound that the schedule leaves out is the autoscaler's own, moved as far as the other bound requires. */
export function runningUnder(schedule: DeepReadonly<ScheduleSpec>, spec: DeepReadonly<Spec>): SizeRange {
  if (schedule.size !== undefined || schedule.standby) return { min: schedule.size ?? 0, max: schedule.size ?? 0 };
  const policy = spec.autoscaler?.autoscalingPolicy;
  const min = schedule.min ?? Math.min(policy?.minNumReplicas ?? 0, schedule.max ?? Infinity);
  return { min, max: schedule.max ?? Math.max(policy?.maxNumReplicas ?? 0, min) };
}
