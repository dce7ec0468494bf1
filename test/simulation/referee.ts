import { EventLedger } from "./invariants/events.ts";
import { InjectedError, type Invocation } from "./invocation.ts";
import type { Run } from "./run.ts";
import { type Invariant, Violation } from "./violation.ts";

/** What every checker does: it keeps the first violation, and holds events and handlers to their invariants. */
export class Referee {
  readonly events = new EventLedger((invariant, detail) => this.violate(invariant, detail));
  private violation: Violation | undefined;

  constructor(protected readonly run: Run) {}

  /** Throws the first violation. Listeners only note it, since a handler or the simulator might catch it. */
  review(): void {
    if (this.violation) throw this.violation;
  }

  violate(invariant: Invariant, detail: string): void {
    if (!this.run.enforces(invariant)) return;
    this.run.trace(() => `VIOLATION ${invariant}: ${detail}`);
    this.violation ??= new Violation(invariant, detail);
  }

  threw(invocation: Invocation, error: unknown): void {
    this.run.trace(() => `${invocation.name} throws: ${error}`);
    const { name, message, stack } = error as Error;
    const lostEverySave = message.includes("kept changing while");
    const isFromPort = error instanceof InjectedError || name === "ComputeError" || lostEverySave;
    if (!isFromPort) this.violate("a handler throws only when a port fails", String(stack));
  }
}
