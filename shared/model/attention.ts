import type { Cause } from "./cause.ts";

/** `critical`: VMs are down or at risk. `warning`: something waits for a person. */
export type AttentionLevel = "critical" | "warning";

/** Why a person should look. */
export interface Attention extends Cause {
  level: AttentionLevel;
  /** Commands that can be run as written, the most helpful first. */
  next: string[];
}

/** The kinds of trouble that have no event of their own, and are announced as `group.needsAttention`. */
export type Notice =
  "groupMissing" | "vmsMissing" | "vmsStopped" | "healthUnknown" | "autoscalerOff" | "changeHeld" | "baseMissing";

const URGENCY: Record<AttentionLevel, number> = { critical: 2, warning: 1 };

/** For a sort that puts the most urgent first. */
export function byUrgency(first: AttentionLevel | undefined, second: AttentionLevel | undefined): number {
  return (second ? URGENCY[second] : 0) - (first ? URGENCY[first] : 0);
}
