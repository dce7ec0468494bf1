import { DAY, HOUR, MINUTE, SECOND } from "./duration.ts";
import { memoize } from "./memoize.ts";

/** How far a zone's clocks are ahead of UTC at an instant, in milliseconds. */
export type Zone = (instant: number) => number;

/** The offsets at either end of one UTC day. No zone changes its clocks twice in a day. */
interface DayOffsets {
  before: number;
  after: number;
  changeAt: number;
}

const REMEMBERED_ZONES = 160;
const REMEMBERED_DAYS = 800;

/** Throws a RangeError for an unknown name. Asking Intl is slow, so each day is asked about once. */
export const zoneNamed: (name: string) => Zone = memoize(REMEMBERED_ZONES, (timeZone: string): Zone => {
  if (timeZone === "UTC") return () => 0;
  const format = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset", year: "numeric" });
  const offsetsOn = memoize(REMEMBERED_DAYS, (day: number) => dayOffsets(format, day * DAY));
  return (instant) => {
    const { before, after, changeAt } = offsetsOn(Math.floor(instant / DAY));
    return instant < changeAt ? before : after;
  };
});

function dayOffsets(format: Intl.DateTimeFormat, midnight: number): DayOffsets {
  let unchangedAt = midnight;
  let changeAt = midnight + DAY;
  const before = readOffset(format, unchangedAt);
  const after = readOffset(format, changeAt);
  while (before !== after && changeAt - unchangedAt > 1) {
    const middle = Math.floor((unchangedAt + changeAt) / 2);
    if (readOffset(format, middle) === before) unchangedAt = middle;
    else changeAt = middle;
  }
  return { before, after, changeAt };
}

function readOffset(format: Intl.DateTimeFormat, instant: number): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(format.format(instant)) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND);
}

/**
 * When the zone's clocks show `wall`, a reading in milliseconds as if they were in UTC. By Google's rules, a reading
 * that a clock change skips comes later by the gap, and one that it repeats means the first time.
 */
export function instantOf(zone: Zone, wall: number): number {
  const before = zone(wall - DAY);
  const after = zone(wall + DAY);
  const onlyAfterChange = before !== after && zone(wall - before) !== before && zone(wall - after) === after;
  return wall - (onlyAfterChange ? after : before);
}
