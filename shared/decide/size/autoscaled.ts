import { digest } from "../../model/digest.ts";
import type { Counts } from "../../model/live-group.ts";
import type { Fields } from "../fields/paths.ts";
import { sizeBeyondCanaries, surplusCanaries } from "../group/approval.ts";
import type { Facts } from "../group/facts.ts";
import { repairsDrift } from "../group/permissions.ts";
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
  const { current } = facts.record.rollouts;
  const forStep = current?.state === "forward" ? (current.neededSize ?? 0) : 0;
  const least = Math.min(Math.max(Math.min(sizeBeyondCanaries(facts), present.total), forStep), max);
  const standing = isLeftStanding(facts, MIN, min) ? Number(liveScaling(facts)[MIN]) : min;
  return least > standing ? new Map(overlay).set(MIN, least) : overlay;
}
