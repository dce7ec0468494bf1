import type { Facts } from "../group/facts.ts";
import type { Obstacle, Proposal } from "../group/findings.ts";
import { isPausedFor } from "../group/permissions.ts";

/** Only the work of a command that passes a pause goes in a paused group. */
export function paused({ serves }: Proposal, { record }: Facts): Obstacle | undefined {
  return isPausedFor(record, serves) ? { kind: "hold", reason: "Paused", message: "the group is paused" } : undefined;
}
