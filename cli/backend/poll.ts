import { setTimeout as sleep } from "node:timers/promises";

const FIRST_PAUSE_MS = 25;

/** Looks, quickly at first, until `look` gives true or `signal` aborts. It always looks once. */
export async function poll(look: () => Promise<boolean>, longestPauseMs: number, signal?: AbortSignal): Promise<void> {
  let pause = FIRST_PAUSE_MS;
  while (!(await look()) && !signal?.aborted) {
    await sleep(pause, undefined, { signal }).catch(() => {});
    pause = Math.min(2 * pause, longestPauseMs);
  }
}

/** Each look reads a record for every group, so a large fleet is read less often. */
export function pauseFor(groups: number): number {
  return 500 + 50 * groups;
}
