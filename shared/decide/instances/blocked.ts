import { hasBegun, standingOf } from "../../model/rollout-state.ts";
import type { Facts } from "../group/facts.ts";
import { templateIsInPlace } from "../group/versions.ts";

/** Updating a VM applies whatever template the group has, so it waits while that is moving. Says what for. */
export function updatesWaitFor(facts: Facts): string | undefined {
  const { rollouts } = facts.record;
  const standing = standingOf(rollouts.current);
  // A rollback that has done what it can has left the group with the stable template alone.
  const hasDoneAllItCan = rollouts.current?.state === "returning" && (standing === "stalled" || standing === "asleep");
  if (hasBegun(rollouts) && !hasDoneAllItCan) return "the rollout to end";
  return templateIsInPlace(facts) ? undefined : "the group's template";
}
