import type { Cause } from "../../model/cause.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { ReleaseRequest } from "../../model/releases.ts";
import type { ActiveRollout } from "../../model/rollout.ts";
import { hasFailed, isActive, PAUSED_BY_USER, rollbackOf } from "../../model/rollout-state.ts";

// A release adds to the one under way, but starts with controls of its own. These rules keep a pause or a freeze from
// being lost that way. None reads the clock, since a freeze may begin while the new release is still rolling out.

type Request = DeepReadonly<ReleaseRequest>;

/** The rollout that the group is taking, unless it was judged bad or taken back. */
export function underWay({ rollouts: { current } }: ReadonlyRecord): DeepReadonly<ActiveRollout> | undefined {
  return isActive(current) && !rollbackOf(current) && !hasFailed(current) ? current : undefined;
}

export function isPausedByUser(record: ReadonlyRecord): boolean {
  return underWay(record)?.controls.hold?.reason === PAUSED_BY_USER.reason;
}

function hasFreezes({ intent }: ReadonlyRecord): boolean {
  return (intent.spec.rollout?.freeze ?? []).length > 0;
}

/** A hotfix that no apply has a share in. */
export function isOnlyHotfix({ ignoreFreeze, manifestKeys }: Request): boolean {
  return ignoreFreeze === true && !manifestKeys;
}

/** An apply cannot be told to come back later, so it joins a hotfix and has the same leave. */
export function passesFreezes(record: ReadonlyRecord, { ignoreFreeze, manifestKeys }: Request): boolean {
  return ignoreFreeze === true || (manifestKeys !== undefined && underWay(record)?.controls.ignoreFreeze === true);
}

/** A hotfix takes nothing along that is paused, or that has no leave to pass a freeze. */
export function leavesBehind(record: ReadonlyRecord, request: Request): boolean {
  const rollout = underWay(record);
  if (!rollout || !request.ignoreFreeze) return false;
  return isPausedByUser(record) || (hasFreezes(record) && !rollout.controls.ignoreFreeze);
}

/** The same for a release that has no revision yet, since Compute could not be read. */
export function hotfixReplacesRequest(record: ReadonlyRecord): boolean {
  const request = record.intent.releases?.request;
  if (!request) return false;
  const hasValues = Object.keys(request.values).length > 0;
  return request.hold !== undefined || (hasValues && hasFreezes(record) && !request.ignoreFreeze);
}

/** Why a release that is no hotfix may not join one that has no revision yet. */
export function cannotJoin(record: ReadonlyRecord): Cause | undefined {
  const request = record.intent.releases?.request;
  const isHotfix = request && !request.refused && passesFreezes(record, request);
  return isHotfix && hasFreezes(record) ? hotfixUnderWay("the release before it") : undefined;
}

/** Why a release of values may not take the place of the rollout under way. A hotfix and an apply always may. */
export function cannotOvertake(record: ReadonlyRecord, request: Request): Cause | undefined {
  const rollout = underWay(record);
  if (!rollout || request.ignoreFreeze || request.manifestKeys || request.hold) return undefined;
  const which = `revision ${rollout.revision}`;
  if (isPausedByUser(record)) {
    const fix = "run drover rollout resume or abort first, or add --ignore-freeze to go ahead without it";
    return { reason: "RolloutPaused", message: `${which} is paused, and this release would take it along; ${fix}` };
  }
  return rollout.controls.ignoreFreeze && hasFreezes(record) ? hotfixUnderWay(which) : undefined;
}

/** Such a refusal is final. A request that stayed would hold up the very rollout that it waits for. */
export function isForOvertaking({ reason }: Cause): boolean {
  return reason === "RolloutPaused" || reason === "HotfixUnderWay";
}

function hotfixUnderWay(which: string): Cause {
  const fix = "release again once it has finished, or add --ignore-freeze to join it";
  return {
    reason: "HotfixUnderWay",
    message: `${which} is a hotfix, which a freeze would stop if this joined; ${fix}`,
  };
}
