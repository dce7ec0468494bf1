import type { Cause } from "../../model/cause.ts";
import { isActive } from "../../model/rollout-state.ts";
import { isoTime } from "../../model/wording.ts";
import { earliest, type Facts } from "../group/facts.ts";
import { nextBoundary, openWindow } from "../schedules/windows.ts";

export function openFreeze({ record, now }: Facts): Cause | undefined {
  const ends = (record.intent.spec.rollout?.freeze ?? []).flatMap((freeze) => openWindow(freeze, now)?.to ?? []);
  if (ends.length === 0) return undefined;
  return { reason: "Frozen", message: `rollouts are frozen until ${isoTime(Math.max(...ends))}` };
}

/** When a freeze next begins or ends. */
export function nextFreezeBoundary({ record, now }: Facts): number | undefined {
  const freezes = record.intent.spec.rollout?.freeze ?? [];
  return earliest(
    now,
    freezes.map((freeze) => nextBoundary(freeze, now)),
  );
}

/** A rollback or a hotfix is under way, and no freeze holds its VMs. */
export function passesFreeze({ record }: Facts): boolean {
  const { current } = record.rollouts;
  return isActive(current) && (current.state === "returning" || current.controls.ignoreFreeze === true);
}
