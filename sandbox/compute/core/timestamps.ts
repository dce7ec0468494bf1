import { Temporal } from "temporal-polyfill";

const HOUR = 3_600_000;
const pacificOffsets = new Map<number, number>();

function pacificOffsetHours(time: number): number {
  const hour = Math.floor(time / HOUR);
  const known = pacificOffsets.get(hour);
  if (known !== undefined) return known;
  const offset = offsetAt(time, "America/Los_Angeles") / HOUR;
  pacificOffsets.set(hour, offset);
  return offset;
}

/** Milliseconds ahead of UTC. */
export function offsetAt(time: number, timeZone: string): number {
  return Temporal.Instant.fromEpochMilliseconds(Math.floor(time)).toZonedDateTimeISO(timeZone).offsetNanoseconds / 1e6;
}

/** Compute writes every timestamp in Pacific time. */
export function timestamp(time: number): string {
  const offset = pacificOffsetHours(time);
  return new Date(time + offset * HOUR).toISOString().replace("Z", `-0${-offset}:00`);
}

export function optionalTimestamp(time: number | undefined): string | undefined {
  return time === undefined ? undefined : timestamp(time);
}
