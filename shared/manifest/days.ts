import { datesIn, HOLIDAYS } from "../time/days.ts";
import { DAY } from "../time/duration.ts";
import { regionsOf } from "../time/holidays.ts";
import { memoize } from "../time/memoize.ts";
import { nearest } from "./nearest.ts";
import { show } from "./problems.ts";

const MAX_RANGE_DAYS = 366;

/** What is wrong with one entry of `except` or `allDay`. */
export function daysProblem(text: string): string | undefined {
  if (text.startsWith(HOLIDAYS)) return regionProblem(text) || undefined;
  const dates = datesIn(text);
  if (dates.length > 2 || !dates.every((date) => /^\d{4}-\d\d-\d\d$/.test(date))) {
    return `is ${show(text)}, but a date is written YYYY-MM-DD, a range 2027-12-24..2028-01-02 and holidays ${HOLIDAYS}DE-BE`;
  }
  const unreal = dates.find((date) => !new Date(date).toJSON()?.startsWith(date));
  if (unreal) return `${dates.length > 1 ? "has" : "is"} ${unreal}, a date that does not exist`;
  const [first = 0, last = first] = dates.map(Date.parse);
  if (last < first) return `is ${text}, which runs backwards; put the earlier date first, or correct a year`;
  return last - first >= MAX_RANGE_DAYS * DAY
    ? `is ${text}, but a range has at most ${MAX_RANGE_DAYS} days`
    : undefined;
}

/** Empty if there is none. A fleet names one region many times over. */
const regionProblem = memoize(256, (text: string): string => {
  const [country = "", ...rest] = text.slice(HOLIDAYS.length).toUpperCase().split("-");
  const countries = regionsOf();
  if (!Object.hasOwn(countries, country)) {
    const meant = nearestRegion(country === "UK" ? "GB" : country, countries, HOLIDAYS);
    return `is ${show(text)}, which names no country; ${meant ?? `use its two-letter code, as in ${HOLIDAYS}DE`}`;
  }
  const [state, states] = [rest.join("-"), regionsOf(country)];
  if (rest.length === 0 || Object.hasOwn(states, state)) return "";
  const known = Object.keys(states);
  const choices = known.length > 0 ? `use one of ${known.join(", ")}` : `use ${HOLIDAYS}${country}`;
  const meant = nearestRegion(state, states, `${HOLIDAYS}${country}-`);
  return `is ${show(text)}, which names no state of ${countries[country]}; ${meant ?? choices}`;
});

/** People type a name, or a code of their own. */
function nearestRegion(typed: string, regions: Record<string, string>, prefix: string): string | undefined {
  const entries = Object.entries(regions);
  const name = typed.length > 3 ? nearest(typed, Object.values(regions)) : undefined;
  const [code] = entries.find(([own, ownName]) => own === typed || ownName === name) ??
    entries.find(([, ownName]) => typed.length > 2 && ownName.toUpperCase().startsWith(typed)) ?? [
      nearest(typed, Object.keys(regions)),
    ];
  return code && `did you mean ${prefix}${code} (${regions[code]})?`;
}
