import * as z from "zod";
import { durationMs, parseDuration } from "../../shared/time/duration.ts";
import type { Random } from "../compute/core/random.ts";

const source = z.enum(["audit", "timer", "tick", "sweep", "command"]);
export type MessageSource = z.output<typeof source>;

export const durationSchema = z
  .string()
  .refine((text) => parseDuration(text) !== undefined, "Write a duration with a unit, such as 90s, 10m or 2h");

const messages = {
  // Pub/Sub does not lose a command that it accepted, so commands suffer only when they are named.
  sources: z.array(source).min(1).default(["audit", "timer", "tick", "sweep"]),
  percent: z.number().min(0).max(100).default(100),
  // Without a count, the fault lasts until it is cleared.
  count: z.int().positive().optional(),
};

export const messageFaultSchema = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("lost-events"), ...messages }),
  z.strictObject({ type: z.literal("repeated-events"), ...messages, after: durationSchema.default("0s") }),
  z.strictObject({ type: z.literal("late-events"), ...messages, by: durationSchema }),
]);

export type MessageFault = z.input<typeof messageFaultSchema>;
type ActiveFault = z.output<typeof messageFaultSchema>;

/** What goes wrong between a publisher and a function. */
export class MessageFaults {
  private faults: ActiveFault[] = [];
  private readonly random: Random;

  constructor(random: Random) {
    this.random = random;
  }

  add(fault: MessageFault): void {
    this.faults.push(messageFaultSchema.parse(fault));
  }

  clear(): void {
    this.faults = [];
  }

  /** One delay in milliseconds for each copy of the next message that arrives. */
  delaysFor(from: MessageSource): number[] {
    let delays = [0];
    for (const fault of this.faults) {
      if (!this.trigger(fault, from)) continue;
      if (fault.type === "lost-events") return [];
      if (fault.type === "late-events") delays = delays.map((delay) => delay + durationMs(fault.by));
      else delays.push(Math.max(...delays) + durationMs(fault.after));
    }
    return delays;
  }

  private trigger(fault: ActiveFault, from: MessageSource): boolean {
    if (fault.count === 0 || !fault.sources.includes(from)) return false;
    if (this.random.below(10_000) >= fault.percent * 100) return false;
    if (fault.count !== undefined) fault.count -= 1;
    return true;
  }
}
