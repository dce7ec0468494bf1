import type { Spec } from "../../manifest/types.ts";
import type { GroupRecord } from "../../model/record.ts";
import { hasBegun, isHeld, standingOf, strategyOf } from "../../model/rollout-state.ts";
import { refuse, type Verdict } from "../../model/verdict.ts";
import { namesOneTemplate } from "../group/copies.ts";
import { permits } from "../group/permissions.ts";

/**
 * A rollout is halted when Update is withdrawn. But a manifest that also names no template ends it, and would leave
 * Google's updater running with nobody allowed to stop it.
 */
export function updaterLeftRunning({ intent, rollouts }: GroupRecord, spec: Spec): Verdict | undefined {
  const { current } = rollouts;
  if (!current || namesOneTemplate(spec) || permits({ ...intent, spec }, "Update")) return undefined;
  const standing = standingOf(current);
  const standsStill = standing === "gate" || (isHeld(current) && standing !== "halting");
  if (!hasBegun(rollouts) || strategyOf(current) !== "proportional" || standsStill) return undefined;
  const fix = "first run drover rollout pause --wait or drover rollout abort --wait";
  return refuse("RolloutUnderWay", `Google's updater is running, and without Update Drover could not stop it; ${fix}`);
}
