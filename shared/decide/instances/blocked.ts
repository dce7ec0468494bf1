import { hasBegun, standingOf } from "../../model/rollout-state.ts";
import type { Facts } from "../group/facts.ts";
import { type Findings, type Found, obstacle } from "../group/findings.ts";
import { isPaused, repairsDrift } from "../group/permissions.ts";
import { templateIsInPlace } from "../group/versions.ts";
import { VERSIONS } from "../resources/percentages.ts";

/** Updating a VM applies whatever template the group has, so it waits while that is moving. Says what for. */
export function updatesWaitFor(facts: Facts): string | undefined {
  const { rollouts } = facts.record;
  const standing = standingOf(rollouts.current);
  // A rollback that has done what it can has left the group with the stable template alone.
  const hasDoneAllItCan = rollouts.current?.state === "returning" && (standing === "stalled" || standing === "asleep");
  if (hasBegun(rollouts) && !hasDoneAllItCan) return "the rollout to end";
  return templateIsInPlace(facts) ? undefined : "the group's template";
}

/** Where drift is only reported, a template that someone else has set never goes by itself. */
export function heldByTemplateDrift(facts: Facts, { drift, changes }: Findings): Found {
  const waiting = changes.find(({ resource }) => resource === "instances");
  const isLeftStanding = !repairsDrift(facts.record) && drift.some(({ path }) => path === VERSIONS);
  if (!waiting || !isLeftStanding || isPaused(facts.record)) return {};
  const fix = "apply the manifest again to put its template back";
  return obstacle("hold", "Drifted", `cannot ${waiting.summary} while the group has someone else's template; ${fix}`);
}
