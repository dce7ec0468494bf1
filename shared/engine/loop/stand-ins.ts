import type { Schedulable } from "../../model/summary.ts";
import { MINUTE, SECOND } from "../../time/duration.ts";
import type { Heartbeat } from "../ports.ts";

/** A timer that works has woken its group, and the pass has been saved, well within this. */
const TIMER_LATE_MS = 20 * SECOND;
export const STAND_INS_KEPT_MS = 5 * MINUTE;

/** The recent ticks, this one included, that found a group still waiting for its timer. */
export function standInsAt(now: number, due: Schedulable[], paced: string[], last: Heartbeat | undefined): number[] {
  if (!last) return [];
  const leftToTick = [...paced, ...(last.paced ?? [])];
  // A group that the last tick woke in vain is held up by something other than a timer.
  const isWaiting = ({ dueAt = now, quota }: Schedulable): boolean =>
    dueAt > last.tickAt && now - dueAt >= TIMER_LATE_MS && !leftToTick.includes(quota);
  const earlier = (last.standIns ?? []).filter((at) => now - at < STAND_INS_KEPT_MS);
  return due.some(isWaiting) ? [...earlier, now] : earlier;
}
