import { DAY } from "./duration.ts";
import { nextHoliday } from "./holidays.ts";

export const HOLIDAYS = "holidays/";

/** A set of local dates, each as that date's midnight in UTC. */
export interface Days {
  has(day: number): boolean;
  firstFrom(day: number): number | undefined;
}

/** Each entry is a date, `FIRST..LAST` or `holidays/REGION`, and validation has passed it. */
export function daysOf(entries: readonly string[]): Days {
  const finders = entries.map((entry): Days["firstFrom"] => {
    if (entry.startsWith(HOLIDAYS)) return (day) => nextHoliday(entry.slice(HOLIDAYS.length).toUpperCase(), day);
    const [first = 0, last = first] = datesIn(entry).map(Date.parse);
    return (day) => (day > last ? undefined : Math.max(day, first));
  });
  function firstFrom(day: number): number | undefined {
    const first = finders.reduce((soonest, find) => Math.min(soonest, find(day) ?? Infinity), Infinity);
    return first === Infinity ? undefined : first;
  }
  return { firstFrom, has: (day) => firstFrom(day) === day };
}

export function datesIn(entry: string): string[] {
  return entry.split("..").map((date) => date.trim());
}

export function dayOf(reading: number): number {
  return Math.floor(reading / DAY) * DAY;
}
