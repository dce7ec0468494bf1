import { DAY } from "../../shared/time/duration.ts";
import type { Clock } from "../compute/core/clock.ts";

const FURTHEST_AHEAD_MS = 30 * DAY;

/** Cloud Tasks: named timers, each of which fires once. */
export class Timers {
  private readonly clock: Clock;
  private readonly waiting = new Set<string>();

  constructor(clock: Clock) {
    this.clock = clock;
  }

  /** False if a timer of that name is already waiting. */
  set(name: string, at: number, fire: () => void): boolean {
    if (!(at <= this.clock.now + FURTHEST_AHEAD_MS)) throw new RangeError("A timer can be at most 30 days ahead");
    if (this.waiting.has(name)) return false;
    this.waiting.add(name);
    this.clock.at(at, () => {
      this.waiting.delete(name);
      fire();
    });
    return true;
  }
}
