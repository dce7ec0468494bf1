import { nameOf } from "../../manifest/links.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { Cause, Phase, Rollout } from "../../model/rollout.ts";
import { bootDiskRefusal } from "../boot-disk.ts";
import { isPaused, mayUpdate, type Pass, wakeAt } from "../pass.ts";
import { type Requested, waitsForRequests } from "../size/resize-requests.ts";
import { nextBoundary, openWindow } from "../windows.ts";
import { isoTime } from "../wording.ts";
import { headsForStable } from "./history.ts";

export interface Hold extends Cause {
  phase: Extract<Phase, "Paused" | "Frozen" | "Asleep">;
}

/** An abort or undo sent while the group was paused. */
export function outranksPause({ intent }: GroupRecord, rollout: Rollout): boolean {
  return rollout.retreat !== undefined && (rollout.steeredAt ?? -1) >= (intent.pause?.at ?? Infinity);
}

/** What keeps the rollout from moving, and its clocks from running. */
export function holdOn(pass: Pass, rollout: Rollout, asleep: boolean, requested?: Requested): Hold | undefined {
  const { record, templates } = pass;
  const { stable } = record;
  const paused = (reason: string, message: string): Hold => ({ phase: "Paused", reason, message });
  const returning = headsForStable(record, rollout);
  if (isPaused(record) && !outranksPause(record, rollout)) return paused("GroupPaused", "the group is paused");
  if (!mayUpdate(record)) return paused("NotPermitted", "spec.management.policies does not allow Update");
  if (stable && templates[stable.template] === null && (returning || !rollout.forced)) {
    const way = returning ? "start a rollout of another template" : "go on without one with promote --full";
    const gone = `there is no rollback target: template ${nameOf(stable.template)} is gone`;
    return paused("NoRollbackTarget", `${gone}; create it again, or ${way}`);
  }
  if (rollout.hold) return { phase: "Paused", ...rollout.hold };
  if (returning) return undefined;
  if (templates[rollout.template] === null) {
    return paused("UnknownTemplate", `template ${nameOf(rollout.template)} does not exist; create it, or abort`);
  }
  const refusal = bootDiskRefusal(pass);
  if (refusal) return { phase: "Paused", ...refusal };
  // Compute does not update the VMs of a resize request.
  if (requested) return { phase: "Paused", ...waitsForRequests("the rollout", requested) };
  if (asleep) return { phase: "Asleep", reason: "Asleep", message: "the group is asleep; the rollout runs on waking" };
  return rollout.ignoreFreeze ? undefined : freezeOn(pass);
}

function freezeOn(pass: Pass): Hold | undefined {
  const freezes = pass.record.intent.spec.rollout?.freeze ?? [];
  for (const freeze of freezes) wakeAt(pass, nextBoundary(freeze, pass.now));
  const ends = freezes.flatMap((freeze) => openWindow(freeze, pass.now)?.to ?? []);
  if (ends.length === 0) return undefined;
  return { phase: "Frozen", reason: "Frozen", message: `rollouts are frozen until ${isoTime(Math.max(...ends))}` };
}
