import { type Cron, type Direction, nearestMatch } from "./cron.ts";
import { DAY } from "./duration.ts";
import { instantOf, type Zone } from "./time-zone.ts";

/** A cron on the clocks of one zone. */
export interface Timetable {
  cron: Cron;
  zone: Zone;
  /** Local dates without a firing, each as that date's midnight in UTC. */
  skippedDays?: Pick<ReadonlySet<number>, "has">;
}

export function firstFiringAfter(timetable: Timetable, instant: number): number | undefined {
  return nearestFiring(timetable, Math.floor(instant) + 1, 1);
}

export function lastFiringBy(timetable: Timetable, instant: number): number | undefined {
  return nearestFiring(timetable, instant, -1);
}

/**
 * Around a clock change, readings and instants are not in the same order: a skipped 02:30 comes after 03:00.
 * So this tries every reading that either offset could turn into the answer. On other days that is one reading.
 */
function nearestFiring(timetable: Timetable, origin: number, direction: Direction): number | undefined {
  const { cron, zone, skippedDays } = timetable;
  const nearer = direction > 0 ? Math.min : Math.max;
  const farther = direction > 0 ? Math.max : Math.min;

  let best: number | undefined;
  let wall = nearestMatch(cron, origin + nearer(zone(origin - DAY), zone(origin + DAY)), direction, skippedDays);
  while (wall !== undefined) {
    const instant = instantOf(zone, wall);
    if ((instant - origin) * direction >= 0) best = nearer(best ?? instant, instant);
    if (best !== undefined) {
      const lastRival = best + farther(zone(best - DAY), zone(best + DAY));
      if ((wall - lastRival) * direction >= 0) break;
    }
    wall = nearestMatch(cron, wall + direction, direction, skippedDays);
  }
  return best;
}
