import { type ComputeCall, takesRequestId } from "../model/compute.ts";
import type { GroupRecord } from "../model/record.ts";
import { adoptOperation, inFlightUntil, untracedUntil } from "./calls/action.ts";
import { nextCall } from "./calls/next-call.ts";
import { combine } from "./group/findings.ts";
import type { Observed, Snapshot } from "./group/observed.ts";
import { tombstone } from "./lifecycle/delete.ts";
import { beingMade, isHandedOver } from "./lifecycle/handover.ts";
import { advance } from "./stages/advance.ts";
import { throughGate } from "./stages/gate.ts";
import { withCall, withMemory, withReport } from "./stages/next-record.ts";
import { propose } from "./stages/propose.ts";
import { report } from "./stages/report.ts";
import { want } from "./stages/want.ts";
import { attributed } from "./status/drift.ts";

export interface Decision {
  /** The next record, with its action, its `dueAt` and its events. */
  record: GroupRecord;
  /** The action's call, to send once the record is saved. */
  call?: ComputeCall;
}

/** One step towards what is wanted. It changes none of its arguments; `freshId` is for a new action. */
export function decide(previous: GroupRecord, observed: Observed, now: number, freshId: string): Decision {
  if (!observed.snapshot) return { record: whileInFlight(previous, observed, now) };
  const decision = runStages(previous, observed.snapshot, observed, now, freshId);
  const quietAt = untracedUntil(previous.calls, observed.trace) ?? now;
  return quietAt > now ? behindUntracedCall(previous, decision, quietAt) : decision;
}

function runStages(
  previous: GroupRecord,
  snapshot: Snapshot,
  observed: Observed,
  now: number,
  freshId: string,
): Decision {
  const facts = advance(previous, snapshot, now, observed.trace);
  const wanted = want(facts);
  const proposed = propose(wanted, facts);
  const isDeleted = wanted.kind === "deletion" && proposed.changes.length === 0;
  if (isDeleted || isHandedOver(facts, proposed)) return { record: tombstone(facts.record, now, beingMade(facts)) };

  const compared = withMemory(facts, proposed.memory);
  const gated = throughGate(proposed, compared, wanted);
  const next = nextCall(gated.proposals, compared, freshId);
  const decided = withCall(compared, next);

  const sent = next.chosen?.proposal;
  const findings = combine(gated, next.found);
  const reported = report(decided, { wanted, findings, sent, outsideChange: observed.outsideChange });
  // It was made from this pass's own copy, so the caller is free to change it.
  return { record: withReport(decided, reported) as GroupRecord, call: sent?.call };
}

/** Nothing else is decided until the action has ended. */
function whileInFlight(previous: GroupRecord, { trace, outsideChange }: Observed, now: number): GroupRecord {
  const record = structuredClone(previous);
  delete record.calls.readBackoff;
  record.dueAt = inFlightUntil(record.calls, trace, now);
  adoptOperation(record.calls, trace);
  record.status.drift &&= attributed(record.status.drift, outsideChange);
  return record;
}

/** A repeat under the same id is safe at any time. Anything else must not overtake a call that may still be running. */
function behindUntracedCall(previous: GroupRecord, { record, call }: Decision, until: number): Decision {
  const { action } = record.calls;
  if (call && action && takesRequestId(call.method) && action.requestId === previous.calls.action?.requestId) {
    return { record: { ...record, calls: { ...record.calls, action: { ...action, earlierTryUntil: until } } }, call };
  }
  return { record: { ...previous, calls: { ...previous.calls, readBackoff: undefined }, dueAt: until } };
}
