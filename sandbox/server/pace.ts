import { setTimeout as sleep } from "node:timers/promises";
import type { World } from "../world.ts";

const STEP_MS = 10;
/** A sandbox that cannot keep up runs slower, so that it never falls ever further behind. */
const MAX_STEP_MS = 1000;

/** Runs the world's clock at `speed` times real time, until stopped. */
export async function pace(world: World, speed: number, stop: AbortSignal, onError: (error: unknown) => void) {
  let last = performance.now();
  let owedMs = 0;
  while (speed > 0 && !stop.aborted) {
    await sleep(STEP_MS);
    const now = performance.now();
    owedMs += Math.min(now - last, MAX_STEP_MS) * speed;
    last = now;
    const step = Math.floor(owedMs);
    owedMs -= step;
    await world.advance(step).catch(onError);
  }
}
