import { DAY, formatDuration, HOUR, MINUTE } from "../../../shared/time/duration.ts";

const IN_UTC = { timeZone: "UTC", hourCycle: "h23" } as const;
const DATE = new Intl.DateTimeFormat("en-GB", { ...IN_UTC, weekday: "short", day: "numeric", month: "short" });
const TIME = new Intl.DateTimeFormat("en-GB", { ...IN_UTC, hour: "2-digit", minute: "2-digit" });

export function timeOfDay(iso: string): string {
  return TIME.format(new Date(iso));
}

export function dateAndTime(iso: string): string {
  return `${DATE.format(new Date(iso))}, ${timeOfDay(iso)}`;
}

/** No finer than suits its length: `42s`, `3h5m`, `2d4h`. */
export function timeBetween(from: string, to: string): string {
  const ms = Math.max(0, Date.parse(to) - Date.parse(from));
  const unit = ms >= DAY ? HOUR : ms >= 10 * MINUTE ? MINUTE : 1;
  return formatDuration(ms - (ms % unit));
}

export function whole(value: number): string {
  return value.toLocaleString("en-US", { maximumFractionDigits: 0 });
}

export function measured(value: number): string {
  return value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

/** `AwaitingApproval` and `CREATING_WITHOUT_RETRIES` as people write them. */
export function inWords(name: string): string {
  const words = name.replace(/([a-z])([A-Z])/g, "$1 $2").replaceAll("_", " ");
  return words.charAt(0).toUpperCase() + words.slice(1).toLowerCase();
}

export function percent(share: number): string {
  return `${(share * 100).toFixed(5)}%`;
}

/** Whether every word of the query is somewhere in the fields. */
export function matchesQuery(query: string, fields: (string | undefined)[]): boolean {
  const text = fields.join(" ").toLowerCase();
  return query
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}
