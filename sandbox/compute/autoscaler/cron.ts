import { Temporal } from "temporal-polyfill";
import { invalid } from "../core/errors.ts";
import { offsetAt } from "../core/timestamps.ts";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
// Long enough to reach the next 29 February.
const SEARCH_YEARS = 8;

const monthNames = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
const weekdayNames = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];

/** The values each field allows. Undefined is `*`. */
type Field = Set<number> | undefined;
export type Cron = Record<"minutes" | "hours" | "days" | "months" | "weekdays" | "years", Field>;

/** Minute, hour, day, month, weekday and an optional year. */
export function parseCron(text: string): Cron {
  const malformed = (): Error => invalid("scalingSchedules.schedule", `'${text}'. Invalid cron expression.`);

  function field(source: string | undefined, low: number, high: number, names: string[] = []): Field {
    if (source === undefined) throw malformed();
    if (source === "*") return undefined;
    const read = (word: string): number => (names.includes(word) ? names.indexOf(word) + low : Number(word));
    const values = new Set<number>();
    for (const part of source.split(",")) {
      const match = /^(?:\*|(\w+)(?:-(\w+))?)(?:\/([1-9]\d*))?$/.exec(part);
      if (!match) throw malformed();
      const [, from, to, step] = match;
      const first = from ? read(from) : low;
      let last = from && !step ? first : high;
      if (to) last = to === "SUN" ? 7 : read(to);
      const sundayToSunday = names === weekdayNames && to !== undefined && first % 7 === 0 && last % 7 === 0;
      if (!(low <= first && first <= last && last <= high) || sundayToSunday) throw malformed();
      for (let value = first; value <= last; value += Number(step ?? 1)) values.add(value);
    }
    return values;
  }

  const [minute, hour, day, month, weekday, year = "*", ...extra] = text.trim().toUpperCase().split(/\s+/);
  if (extra.length > 0) throw malformed();
  const weekdays = field(weekday, 0, 7, weekdayNames);
  if (weekdays?.has(7)) weekdays.add(0);
  return {
    minutes: field(minute, 0, 59),
    hours: field(hour, 0, 23),
    days: field(day, 1, 31),
    months: field(month, 1, 12, monthNames),
    weekdays,
    years: field(year, 2000, 2036),
  };
}

const allows = (field: Field, value: number): boolean => field?.has(value) ?? true;

function matchesDate(cron: Cron, wall: Date): boolean {
  if (!allows(cron.years, wall.getUTCFullYear()) || !allows(cron.months, wall.getUTCMonth() + 1)) return false;
  const byDay = allows(cron.days, wall.getUTCDate());
  const byWeekday = allows(cron.weekdays, wall.getUTCDay());
  return cron.days && cron.weekdays ? byDay || byWeekday : byDay && byWeekday;
}

/** The first start after the given time. A skipped wall-clock time moves by the gap, and a repeated one runs once. */
export function nextStart(cron: Cron, timeZone: string, after: number): number | undefined {
  // Just after the clocks go forward, a start from inside the gap may still be to come.
  const offset = Math.min(offsetAt(after, timeZone), offsetAt(after - 2 * HOUR, timeZone));
  const lastYear = cron.years ? Math.max(...cron.years) : new Date(after).getUTCFullYear() + SEARCH_YEARS;
  const end = Date.UTC(lastYear + 1, 0);
  const nextWhole = (time: number, unit: number): number => (Math.floor(time / unit) + 1) * unit;

  let time = nextWhole(after + offset, MINUTE);
  while (time < end) {
    const wall = new Date(time);
    if (!matchesDate(cron, wall)) time = nextWhole(time, DAY);
    else if (!allows(cron.hours, wall.getUTCHours())) time = nextWhole(time, HOUR);
    else {
      const start = allows(cron.minutes, wall.getUTCMinutes()) ? instantOf(wall, timeZone) : after;
      if (start > after) return start;
      time += MINUTE;
    }
  }
  return undefined;
}

function instantOf(wall: Date, timeZone: string): number {
  return Temporal.PlainDateTime.from(wall.toISOString().slice(0, 16)).toZonedDateTime(timeZone).epochMilliseconds;
}
