import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import type Library from "date-holidays";
import { DAY, HOUR } from "./duration.ts";
import { memoize } from "./memoize.ts";

// Public holidays from date-holidays, whose data is under CC BY-SA. docs/schedules.md has the credit.

/** It takes a quarter of a second to load, so it is left out of the bundles and loaded by the first use. */
function calendarFor(country?: string, state?: string): Library {
  // This is the ES module. The CommonJS build throws for every country with a Chinese calendar.
  const path = fileURLToPath(import.meta.resolve("date-holidays"));
  const Holidays: typeof Library = createRequire(import.meta.url)(path).default;
  return country === undefined ? new Holidays() : new Holidays({ country, state });
}

/** By code, the names of the countries, or of one country's states. */
export function regionsOf(country?: string): Record<string, string> {
  const library = calendarFor();
  return (country === undefined ? library.getCountries("en") : library.getStates(country, "en")) ?? {};
}

export const countriesIn: (timeZone: string) => string[] = memoize(64, (timeZone: string) =>
  Object.keys(regionsOf()).filter((country) => calendarFor(country).getTimezones()?.includes(timeZone)),
);

const holidaysIn = memoize(512, (key: string): number[] => {
  const [year, country, state] = key.split("-");
  const holidays = calendarFor(country, state).getHolidays(Number(year));
  const days = holidays.flatMap(({ type, date, start, end }) => {
    // An afternoon off is no day off, but a day on which the clocks go forward is.
    const length = type === "public" ? Math.floor((end.getTime() - start.getTime() + 2 * HOUR) / DAY) : 0;
    return Array.from({ length }, (_, index) => Date.parse(date.slice(0, 10)) + index * DAY);
  });
  return days.sort((a, b) => a - b);
});

/** The first public holiday of `COUNTRY` or `COUNTRY-STATE` from `day` on. A day is its date's midnight in UTC. */
export function nextHoliday(region: string, day: number): number | undefined {
  const year = new Date(day).getUTCFullYear();
  // A holiday of several days may have begun in the year before.
  const days = [year - 1, year, year + 1].flatMap(
    (one) => holidaysIn(`${one}-${region}`).find((date) => date >= day) ?? [],
  );
  return days.length > 0 ? Math.min(...days) : undefined;
}
