import { groupId } from "../manifest/group-id.ts";
import { type ComputeCall, takesRequestId } from "../model/compute.ts";
import type { GroupRecord } from "../model/record.ts";
import { adoptOperation, inFlightUntil, settleAction, untracedUntil } from "./action.ts";
import { converge } from "./converge.ts";
import { dispatch } from "./dispatch.ts";
import { decideCreation } from "./group/create.ts";
import { decideDeletion, tombstone } from "./group/delete.ts";
import type { Observed, Snapshot } from "./observed.ts";
import type { Pass } from "./pass.ts";
import { attributeDrift } from "./status/drift.ts";
import { reportStatus } from "./status/report.ts";

export interface Decision {
  /** The next record, with its action, its `dueAt` and its events. */
  record: GroupRecord;
  /** The action's call, to send once the record is saved. */
  call?: ComputeCall;
}

/** One step towards what is wanted. It changes none of its arguments; `freshId` is for a new action. */
export function decide(previous: GroupRecord, observed: Observed, now: number, freshId: string): Decision {
  const record = structuredClone(previous);
  const { trace, snapshot, outsideChange } = observed;
  const { action } = record;
  delete record.readBackoff;
  if (!snapshot) {
    record.dueAt = inFlightUntil(record, trace, now);
    adoptOperation(record, trace);
    attributeDrift(record, outsideChange);
    return { record };
  }
  const undone = action !== undefined && settleAction(record, action, trace, now);
  const { pass, deleted } = survey(record, snapshot, now, undone ? action.orderedAt : undefined);
  const call = dispatch(pass, freshId);
  // A repeat under the same id is safe at any time. Anything else must not overtake what may still be running.
  const dueAt = untracedUntil(previous, trace) ?? now;
  const isRepeat = call !== undefined && takesRequestId(call.method) && record.action?.requestId === action?.requestId;
  if (dueAt > now) {
    if (!isRepeat || !record.action) return { record: { ...previous, readBackoff: undefined, dueAt } };
    record.action.earlierTryUntil = dueAt;
  }
  if (deleted) return { record: tombstone(record, now) };
  reportStatus(pass, outsideChange);
  attributeDrift(record, outsideChange);
  record.dueAt = pass.dueAt;
  return { record, call };
}

/** Everything that differs and everything in the way. It works on `record` in place. */
export function survey(
  record: GroupRecord,
  snapshot: Snapshot,
  now: number,
  failedOrderAt?: number,
): { pass: Pass; deleted: boolean } {
  const pass: Pass = {
    ...snapshot,
    record,
    group: groupId(record.group),
    now,
    failedOrderAt,
    changes: [],
    proposals: [],
    obstacles: [],
    drift: [],
    warnings: [],
    waitingFor: new Map(),
  };
  if (record.intent.deletion) return { pass, deleted: decideDeletion(pass) };
  if (pass.manager) converge(pass, pass.manager);
  else decideCreation(pass);
  return { pass, deleted: false };
}
