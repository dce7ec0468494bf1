import type { Recurrence } from "../../manifest/types.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import { cronWindows } from "./cron-windows.ts";
import { dayWindows } from "./day-windows.ts";
import type { Openings, Window } from "./window.ts";

export type { Window };

/** Windows may follow each other for ever. One that is cut short here is only looked at once more. */
const MAX_JOINED = 400;

/** Of the windows open at `now`, the one that ends last. With `allDay`, it ends with those that follow without a gap. */
export function openWindow(recurrence: DeepReadonly<Recurrence>, now: number): Window | undefined {
  const sources = sourcesOf(recurrence);
  let window = lastToEnd(sources, now);
  for (let joined = 0; window && recurrence.allDay && joined < MAX_JOINED; joined++) {
    const next = lastToEnd(sources, window.to);
    if (!next) break;
    window = { from: window.from, to: next.to };
  }
  return window;
}

/** The first time after `now` at which a window opens or closes. */
export function nextBoundary(recurrence: DeepReadonly<Recurrence>, now: number): number | undefined {
  const joined = recurrence.allDay && openWindow(recurrence, now);
  const times = joined ? [joined.to] : sourcesOf(recurrence).flatMap((source) => source.nextBoundary(now) ?? []);
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** The first `limit` windows that are open at some time in the range, whole and in order. */
export function windowsBetween(
  recurrence: DeepReadonly<Recurrence>,
  from: number,
  to: number,
  limit = Infinity,
): Window[] {
  if (to <= from) return [];
  const windows = sourcesOf(recurrence).flatMap((source) => {
    const own: Window[] = [];
    for (const window of source.since(from)) {
      if (window.from >= to || own.length >= limit) break;
      own.push(window);
    }
    return own;
  });
  return windows.sort((a, b) => a.from - b.from).slice(0, limit);
}

/** Windows that touch or overlap become one. They must be in order. */
export function joinWindows(windows: Window[]): Window[] {
  const joined: Window[] = [];
  for (const { from, to } of windows) {
    const last = joined.at(-1);
    if (last && from <= last.to) last.to = Math.max(last.to, to);
    else joined.push({ from, to });
  }
  return joined;
}

function sourcesOf(recurrence: DeepReadonly<Recurrence>): Openings[] {
  const { start, allDay, disabled } = recurrence;
  if (disabled) return [];
  return [
    ...(start === undefined ? [] : [cronWindows({ ...recurrence, start })]),
    ...(allDay ? [dayWindows(recurrence)] : []),
  ];
}

function lastToEnd(sources: Openings[], now: number): Window | undefined {
  return sources.flatMap((source) => source.openAt(now) ?? []).sort((a, b) => b.to - a.to)[0];
}
