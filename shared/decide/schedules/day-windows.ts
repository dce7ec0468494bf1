import type { Recurrence } from "../../manifest/types.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import { dayOf, daysOf } from "../../time/days.ts";
import { DAY, durationMs } from "../../time/duration.ts";
import { instantOf, zoneNamed } from "../../time/time-zone.ts";
import type { Openings, Window } from "./window.ts";

/** The windows of `allDay`: one for each day, from midnight to midnight by the local clock. */
export function dayWindows({ allDay = [], lead, timeZone = "UTC" }: DeepReadonly<Recurrence>): Openings {
  const [days, zone] = [daysOf(allDay), zoneNamed(timeZone)];
  const leadMs = lead === undefined ? 0 : durationMs(lead);

  function* since(from: number): Generator<Window> {
    for (let day = days.firstFrom(dayOf(from + zone(from))); day !== undefined; day = days.firstFrom(day + DAY)) {
      const window = { from: instantOf(zone, day) - leadMs, to: instantOf(zone, day + DAY) };
      if (window.to > from) yield window;
    }
  }

  return {
    since,
    openAt(now) {
      const [first] = since(now);
      return first && first.from <= now ? first : undefined;
    },
    nextBoundary(now) {
      const [first] = since(now);
      return first && (first.from > now ? first.from : first.to);
    },
  };
}
