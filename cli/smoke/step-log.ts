import { SECOND } from "../../shared/time/duration.ts";
import type { Output } from "../terminal/output.ts";
import { asFailure } from "./failure.ts";
import { type StepResult, timeOf } from "./report.ts";
import type { Waiter } from "./waiter.ts";

/** Gives what it showed, or throws. */
type Step = () => Promise<string>;

/** Runs and times steps, and tells of each on standard error as it goes. It never throws. */
export class StepLog {
  readonly results: StepResult[] = [];
  private readonly output: Output;
  private readonly waiter: Waiter;
  private current = "";
  private lastProgress = "";

  constructor(output: Output, waiter: Waiter) {
    this.output = output;
    this.waiter = waiter;
  }

  /** Skips all that follow a failure or an interrupt. */
  async runInOrder(steps: Record<string, Step>): Promise<void> {
    for (const [name, step] of Object.entries(steps)) {
      const failed = this.results.find(({ status }) => status === "failed");
      if (failed) {
        this.results.push({ name, status: "skipped", message: `The test stopped at ${failed.name}.` });
        continue;
      }
      await this.run(name, async () => {
        this.waiter.throwIfStopped();
        return step();
      });
    }
  }

  async run(name: string, step: Step): Promise<void> {
    this.current = name;
    this.progress("started");
    const startedAt = await this.readClock();
    const verdict = await step().then(
      (message) => ({ status: "ok", message }) as const,
      (error) => {
        const { reason, message, fix } = asFailure(error);
        return { status: "failed", reason, message, fix } as const;
      },
    );
    const seconds = Math.round(((await this.readClock()) - startedAt) / SECOND) || 0;
    const result = { name, ...verdict, seconds };
    this.results.push(result);
    if (verdict.status === "ok") this.output.note(`${name}: ok in ${timeOf(result)}`, "green");
    else this.output.note(`${name}: failed after ${timeOf(result)}. ${verdict.message}`, "red");
  }

  progress(message: string): void {
    const line = `${this.current}: ${message}`;
    if (line !== this.lastProgress) this.output.note(line, "dim");
    this.lastProgress = line;
  }

  /** A sandbox that has ended has no clock, and the step itself will say so. */
  private readClock(): Promise<number> {
    return this.waiter.now().catch(() => Number.NaN);
  }
}
