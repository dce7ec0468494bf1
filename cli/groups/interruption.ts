import type { Io } from "../terminal/io.ts";
import type { Outcome } from "../views/outcome.ts";

/** Ctrl-C or SIGTERM during a wait. From its creation on, the first signal ends the wait and not the process. */
export class Interruption {
  hasHappened = false;
  private readonly heard: Promise<void>;

  constructor(io: Io) {
    this.heard = io.interrupted().then(() => {
      this.hasHappened = true;
    });
  }

  /** Waits for `work`, or until the interruption: a call that hangs must not keep the user waiting. */
  async cutsShort(work: Promise<unknown>): Promise<void> {
    await Promise.race([work, this.heard]);
  }
}

export function interrupted(message: string): Outcome {
  return { state: "interrupted", reason: "Interrupted", message };
}
