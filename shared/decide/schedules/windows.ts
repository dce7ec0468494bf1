import type { Recurrence } from "../../manifest/types.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import { BEFORE_ALL_YEARS, cronOf } from "../../time/cron.ts";
import { durationMs } from "../../time/duration.ts";
import { firstFiringAfter, lastFiringBy, type Timetable } from "../../time/firings.ts";
import { zoneNamed } from "../../time/time-zone.ts";

/** Open at `from`, which includes the lead, and closed at `to`. */
export interface Window {
  from: number;
  to: number;
}

/** A later start never ends earlier, so no search has to walk through the windows that overlap. */
interface Calendar {
  starts: Timetable;
  leadMs: number;
  endOf(start: number): number | undefined;
  /** The windows that start at or before the result are the ones that are over at `instant`. */
  overBy(instant: number): number;
}

/** Of the windows open at `now`, the one that ends last. */
export function openWindow(recurrence: DeepReadonly<Recurrence>, now: number): Window | undefined {
  if (recurrence.disabled) return undefined;
  const calendar = calendarOf(recurrence);
  const window = windowAt(calendar, lastFiringBy(calendar.starts, now + calendar.leadMs));
  return window && window.to > now ? window : undefined;
}

/** The first time after `now` at which a window opens or closes. */
export function nextBoundary(recurrence: DeepReadonly<Recurrence>, now: number): number | undefined {
  if (recurrence.disabled) return undefined;
  const calendar = calendarOf(recurrence);
  const closing = windowAt(calendar, firstFiringAfter(calendar.starts, calendar.overBy(now)));
  if (!closing) return undefined;
  if (closing.from > now) return closing.from;
  const opening = windowAt(calendar, firstFiringAfter(calendar.starts, now + calendar.leadMs));
  return Math.min(closing.to, opening?.from ?? closing.to);
}

/** The first `limit` windows that are open at some time in the range, whole and in order. */
export function windowsBetween(
  recurrence: DeepReadonly<Recurrence>,
  from: number,
  to: number,
  limit = Infinity,
): Window[] {
  if (recurrence.disabled || to <= from) return [];
  const calendar = calendarOf(recurrence);
  const windows: Window[] = [];
  let window = windowAt(calendar, firstFiringAfter(calendar.starts, calendar.overBy(from)));
  while (window && window.from < to && windows.length < limit) {
    windows.push(window);
    window = windowAt(calendar, firstFiringAfter(calendar.starts, window.from + calendar.leadMs));
  }
  return windows;
}

function windowAt(calendar: Calendar, start: number | undefined): Window | undefined {
  if (start === undefined) return undefined;
  const to = calendar.endOf(start);
  return to === undefined ? undefined : { from: start - calendar.leadMs, to };
}

function calendarOf({
  start,
  end,
  duration = "0s",
  lead,
  except,
  timeZone = "UTC",
}: DeepReadonly<Recurrence>): Calendar {
  const zone = zoneNamed(timeZone);
  const starts = { cron: cronOf(start), zone, skippedDays: except && new Set(except.map((date) => Date.parse(date))) };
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
