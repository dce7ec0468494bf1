import { DAY, MINUTE } from "./duration.ts";
import { memoize } from "./memoize.ts";

/** Google's dialect: minute, hour, day, month, weekday and an optional year. It knows nothing of time zones. */
export interface Cron {
  /** Milliseconds after midnight, ascending. */
  times: readonly number[];
  /** Each is absent where the field is `*`. Months count from 1, and Sunday is 0. */
  days?: ReadonlySet<number>;
  months?: ReadonlySet<number>;
  weekdays?: ReadonlySet<number>;
  years?: ReadonlySet<number>;
}

export type ParsedCron = { cron: Cron } | { error: string };
/** 1 looks forward in time and -1 back. */
export type Direction = 1 | -1;

interface Field {
  name: string;
  min: number;
  max: number;
  /** For `min` and upward. */
  words?: string[];
}

const MONTHS = "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER".split(" ");
const WEEKDAYS = "SUNDAY MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY".split(" ");
const WEEKDAY: Field = { name: "weekday", min: 0, max: 7, words: WEEKDAYS };
const YEAR: Field = { name: "year", min: 2000, max: 2036 };
const FIELDS: Field[] = [
  { name: "minute", min: 0, max: 59 },
  { name: "hour", min: 0, max: 23 },
  { name: "day", min: 1, max: 31 },
  { name: "month", min: 1, max: 12, words: MONTHS },
  WEEKDAY,
  YEAR,
];

const MAX_LENGTH = 1000;
const LAYOUT = 'minute, hour, day, month, weekday and an optional year, as in "30 8 * * MON-FRI"';
const SECONDS_HINT = "The sixth field is the year: there is no seconds field, so drop the first if it means seconds";
/** A day before the first year that a cron can name, so that it is earlier in every time zone. */
export const BEFORE_ALL_YEARS = Date.UTC(YEAR.min, 0, 0);
export const AFTER_ALL_YEARS = Date.UTC(YEAR.max + 1, 0, 2);
/** The rarest cron without a year is 29 February, which can skip one leap year. */
const MAX_GAP_MS = 8 * 366 * DAY;

class CronError extends Error {}

const parseOnce = memoize(1024, (text: string): ParsedCron => {
  const parts = text.split(/\s+/).filter(Boolean);
  try {
    return { cron: readCron(parts) };
  } catch (error) {
    if (!(error instanceof CronError)) throw error;
    const leadingSeconds = parts.length === 7 || (parts.length === 6 && !/\d{4}/.test(parts[5] ?? ""));
    return { error: leadingSeconds ? `${error.message}. ${SECONDS_HINT}` : error.message };
  }
});

/** An error reads on from the field's name: "has hour 25, but ...". */
export function parseCron(text: string): ParsedCron {
  if (text.length > MAX_LENGTH) return { error: `is ${text.length} characters long, but the limit is ${MAX_LENGTH}` };
  return parseOnce(text);
}

/** For text that validation has passed. */
export function cronOf(text: string): Cron {
  const parsed = parseCron(text);
  if ("error" in parsed) throw new RangeError(`The cron ${JSON.stringify(text)} ${parsed.error}`);
  return parsed.cron;
}

function readCron(parts: string[]): Cron {
  const [first = ""] = parts;
  if (first.startsWith("@")) throw new CronError(`uses the shorthand ${JSON.stringify(first)}; write ${LAYOUT}`);
  if (/^(CRON_)?TZ=/i.test(first)) throw new CronError("starts with a time zone; move that to timeZone");
  if (parts.length < 5 || parts.length > 6) {
    throw new CronError(`has ${parts.length} ${parts.length === 1 ? "field" : "fields"}, but a cron has ${LAYOUT}`);
  }
  const [minutes, hours, days, months, weekdays, years] = FIELDS.map((field, index) => readField(field, parts[index]));
  const times = sequence(0, 23, 1)
    .filter((hour) => allows(hours, hour))
    .flatMap((hour) => sequence(hour * 60, hour * 60 + 59, 1))
    .filter((minute) => allows(minutes, minute % 60))
    .map((minute) => minute * MINUTE);
  const cron = { times, days, months, weekdays, years };
  if (nearestMatch(cron, BEFORE_ALL_YEARS, 1) === undefined) {
    throw new CronError(`never fires: month ${parts[3]} has no day ${parts[2]}${years ? ` in ${parts[5]}` : ""}`);
  }
  return cron;
}

function readField(field: Field, text = "*"): Set<number> | undefined {
  if (text === "*") return undefined;
  const values = text.split(",").flatMap((item) => readItem(field, item));
  return new Set(field === WEEKDAY ? values.map((value) => value % 7) : values);
}

function readItem(field: Field, item: string): number[] {
  const match = /^(?:\*|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(item);
  if (!match) {
    const advice = item === "?" ? "write * for any value" : "write *, a value, a range a-b, a step */n or a list a,b";
    throw new CronError(`has ${JSON.stringify(item)} in its ${field.name} field; ${advice}`);
  }
  const [, first, last, stepText] = match;
  const step = Number(stepText ?? 1);
  const longestStep = field.max - field.min + 1;
  if (step < 1 || step > longestStep) {
    throw new CronError(`has step ${stepText} in its ${field.name} field, but a step there is 1 to ${longestStep}`);
  }
  const end = field === WEEKDAY ? 6 : field.max;
  if (first === undefined) return sequence(field.min, end, step);
  if (last !== undefined) return sequence(...readRange(field, first, last), step);
  const value = readValue(field, first);
  if (stepText === undefined) return [value];
  return sequence(field === WEEKDAY ? value % 7 : value, end, step);
}

function readRange(field: Field, first: string, last: string): [number, number] {
  let from = readValue(field, first);
  let to = readValue(field, last);
  if (field === WEEKDAY) {
    // Sunday opens the week at the start of a range and closes it at the end.
    from %= 7;
    to ||= 7;
    if (to - from === 7) throw new CronError(`has weekdays ${first}-${last}, Sunday to Sunday; write * or SUN`);
  }
  if (from > to) {
    const split = `${from}-${field.max},${field.min}-${to}`;
    const advice = `write ${field === WEEKDAY ? `${first}-SUN,MON-${last}` : split} to wrap around`;
    throw new CronError(`has the ${field.name} range ${first}-${last}, which runs backwards; ${advice}`);
  }
  return [from, to];
}

function readValue({ name, min, max, words = [] }: Field, text: string): number {
  const word = words.findIndex((full) => [full, full.slice(0, 3)].includes(text.toUpperCase()));
  if (word >= 0) return min + word;
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  const named = words.length > 0 ? ` or ${words[0]?.slice(0, 3)} to ${words.at(-1)?.slice(0, 3)}` : "";
  throw new CronError(`has ${name} ${text}, but the ${name} must be ${min} to ${max}${named}`);
}

function sequence(from: number, to: number, step: number): number[] {
  return Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, index) => from + index * step);
}

/** Whether `cron` fires at every time that `other` does, however the two are spelt. */
export function firesWhenever(cron: Cron, other: Cron): boolean {
  const times = new Set(cron.times);
  const covers = (field: "months" | "years", all: number[]): boolean =>
    all.every((value) => allows(cron[field], value) || !allows(other[field], value));
  const coversDay = (day: number): boolean =>
    sequence(0, 6, 1).every((weekday) => matchesDay(cron, day, weekday) || !matchesDay(other, day, weekday));
  return (
    other.times.every((time) => times.has(time)) &&
    covers("months", sequence(1, 12, 1)) &&
    covers("years", sequence(YEAR.min, YEAR.max, 1)) &&
    sequence(1, 31, 1).every(coversDay)
  );
}

function allows(values: ReadonlySet<number> | undefined, value: number): boolean {
  return values === undefined || values.has(value);
}

/**
 * The nearest match at or beyond a reading of the wall clock. Readings are milliseconds, as if the clock were in UTC.
 * `skippedDays` holds the readings at midnight of days on which nothing matches.
 */
export function nearestMatch(
  cron: Cron,
  wall: number,
  direction: Direction,
  skippedDays?: Pick<ReadonlySet<number>, "has">,
): number | undefined {
  const today = Math.floor(wall / DAY) * DAY;
  const isDayOver = nearestTime(cron.times, wall - today, direction) === undefined;
  let day = nearestDay(cron, isDayOver ? today + direction * DAY : today, direction);
  while (day !== undefined && skippedDays?.has(day)) day = nearestDay(cron, day + direction * DAY, direction);
  return day === undefined ? undefined : day + (nearestTime(cron.times, wall - day, direction) ?? 0);
}

function nearestDay(cron: Cron, midnight: number, direction: Direction): number | undefined {
  if (!cron.days && !cron.months && !cron.weekdays && !cron.years) return midnight;
  let limit = midnight + direction * MAX_GAP_MS;
  if (cron.years) limit = direction > 0 ? AFTER_ALL_YEARS : BEFORE_ALL_YEARS;

  let day = midnight;
  while ((limit - day) * direction >= 0) {
    const date = new Date(day);
    const year = date.getUTCFullYear();
    const month = date.getUTCMonth();
    // Day 0 of a month is the last day of the one before.
    if (!allows(cron.years, year)) day = direction > 0 ? Date.UTC(year + 1, 0, 1) : Date.UTC(year, 0, 0);
    else if (!allows(cron.months, month + 1))
      day = direction > 0 ? Date.UTC(year, month + 1, 1) : Date.UTC(year, month, 0);
    else if (!matchesDay(cron, date.getUTCDate(), date.getUTCDay())) day += direction * DAY;
    else return day;
  }
  return undefined;
}

function matchesDay({ days, weekdays }: Cron, day: number, weekday: number): boolean {
  if (days && weekdays) return days.has(day) || weekdays.has(weekday);
  return allows(days, day) && allows(weekdays, weekday);
}

/** A binary search, since a day can have 1,440 times. */
function nearestTime(times: readonly number[], time: number, direction: Direction): number | undefined {
  let low = 0;
  let high = times.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((times[middle] ?? time) < time) low = middle + 1;
    else high = middle;
  }
  return direction > 0 || times[low] === time ? times[low] : times[low - 1];
}
