import type { Recurrence } from "../../manifest/types.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import { BEFORE_ALL_YEARS, cronOf } from "../../time/cron.ts";
import { daysOf } from "../../time/days.ts";
import { durationMs } from "../../time/duration.ts";
import { firstFiringAfter, lastFiringBy, type Timetable } from "../../time/firings.ts";
import { zoneNamed } from "../../time/time-zone.ts";
import type { Openings, Window } from "./window.ts";

type Timed = DeepReadonly<Recurrence> & { start: string };

/** A later start never ends earlier, so no search has to walk through the windows that overlap. */
interface Calendar {
  starts: Timetable;
  leadMs: number;
  endOf(start: number): number | undefined;
  /** The windows that start at or before the result are the ones that are over at `instant`. */
  overBy(instant: number): number;
}

/** The windows that `start` opens. */
export function cronWindows(recurrence: Timed): Openings {
  const calendar = calendarOf(recurrence);
  const firstAfter = (instant: number): Window | undefined =>
    windowAt(calendar, firstFiringAfter(calendar.starts, instant));
  return {
    openAt(now) {
      const window = windowAt(calendar, lastFiringBy(calendar.starts, now + calendar.leadMs));
      return window && window.to > now ? window : undefined;
    },

    nextBoundary(now) {
      const closing = firstAfter(calendar.overBy(now));
      if (!closing) return undefined;
      if (closing.from > now) return closing.from;
      return Math.min(closing.to, firstAfter(now + calendar.leadMs)?.from ?? closing.to);
    },

    *since(from) {
      for (let window = firstAfter(calendar.overBy(from)); window; window = firstAfter(window.from + calendar.leadMs))
        yield window;
    },
  };
}

function windowAt(calendar: Calendar, start: number | undefined): Window | undefined {
  if (start === undefined) return undefined;
  const to = calendar.endOf(start);
  return to === undefined ? undefined : { from: start - calendar.leadMs, to };
}

function calendarOf({ start, end, duration = "0s", lead, except, timeZone = "UTC" }: Timed): Calendar {
  const zone = zoneNamed(timeZone);
  const starts = { cron: cronOf(start), zone, skippedDays: except && daysOf(except) };
  const leadMs = lead === undefined ? 0 : durationMs(lead);
  if (end === undefined) {
    const lengthMs = durationMs(duration);
    return { starts, leadMs, endOf: (instant) => instant + lengthMs, overBy: (instant) => instant - lengthMs };
  }
  const ends = { cron: cronOf(end), zone };
  return {
    starts,
    leadMs,
    endOf: (instant) => firstFiringAfter(ends, instant),
    overBy: (instant) => (lastFiringBy(ends, instant) ?? BEFORE_ALL_YEARS) - 1,
  };
}
