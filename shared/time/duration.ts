/** Such as `90s` or `1h30m`. */
export type Duration = string;

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS = { d: DAY, h: HOUR, m: MINUTE, s: SECOND };
const PART = /(\d{1,9}(?:\.\d{1,9})?) ?([dhms]) ?/gi;

/** Milliseconds, or undefined for text that is not a duration. */
export function parseDuration(text: string): number | undefined {
  if (text === "" || text.replace(PART, "") !== "") return undefined;
  let total = 0;
  for (const [, amount, unit = ""] of text.matchAll(PART)) {
    total += Number(amount) * UNITS[unit.toLowerCase() as keyof typeof UNITS];
  }
  return Math.round(total);
}

/** Milliseconds of a duration that validation has passed. */
export function durationMs(duration: Duration): number {
  const ms = parseDuration(duration);
  if (ms === undefined) throw new RangeError(`${JSON.stringify(duration)} is not a duration`);
  return ms;
}

export function formatDuration(ms: number): Duration {
  let rest = Math.round(ms / SECOND) * SECOND;
  let text = "";
  for (const [unit, size] of Object.entries(UNITS)) {
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`;
    rest %= size;
  }
  return text || "0s";
}
