import { flatten } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import type { Obstacle, Proposal } from "../group/findings.ts";
import { isPaused } from "../group/permissions.ts";
import type { SizeGoal } from "../size/goal.ts";
import { hasCounts } from "../size/setting.ts";

/**
 * An override gets through a pause, and nothing gets through with it: no resize once the group has the size that the
 * override gives it, and no setting of the autoscaler's but those that are borrowed.
 */
export function onlyOverride(
  { call }: Proposal,
  { record }: Facts,
  wanted?: { size: { goal: SizeGoal } },
): Obstacle | undefined {
  if (!wanted || !isPaused(record)) return undefined;
  const { counts, present } = wanted.size.goal;
  const isOwnSize = !counts || present.uncounted > 0 || !hasCounts(present, counts);
  const fields = call.method === "patchAutoscaler" ? [...flatten("autoscaler", call.body).keys()] : [];
  const carriesMore =
    (call.method === "resize" && !isOwnSize) || fields.some((path) => !(path in record.live.autoscaler.borrowed));
  return carriesMore ? { kind: "hold", reason: "Paused", message: "the group is paused" } : undefined;
}
