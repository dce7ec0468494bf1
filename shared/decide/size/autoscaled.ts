import { digest } from "../../model/digest.ts";
import type { Counts } from "../../model/live-group.ts";
import { isHeld } from "../../model/rollout-state.ts";
import type { Fields } from "../fields/paths.ts";
import { runningByApproval, sizeBeyondCanaries, surplusCanaries } from "../group/approval.ts";
import type { Facts } from "../group/facts.ts";
import { isPaused, repairsDrift } from "../group/permissions.ts";
import { lacksVms, sizeAllowing } from "../rollout/capacity.ts";
import type { SizeRange } from "../schedules/winning-schedule.ts";
import { askedScaling, holdsAutoscalerOff, liveScaling, MAX, MIN, MODE } from "./bounds.ts";
import type { Headcount } from "./headcount.ts";
import { allRunning } from "./setting.ts";

export interface AutoscaledSize {
  overlay: Fields;
  /** Set while the autoscaler is off. */
  counts?: Counts;
  ceiling?: number;
  borrowed?: number;
}

/** For a group that its autoscaler sizes within `range`. It is off for as long as Drover has VMs to move first. */
export function underAutoscaler(facts: Facts, present: Headcount, overlay: Fields, range: SizeRange): AutoscaledSize {
  const { borrowed } = facts.record.live.size;
  const ceiling = scalesInTo(facts, overlay, range.max) ? range.max : undefined;
  const beforeScaling = (total: number): AutoscaledSize => ({
    borrowed,
    ceiling,
    overlay: new Map(overlay).set(MODE, "OFF"),
    counts: allRunning(total),
  });
  // An autoscaler with only per-VM signals cannot grow from zero, so it gets its minimum before it is back on.
  const leftShort = present.total < range.min && (holdsAutoscalerOff(facts) || borrowed !== undefined);
  if (leftShort || present.sleepers.length > 0) return beforeScaling(Math.max(present.total, range.min));
  if (ceiling !== undefined && present.total > ceiling && surplusCanaries(facts) > 0) return beforeScaling(ceiling);

  // Until the autoscaler is back on, it may yet be removed. Under an override, the window may yet be back.
  const isDisplaced = facts.record.live.displaced?.scaling[MODE]?.value === "OFF";
  return {
    ceiling,
    overlay: withRoomForApprovedVm(facts, present, overlay, range),
    borrowed: holdsAutoscalerOff(facts) || isDisplaced ? borrowed : undefined,
  };
}

/** Someone else has changed the setting, and Drover leaves that standing. */
function isLeftStanding(facts: Facts, path: string, wanted: unknown): boolean {
  const hasDrifted =
    facts.record.live.autoscaler.confirmed[path] === digest(wanted) && liveScaling(facts)[path] !== wanted;
  return hasDrifted && !repairsDrift(facts.record);
}

function scalesInTo(facts: Facts, overlay: Fields, max: number): boolean {
  const mode = overlay.get(MODE) ?? askedScaling(facts)[MODE];
  return mode === "ON" && !isLeftStanding(facts, MODE, mode) && !isLeftStanding(facts, MAX, max);
}

/** An autoscaler scales in without notice, and Compute may then keep only the canaries. So its minimum is above them. */
function withRoomForApprovedVm(facts: Facts, present: Headcount, overlay: Fields, { min, max }: SizeRange): Fields {
  const least = Math.min(
    Math.max(Math.min(sizeBeyondCanaries(facts), present.total), sizeForStep(facts, present)),
    max,
  );
  const standing = isLeftStanding(facts, MIN, min) ? Number(liveScaling(facts)[MIN]) : min;
  return least > standing ? new Map(overlay).set(MIN, least) : overlay;
}

/**
 * A step needs a second VM to try its template on. A rollout that is held takes no canary back as the group scales in,
 * so the group stays large enough for them to be no more than their share.
 */
function sizeForStep(facts: Facts, present: Headcount): number {
  const { current, begun } = facts.record.rollouts;
  if (current?.state !== "forward" || !begun || present.total === 0) return 0;
  if (lacksVms(current, present.total)) return current.controls.hold || isPaused(facts.record) ? 0 : 2;
  if (!isHeld(current) || sizeBeyondCanaries(facts) === 0) return 0;
  return sizeAllowing(current, runningByApproval(facts).unapproved.length, present.total) ?? 0;
}
