import type { Cause } from "../../model/cause.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ForwardRollout } from "../../model/rollout.ts";
import { isHeld } from "../../model/rollout-state.ts";
import { runningByApproval, sizeBeyondCanaries } from "../group/approval.ts";
import type { Facts } from "../group/facts.ts";
import { isPaused } from "../group/permissions.ts";
import type { Requested } from "../group/resize-requests.ts";
import { hasCanaries, wantedAt } from "./steps/sequence.ts";

/** What the group's size means for its rollout. */
export interface Capacity {
  /** The size that the group has, or is shrinking to. */
  size: number;
  /** Its size outside any window or override, or the most that its autoscaler gives it. */
  usual: number;
  /** Set while a window or an override wants VMs asleep. `woken`: someone else has started them, and that stands. */
  sleep?: "going" | "asleep" | "woken";
  requested?: Requested;
}

/** A group that is at one VM only for now counts as having had two, so that its one VM is no canary. */
export function peakSizeOf(
  { peakSize, progress }: DeepReadonly<ForwardRollout>,
  { size, usual }: Capacity,
  hasBegun: boolean,
): number {
  const seen = hasBegun ? Math.max(peakSize ?? 0, progress.counts.size, size) : 0;
  return Math.max(seen, Math.min(usual, 2));
}

/** VMs on the new template by the end of the current step. A group that has shrunk to one VM keeps it approved. */
export function canariesWanted({ progress, peakSize = 0 }: DeepReadonly<ForwardRollout>, size: number): number {
  const keepsOneBack = peakSize > 1 && wantedAt(progress, peakSize) < peakSize;
  return size === 1 && keepsOneBack ? 0 : wantedAt(progress, size);
}

/** The step needs a canary, and the group has no VM to spare for one. */
export function lacksVms(rollout: DeepReadonly<ForwardRollout>, size: number): boolean {
  return hasCanaries(rollout.progress) && canariesWanted(rollout, size) === 0 && !rollout.controls.forced;
}

/**
 * The size that an autoscaler must keep for the step. It needs a second VM to try its template on. A rollout that is
 * held takes no canary back as the group scales in, so the group stays large enough for them to be only their share.
 */
export function sizeNeeded(facts: Facts, rollout: DeepReadonly<ForwardRollout>, size: number): number | undefined {
  if (!facts.record.rollouts.begun || size === 0) return undefined;
  if (lacksVms(rollout, size)) return rollout.controls.hold || isPaused(facts.record) ? undefined : 2;
  if (!isHeld(rollout) || sizeBeyondCanaries(facts) === 0) return undefined;
  const canaries = runningByApproval(facts).unapproved.length;
  for (let least = canaries; least <= size; least++) if (wantedAt(rollout.progress, least) >= canaries) return least;
  return undefined;
}

export function noCanaryVms(size: number): Cause {
  const lastVm =
    "the group has shrunk to one VM, which keeps its template; the rollout goes on when the group grows, or with promote --full";
  return { reason: "NoCanaryVms", message: size === 0 ? "the group has no VMs to try the template on" : lastVm };
}
