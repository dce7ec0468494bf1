import type { Cause } from "./cause.ts";

/** `critical`: VMs are down or at risk. `warning`: something waits for a person. */
export type AttentionLevel = "critical" | "warning";

/** Why a person should look. */
export interface Attention extends Cause {
  level: AttentionLevel;
  /** Commands that can be run as written, the most helpful first. */
  next: string[];
}
