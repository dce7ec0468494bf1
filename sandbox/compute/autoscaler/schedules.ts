import { isDeepStrictEqual } from "node:util";
import { optionalTimestamp } from "../core/timestamps.ts";
import type { Json } from "../core/types.ts";
import { type Cron, nextStart, parseCron } from "./cron.ts";
import type { ScheduleSpec } from "./spec.ts";

interface Schedule {
  spec: ScheduleSpec;
  cron: Cron;
  lastStart: number | undefined;
  nextStart: number | undefined;
}

const endOf = ({ lastStart = Number.NEGATIVE_INFINITY, spec }: Schedule): number => lastStart + spec.durationSec * 1000;

/** An autoscaler's scaling schedules, each with its place in time. */
export class Schedules {
  private byName = new Map<string, Schedule>();

  replace(specs: Record<string, ScheduleSpec>, now: number): void {
    const entries = Object.entries(specs).map(([name, spec]): [string, Schedule] => {
      const known = this.byName.get(name);
      if (known && isDeepStrictEqual(known.spec, spec)) return [name, known];
      const cron = parseCron(spec.schedule);
      // Looking back one duration finds the window that the schedule may have been created inside.
      const first = spec.disabled ? undefined : nextStart(cron, spec.timeZone, now - spec.durationSec * 1000);
      return [name, { spec, cron, lastStart: undefined, nextStart: first }];
    });
    this.byName = new Map(entries);
  }

  /** The most VMs that an open window requires. */
  floorAt(now: number): number {
    const open = this.advancedTo(now).filter((schedule) => endOf(schedule) > now);
    return Math.max(0, ...open.map(({ spec }) => spec.minRequiredReplicas));
  }

  boundariesAfter(now: number): number[] {
    const boundaries = this.advancedTo(now).flatMap((schedule) => [schedule.nextStart ?? now, endOf(schedule)]);
    return boundaries.filter((time) => time > now);
  }

  statusAt(now: number): Json | undefined {
    if (this.advancedTo(now).length === 0) return undefined;
    const entries = [...this.byName].map(([name, schedule]) => [
      name,
      {
        state: stateOf(schedule, now),
        nextStartTime: optionalTimestamp(schedule.nextStart) ?? "",
        lastStartTime: optionalTimestamp(schedule.lastStart) ?? "",
      },
    ]);
    return Object.fromEntries(entries);
  }

  private advancedTo(now: number): Schedule[] {
    const schedules = [...this.byName.values()];
    for (const schedule of schedules) {
      while (schedule.nextStart !== undefined && schedule.nextStart <= now) {
        schedule.lastStart = schedule.nextStart;
        schedule.nextStart = nextStart(schedule.cron, schedule.spec.timeZone, schedule.lastStart);
      }
    }
    return schedules;
  }
}

function stateOf(schedule: Schedule, now: number): string {
  if (schedule.spec.disabled) return "DISABLED";
  if (endOf(schedule) > now) return "ACTIVE";
  return schedule.nextStart === undefined ? "OBSOLETE" : "READY";
}
