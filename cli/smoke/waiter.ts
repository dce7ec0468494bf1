import { formatDuration } from "../../shared/time/duration.ts";
import { poll } from "../backend/poll.ts";
import { Failure } from "./failure.ts";

/** Waits by the backend's clock, so that a limit means the same in a sandbox at any speed. */
export class Waiter {
  readonly now: () => Promise<number>;
  private readonly pauseMs: number;
  private readonly stop: AbortSignal;

  constructor(now: () => Promise<number>, pauseMs: number, stop: AbortSignal) {
    this.now = now;
    this.pauseMs = pauseMs;
    this.stop = stop;
  }

  throwIfStopped(): void {
    if (this.stop.aborted) throw new Failure("Interrupted", "Interrupted.", "Run the test again.");
  }

  /** `look` gives the result, or the failure that stands if the time runs out. To fail at once, it throws. */
  async until<Result>(limitMs: number, look: () => Promise<Result | Failure>): Promise<Result> {
    const deadline = (await this.now()) + limitMs;
    let seen!: Result | Failure;
    const lookOnce = async (): Promise<boolean> => {
      // The clock is read first, so that the last look is never older than the deadline.
      const isLate = (await this.now()) >= deadline;
      seen = await look();
      return isLate || !(seen instanceof Failure);
    };
    await poll(lookOnce, this.pauseMs, this.stop);
    if (!(seen instanceof Failure)) return seen;
    this.throwIfStopped();
    throw new Failure(seen.reason, `After ${formatDuration(limitMs)}: ${seen.message}`, seen.fix);
  }

  async sleep(ms: number): Promise<void> {
    const end = (await this.now()) + ms;
    await poll(async () => (await this.now()) >= end, this.pauseMs, this.stop);
  }
}
