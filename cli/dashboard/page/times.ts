import { DAY } from "../../../shared/time/duration.ts";
import { memoize } from "../../../shared/time/memoize.ts";
import { instantOf, zoneNamed } from "../../../shared/time/time-zone.ts";
import { param } from "./address.ts";

export const ZONES = { utc: "UTC", mine: "My time zone", schedule: "The schedule's zone" } as const;

type Time = string | number;

/** Writes times in one zone. */
export interface Times {
  zone: string;
  /** `Mon 1 Mar, 20:00 CET` */
  full(time: Time): string;
  /** `20:00 CET` */
  clock(time: Time): string;
  /** `Mon 1` */
  day(time: Time): string;
  /** When each day that the range touches begins, and the last one ends. */
  midnights(from: number, to: number): number[];
}

/** In the zone that the address asks for. What has no schedule has UTC for that. */
export function timesFor(scheduleZone = "UTC"): Times {
  const zones: Record<string, string> = {
    mine: Intl.DateTimeFormat().resolvedOptions().timeZone,
    schedule: scheduleZone,
  };
  const choice = param("zone") ?? "";
  return timesIn((Object.hasOwn(zones, choice) && zones[choice]) || "UTC");
}

const timesIn = memoize(50, (timeZone: string): Times => {
  const writer = (options: Intl.DateTimeFormatOptions): ((time: Time) => string) => {
    const format = new Intl.DateTimeFormat("en-GB", { timeZone, hourCycle: "h23", ...options });
    return (time) => format.format(new Date(time));
  };
  const date = writer({ weekday: "short", day: "numeric", month: "short" });
  const clock = writer({ hour: "2-digit", minute: "2-digit", timeZoneName: "short" });
  const zone = zoneNamed(timeZone);
  return {
    zone: timeZone,
    full: (time) => `${date(time)}, ${clock(time)}`,
    clock,
    day: writer({ weekday: "short", day: "numeric" }),
    midnights(from, to) {
      const [first, last] = [Math.floor((from + zone(from)) / DAY), Math.ceil((to + zone(to)) / DAY)];
      return Array.from({ length: last - first + 1 }, (_, index) => instantOf(zone, (first + index) * DAY));
    },
  };
});
