import { Clock } from "../../sandbox/compute/core/clock.ts";
import type { ComputeSimulator } from "../../sandbox/compute/simulator.ts";

/** Node runs this only once every promise that can go on has gone on, so each handler is at its next port call. */
const everyHandlerWaits = (): Promise<void> => new Promise((resolve) => process.nextTick(resolve));

/** Owns time. A handler runs only between two of its port calls, and the clock decides who goes next. */
export class Scheduler {
  readonly clock: Clock;
  private readonly simulator: ComputeSimulator;

  constructor(simulator: ComputeSimulator) {
    this.simulator = simulator;
    this.clock = new Clock(simulator.now);
  }

  get now(): number {
    return this.simulator.now;
  }

  after(ms: number, run: () => void): void {
    this.clock.at(this.now + ms, run);
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  async runFor(ms: number, afterEachStep: () => void): Promise<void> {
    const end = this.now + ms;
    while (this.now < end) {
      const next = Math.min(end, this.clock.nextEventAt() ?? end, this.simulator.nextEventAt() ?? end);
      this.simulator.advanceTo(next);
      this.clock.advanceTo(next);
      await everyHandlerWaits();
      afterEachStep();
    }
  }
}
