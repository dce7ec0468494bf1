import { DAY, formatDuration, HOUR, MINUTE, SECOND } from "../../../shared/time/duration.ts";

/** No finer than suits its length: `42s`, `3h5m`, `2d4h`. */
export function roughly(length: number): string {
  const ms = Math.max(0, length);
  const unit = ms >= DAY ? HOUR : ms >= 10 * MINUTE ? MINUTE : SECOND;
  return formatDuration(ms - (ms % unit));
}

export function timeBetween(from: string, to: string): string {
  return roughly(Date.parse(to) - Date.parse(from));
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
