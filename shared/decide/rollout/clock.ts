import { durationMs, MINUTE, SECOND } from "../../manifest/duration.ts";
import { sameResource } from "../../manifest/links.ts";
import type { Duration } from "../../manifest/types.ts";
import type { Rollout } from "../../model/rollout.ts";
import type { Pass } from "../pass.ts";
import { hasUnknownHealth, type Vm } from "../vm.ts";

const DEFAULT_DEADLINE = "20m";
/** Google's bound on how long a new VM's health can be UNKNOWN before monitoring begins. */
const MONITORING_BEGINS_WITHIN_MS = 10 * MINUTE;
/** Longer than the tick's period, so that a bake still runs when only the sweep is watching. */
export const LONGEST_WATCHED_GAP_MS = 150 * SECOND;
export const LOOK_EVERY_MS = { moving: 10 * SECOND, baking: 20 * SECOND, standing: MINUTE, blocked: 5 * MINUTE };

export function deadlineOf({ record }: Pass): Duration {
  return record.intent.spec.rollout?.deadline ?? DEFAULT_DEADLINE;
}

/**
 * Counts the time since the last look against the deadline, and says whether that has passed.
 * Hooks, `minReady` and the start of health monitoring have limits of their own, so the deadline does not run while
 * they are within them.
 */
export function isOverdue(pass: Pass, rollout: Rollout, gapMs: number): boolean {
  const excused = Object.values(pass.record.disrupted).some(
    ({ stage, failure }) => !failure && (stage === "draining" || stage === "confirming" || stage === "warming"),
  );
  const unready = pass.vms.filter((vm) => vm.pool === "running" && !vm.ready);
  const waitsWithinLimit = unready.length > 0 ? unready.every((vm) => awaitsMonitoring(pass, rollout, vm)) : excused;
  if (!waitsWithinLimit) rollout.stalledMs += Math.min(gapMs, LONGEST_WATCHED_GAP_MS);
  return rollout.stalledMs >= durationMs(deadlineOf(pass));
}

/** Only the rollout's own VMs count: any other in a repair loop would hold the deadline off again and again. */
function awaitsMonitoring({ record, now }: Pass, rollout: Rollout, vm: Vm): boolean {
  const goal = rollout.retreat ? record.stable?.template : rollout.template;
  const isNew = now - (vm.startedAt ?? 0) < MONITORING_BEGINS_WITHIN_MS;
  return isNew && hasUnknownHealth(vm) && sameResource(vm.template, goal);
}
