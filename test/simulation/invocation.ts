import { CALL_DEADLINE_MS } from "../../shared/model/compute.ts";
import { MINUTE, SECOND } from "../../shared/time/duration.ts";
import type { Call, Look } from "./invariants/watch.ts";
import type { Run } from "./run.ts";

const USUAL_LATENCY_MS = 60;
const MAX_STALL_MS = 8 * MINUTE;

export class InjectedError extends Error {}

interface CallOptions {
  /** The call is over within `CALL_DEADLINE_MS`: by then it has landed, or it never will. */
  hasDeadline?: boolean;
  /** Added to the chance of each fault. */
  extraRisk?: number;
  isMutation?: boolean;
}

const never = (): Promise<never> => new Promise(() => {});

/** One run of one function. Every port call goes through here, and so through the scheduler. */
export class Invocation {
  readonly name: string;
  /** By group, its listing since its last save, and what the call that it last saved was decided from. */
  readonly looks = new Map<string, Look>();
  readonly decisions = new Map<string, Pick<Call, "asked" | "decidedAt" | "look">>();
  private readonly run: Run;
  private readonly onCrash: () => void;
  private crashed = false;

  constructor(run: Run, name: string, onCrash: () => void) {
    this.run = run;
    this.name = name;
    this.onCrash = onCrash;
  }

  async call<Result>(
    label: string,
    effect: () => Result | Promise<Result>,
    options: CallOptions = {},
  ): Promise<Result> {
    const { dice, scheduler, faultRates } = this.run;
    const { hasDeadline = false, extraRisk = 0, isMutation = false } = options;
    const occurs = (chance: number): boolean => dice.chance((chance + (chance > 0 ? extraRisk : 0)) / 2);
    const latency = (when: string): number => {
      if (!occurs(faultRates.stall)) return dice.between(1, USUAL_LATENCY_MS);
      const ms = dice.between(SECOND, hasDeadline ? CALL_DEADLINE_MS / 2 : MAX_STALL_MS);
      this.fault("stall", `${Math.round(ms / SECOND)}s ${when} ${label}`);
      return ms;
    };
    const failIfUnlucky = (when: string): void => {
      if (!occurs(hasDeadline ? faultRates.computeError : faultRates.portError)) return;
      this.fault(`failure ${when} effect`, label);
      throw new InjectedError(`${label} failed`);
    };

    if (occurs(faultRates.crash)) this.crash(`before ${label}`);
    if (this.crashed) return never();
    this.run.deployment.noteCall(isMutation);
    // From here the request is on its way, and lands even if its sender crashes in another call.
    await scheduler.sleep(latency("before"));
    try {
      failIfUnlucky("before");
      const result = await effect();
      await scheduler.sleep(latency("after"));
      failIfUnlucky("after");
      return result;
    } finally {
      if (occurs(faultRates.crash)) this.crash(`after ${label}`);
      if (this.crashed) await never();
    }
  }

  fault(kind: string, detail: string): void {
    this.run.noteFault(kind, `${this.name}: ${detail}`);
  }

  private crash(when: string): void {
    if (this.crashed) return;
    this.crashed = true;
    this.fault("crash", when);
    this.onCrash();
  }
}
