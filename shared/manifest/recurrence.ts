import { AFTER_ALL_YEARS, cronOf, parseCron } from "../time/cron.ts";
import { DAY, formatDuration, MINUTE, parseDuration } from "../time/duration.ts";
import { firstFiringAfter, lastFiringBy } from "../time/firings.ts";
import { zoneNamed } from "../time/time-zone.ts";
import { daysProblem } from "./days.ts";
import { nearest } from "./nearest.ts";
import type { Problem, Recurrence } from "./types.ts";

const MAX_DURATION_MS = 366 * DAY;
/** Intl takes other abbreviations too, with surprises: its BST is Bangladesh. */
const SHORT_ZONE_NAMES = /^(UTC|UCT|GMT|CET|EET|MET|WET|EST|MST|HST|PRC|ROC|ROK|GB|NZ)$/i;
/** Intl accepts these, but lists them under their former names. */
const RENAMED_ZONES = [
  "Asia/Kolkata",
  "Asia/Kathmandu",
  "Asia/Ho_Chi_Minh",
  "Asia/Yangon",
  "Europe/Kyiv",
  "America/Nuuk",
];

/** Everything wrong with a schedule's or a freeze's times. Paths start at the recurrence. There is no clock here. */
export function recurrenceProblems(recurrence: Recurrence): Problem[] {
  const { start, end, duration, lead, timeZone, except = [], allDay = [] } = recurrence;
  const problems: Problem[] = [];
  const check = (path: Problem["path"], text: string | undefined, find: (text: string) => string | undefined): void => {
    const message = text === undefined ? undefined : find(text);
    if (message) problems.push({ path, message });
  };

  check(["start"], start, cronProblem);
  check(["end"], end, cronProblem);
  check(["timeZone"], timeZone, timeZoneProblem);
  if (problems.length === 0 && start !== undefined)
    check(["end"], end, (text) => unclosedProblem(start, text, timeZone));
  check(["duration"], duration, (text) => durationProblem(text, MINUTE));
  check(["lead"], lead, (text) => durationProblem(text, 0));
  for (const [index, date] of except.entries()) check(["except", index], date, daysProblem);
  for (const [index, date] of allDay.entries()) check(["allDay", index], date, daysProblem);

  if (start === undefined) {
    const needsStart = allDay.length === 0 || (duration ?? end ?? except[0]) !== undefined;
    if (needsStart)
      problems.push({
        path: ["start"],
        message: 'is missing; give a cron such as "0 19 * * MON-FRI", or have allDay alone',
      });
  } else if (duration === undefined && end === undefined) {
    problems.push({ path: [], message: 'needs a duration, such as 8h, or an end, such as "0 8 * * *"' });
  } else if (duration !== undefined && end !== undefined) {
    problems.push({ path: ["end"], message: "is set, but so is duration; keep one of them" });
  }
  return problems;
}

export function cronProblem(text: string): string | undefined {
  const parsed = parseCron(text);
  return "error" in parsed ? parsed.error : undefined;
}

export function timeZoneProblem(text: string): string | undefined {
  if (isTimeZone(text)) return undefined;
  // Abbreviations and offsets resemble no city, and a guess at one would mislead.
  const meant = /[a-z]{5}|[a-z]{2}[/ ][a-z]{2}/i.test(text) ? nearestZone(text) : undefined;
  const advice = meant ? `did you mean ${meant}?` : "use an IANA name, such as Europe/Berlin or UTC";
  return `is ${JSON.stringify(text.slice(0, 60))}, which is not a time zone; ${advice}`;
}

function isTimeZone(text: string): boolean {
  // Newer runtimes would also take an offset such as +02:00, which Google does not.
  if (!/^[a-z][\w+/-]{3,40}$/i.test(text)) return SHORT_ZONE_NAMES.test(text);
  try {
    zoneNamed(text);
    return true;
  } catch {
    return false;
  }
}

/** Goes by the city, because people write "New York" alone, or put it under the wrong region. */
function nearestZone(text: string): string | undefined {
  const cityOf = (name: string): string => name.slice(name.lastIndexOf("/") + 1);
  const byCity = new Map([...RENAMED_ZONES, ...Intl.supportedValuesOf("timeZone")].map((zone) => [cityOf(zone), zone]));
  const city = nearest(cityOf(text), [...byCity.keys()]);
  return city === undefined ? undefined : byCity.get(city);
}

function unclosedProblem(start: string, end: string, timeZone = "UTC"): string | undefined {
  const starts = { cron: cronOf(start), zone: zoneNamed(timeZone) };
  const ends = { ...starts, cron: cronOf(end) };
  if (!ends.cron.years) return undefined;
  const lastEnd = lastFiringBy(ends, AFTER_ALL_YEARS);
  if (lastEnd !== undefined && firstFiringAfter(starts, lastEnd - 1) === undefined) return undefined;
  return "does not fire after the last start, so that window would never close; leave the year out of end";
}

function durationProblem(text: string, shortestMs: number): string | undefined {
  const ms = parseDuration(text);
  if (ms === undefined) return `is ${JSON.stringify(text)}, but a duration needs a unit, as in 90s, 15m, 8h or 2d`;
  if (ms < shortestMs) return `is ${text}, but a window lasts at least ${formatDuration(shortestMs)}`;
  if (ms > MAX_DURATION_MS) return `is ${text}, but the limit is ${formatDuration(MAX_DURATION_MS)}`;
  return undefined;
}
