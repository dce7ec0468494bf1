import { groupId } from "../../manifest/group-id.ts";
import { causeOf } from "../../model/cause.ts";
import type { Manager } from "../../model/compute.ts";
import type { GroupRecord } from "../../model/record.ts";
import { hasFailed, settleAction } from "../calls/action.ts";
import { followDisruptions } from "../disruption/follow.ts";
import { followAllInstancesConfig } from "../group/all-instances-config.ts";
import type { Draft, Facts } from "../group/facts.ts";
import type { Snapshot, Trace } from "../group/observed.ts";
import { updateRoster } from "../group/roster.ts";
import { followInstances } from "../instances/life.ts";
import { followNamedRestarts } from "../instances/named-restart.ts";
import { followRestart } from "../instances/restart.ts";
import { turnoverOf } from "../instances/work.ts";
import { forgetLiveGroup, shouldCreate } from "../lifecycle/create.ts";
import { forgoWhatOthersChanged, noteImposedSize } from "../lifecycle/imposed.ts";
import { followClaim, followLeases } from "../member/watch.ts";
import { followImpliedSettings } from "../resources/no-longer-implied.ts";
import { recordSecretWrite } from "../resources/secret.ts";
import { advanceRollout } from "../rollout/advance.ts";
import { recordMeasurements } from "../rollout/checking.ts";
import { forgetAutoscalerOff, ownBounds } from "../size/bounds.ts";
import { followOverride } from "../size/displaced.ts";
import { sizeGoal } from "../size/goal.ts";
import { headcount } from "../size/headcount.ts";
import { askAfreshAsWindowOpens, usualSize } from "../size/setting.ts";
import { followSleepers, sleepOf } from "../size/sleepers.ts";
import { forgetRemoved } from "../templates/removal.ts";
import { noteSetback } from "../templates/setbacks.ts";
import { startRelease } from "../templates/start.ts";

/**
 * What has happened: how the last call ended, and where clocks, stages and verdicts now stand. It is the only stage
 * that edits a record, and it edits a copy. Without `trace`, an action in flight is left as it is.
 */
export function advance(previous: GroupRecord, snapshot: Snapshot, now: number, trace?: Trace): Facts {
  const record = structuredClone(previous);
  const { calls } = record;
  const { action } = calls;
  const started = startRelease(record, snapshot, now);
  const draft: Draft = {
    ...snapshot,
    releaseRefusal: started?.accepted === false && record.intent.releases?.request ? causeOf(started) : undefined,
    record,
    group: groupId(record.group),
    now,
    failedOrderAt: trace && hasFailed(calls, trace) ? calls.action?.orderedAt : undefined,
    vanished: record.live.exists && !snapshot.manager,
  };
  delete record.dueAt;
  delete calls.readBackoff;
  if (trace && calls.action && settleAction(calls, calls.action, trace, now) === "accepted") {
    record.status.progressAt = now;
  }
  if (trace && action?.template) noteSetback(draft, action);
  forgetRemoved(draft);

  if (record.intent.deletion) return draft;
  if (snapshot.manager) advanceLiveGroup(draft, snapshot.manager);
  else if (shouldCreate(record)) {
    forgetLiveGroup(record);
    followInstances(draft);
  }
  return draft;
}

function advanceLiveGroup(draft: Draft, manager: Manager): void {
  draft.record.live.exists = true;
  // Answers come first, while the record is still the one that the questions were asked from.
  recordMeasurements(draft);
  recordSecretWrite(draft);

  followLeases(draft);
  followDisruptions(draft);
  followAllInstancesConfig(draft);
  followInstances(draft);
  followRestart(draft);
  followImpliedSettings(draft, manager);
  followSleepers(draft);
  forgetAutoscalerOff(draft);
  askAfreshAsWindowOpens(draft);
  const turnover = turnoverOf(draft);
  if (draft.record.intent.handover) forgoWhatOthersChanged(draft, headcount(draft, manager, turnover).total);
  followOverride(draft, manager, turnover);

  // Lost VMs and a rollout's steps are counted against the size that the group should have.
  const goal = sizeGoal(draft, manager, turnover);
  noteImposedSize(draft, goal);
  updateRoster(draft, goal.present.total, goal.counts?.total);
  const capacity = {
    size: Math.min(goal.counts?.running ?? Infinity, goal.ceiling ?? Infinity, manager.targetSize ?? 0),
    usual: ownBounds(draft)?.max ?? usualSize(draft) ?? 0,
    sleep: sleepOf(draft, goal),
    requested: goal.requested,
  };
  advanceRollout(draft, capacity);
  followClaim(draft, capacity);
  // After the rollout, whose end may be what they waited for.
  followNamedRestarts(draft);
}
