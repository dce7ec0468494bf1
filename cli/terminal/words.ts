/** How many names a message lists before "and 7 more". */
export const MAX_LISTED = 8;

/** `2027-11-26 08:00Z` */
export function shortTime(iso: string): string {
  return `${iso.slice(0, 10)} ${iso.slice(11, 16)}Z`;
}

export function indent(text: string, by = "  "): string {
  return text.replace(/^(?=.)/gm, by);
}

export function figure(hours: number): string {
  return hours.toLocaleString("en-US", { maximumFractionDigits: 1 });
}
