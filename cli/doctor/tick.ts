import { MINUTE } from "../../shared/time/duration.ts";

/** The tick comes each minute, and a few may go missing without harm. */
export function isTickLate(tickAt: number, now: number): boolean {
  return now - tickAt > 5 * MINUTE;
}
