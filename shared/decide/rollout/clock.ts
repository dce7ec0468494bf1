import { durationMs, MINUTE, SECOND } from "../../manifest/duration.ts";
import type { Duration } from "../../manifest/types.ts";
import type { Rollout } from "../../model/rollout.ts";
import type { Pass } from "../pass.ts";

const DEFAULT_DEADLINE = "20m";
/** Longer than the tick's period, so that a bake still runs when only the sweep is watching. */
export const LONGEST_WATCHED_GAP_MS = 150 * SECOND;
export const LOOK_EVERY_MS = { moving: 10 * SECOND, baking: 20 * SECOND, standing: MINUTE, blocked: 5 * MINUTE };

export function deadlineOf({ record }: Pass): Duration {
  return record.intent.spec.rollout?.deadline ?? DEFAULT_DEADLINE;
}

/**
 * Counts the time since the last look against the deadline, and says whether that has passed.
 * Hooks and `minReady` have limits of their own, so the deadline does not run while they are within them.
 */
export function isOverdue(pass: Pass, rollout: Rollout, gapMs: number): boolean {
  const excused = Object.values(pass.record.disrupted).some(
    ({ stage, failure }) => !failure && (stage === "draining" || stage === "confirming" || stage === "warming"),
  );
  const allUp = pass.vms.every((vm) => vm.pool !== "running" || vm.ready);
  if (!excused || !allUp) rollout.stalledMs += Math.min(gapMs, LONGEST_WATCHED_GAP_MS);
  return rollout.stalledMs >= durationMs(deadlineOf(pass));
}
