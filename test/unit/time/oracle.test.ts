import fc from "fast-check";
import { expect, test } from "vitest";
import { nextBoundary, openWindow, windowsBetween } from "../../../shared/decide/schedules/windows.ts";

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;

/** A day on which each zone's clocks change: by an hour, half an hour, two hours, a quarter or a whole day. */
const CHANGES = [
  ["America/New_York", "2026-03-08"],
  ["America/New_York", "2025-11-02"],
  ["Australia/Lord_Howe", "2026-10-04"],
  ["Australia/Lord_Howe", "2026-04-05"],
  ["America/Santiago", "2026-09-06"],
  ["America/Santiago", "2026-04-05"],
  ["Asia/Kathmandu", "1986-01-01"],
  ["Antarctica/Troll", "2026-03-29"],
  ["Antarctica/Troll", "2026-10-25"],
  ["Pacific/Apia", "2011-12-30"],
];

/**
 * Watches a zone's clock minute by minute, and notes each reading with the instant at which it counts. A reading seen
 * before does not count again, and the readings that a jump skips count as if the clock had run on.
 */
function watchClock(timeZone, from, to) {
  const format = new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "short" });
  const readings = [];
  let latest: number | undefined;
  for (let instant = from; instant < to; instant += MINUTE) {
    const shown = Date.parse(`${format.format(instant).replace(" ", "T")}Z`);
    latest ??= shown - MINUTE;
    for (let wall = latest + MINUTE; wall <= shown; wall += MINUTE) {
      const date = new Date(wall);
      readings.push({
        instant: wall === shown ? instant : instant + (wall - latest - MINUTE),
        date: date.toISOString().slice(0, 10),
        fields: [date.getUTCMinutes(), date.getUTCHours(), date.getUTCDate(), date.getUTCMonth() + 1, date.getUTCDay()],
      });
    }
    latest = Math.max(latest, shown);
  }
  return readings;
}

/** A cron here is five lists of values, with null for `*`. */
function firings(readings, cron, except = []) {
  const matching = readings.filter(({ date, fields }) => {
    const has = (index) => cron[index]?.includes(fields[index]) ?? true;
    const day = cron[2] && cron[4] ? has(2) || has(4) : has(2) && has(4);
    return has(0) && has(1) && has(3) && day && !except.includes(date);
  });
  return [...new Set(matching.map(({ instant }) => instant))].sort((a, b) => a - b);
}

const textOf = (cron) => cron.map((values) => values?.join(",") ?? "*").join(" ");
const some = (values, maxLength) => fc.uniqueArray(fc.constantFrom(...values), { minLength: 1, maxLength });
const mostly = (usual, rare) => fc.oneof({ weight: 3, arbitrary: usual }, rare);
const any = fc.constant(null);

test.each(CHANGES)("windows in %s around %s are those of a minute-by-minute oracle", (timeZone, day) => {
  const change = Date.parse(day);
  const readings = watchClock(timeZone, change - 6 * DAY, change + 6 * DAY);
  const nearDays = [-2, -1, 0, 1].map((offset) => new Date(change + offset * DAY));
  const minutes = mostly(some([0, 5, 14, 15, 29, 30, 45, 59], 3), any);
  const hours = mostly(some([0, 1, 2, 3, 4, 12, 22, 23], 3), any);
  const days = mostly(
    any,
    some(
      nearDays.map((date) => date.getUTCDate()),
      2,
    ),
  );
  const months = mostly(any, some([1, nearDays[2].getUTCMonth() + 1], 2));
  const arbitrary = fc.record({
    start: fc.tuple(minutes, hours, days, months, mostly(any, some([0, 1, 4, 5, 6], 3))),
    end: fc.option(fc.tuple(minutes, hours, any, any, any), { freq: 2 }),
    length: fc.constantFrom(1, 30, 60, 95, 780, 1440, 2000),
    lead: fc.constantFrom(0, 0, 15, 200),
    except: fc.subarray(nearDays.map((date) => date.toISOString().slice(0, 10))),
  });

  const [from, to] = [change - 2 * DAY, change + 2 * DAY];
  const property = fc.property(arbitrary, ({ start, end, length, lead, except }) => {
    const ends = end && firings(readings, end);
    let passed = 0;
    const windows = firings(readings, start, except).map((instant) => {
      while (ends?.[passed] <= instant) passed += 1;
      return { from: instant - lead * MINUTE, to: ends ? (ends[passed] ?? Infinity) : instant + length * MINUTE };
    });
    const ending = end ? { end: textOf(end) } : { duration: `${length}m` };
    const recurrence = { start: textOf(start), ...ending, lead: `${lead}m`, except, timeZone };

    const inRange = windows.filter((window) => window.to > from && window.from < to);
    expect(JSON.stringify(windowsBetween(recurrence, from, to))).toBe(JSON.stringify(inRange));

    const boundaries = windows.flatMap((window) => [window.from, window.to]).sort((a, b) => a - b);
    const horizon = change + 4 * DAY;
    const nearby = boundaries.filter((instant) => instant > from && instant < to);
    const onBoundaries = nearby.filter((_, index) => index % Math.ceil(nearby.length / 12) === 0);
    const onGrid = Array.from({ length: 70 }, (_, index) => change - DAY + index * 37 * MINUTE);
    for (const now of [...onGrid, ...onBoundaries, ...onBoundaries.map((instant) => instant - 1)]) {
      expect(openWindow(recurrence, now)).toEqual(windows.findLast((window) => window.from <= now && now < window.to));
      const next = boundaries.find((instant) => instant > now);
      expect(Math.min(nextBoundary(recurrence, now) ?? horizon, horizon)).toBe(Math.min(next ?? horizon, horizon));
    }
  });
  fc.assert(property, { seed: change, numRuns: 40 });
});
