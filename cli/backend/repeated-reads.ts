import { NewerFormatError } from "../../shared/model/upgrade.ts";
import { CliError, messageOf } from "../errors/errors.ts";

const LASTING_REASONS = ["PermissionDenied", "NotDeployed"];

/** The reads of a wait or a watch. Each is made again shortly, so one that fails need not end it. */
export class RepeatedReads {
  private readonly failures = new Map<string, string>();
  private readonly warn: (text: string) => void;

  constructor(warn: (text: string) => void) {
    this.warn = warn;
  }

  /** Undefined when the read failed. It throws only what asking again cannot mend. */
  async attempt<Value>(subject: string, read: () => Promise<Value>): Promise<{ value: Value } | undefined> {
    try {
      const value = await read();
      this.failures.delete(subject);
      return { value };
    } catch (error) {
      if (isLasting(error)) throw error;
      const failure = messageOf(error);
      // One warning for an outage, however many groups and looks it spans.
      if (![...this.failures.values()].includes(failure)) this.warn(`warning: still trying, but ${failure}`);
      this.failures.set(subject, failure);
      return undefined;
    }
  }

  /** Why the latest read of `subject` failed, if it did. */
  failureOf(subject: string): string | undefined {
    return this.failures.get(subject);
  }
}

function isLasting(error: unknown): boolean {
  return (
    error instanceof CliError && (LASTING_REASONS.includes(error.reason) || error.cause instanceof NewerFormatError)
  );
}
