import { announce } from "../../model/base-record.ts";
import type { CallError } from "../../model/calls.ts";
import type { GroupRecord } from "../../model/record.ts";
import { MINUTE, SECOND } from "../../time/duration.ts";
import { attentionOf } from "../attention/attention.ts";
import { nextQuotaAt } from "../fleet/pacing.ts";
import { backoffMs, isThrottled, isUnanswered } from "./action.ts";

const REASON = "CannotRead";
/** Passing faults are not worth a write each, nor an alert, until they last. */
const FAILURES_TOLERATED = 10;

/** The record after Compute could not be read. A partial view decides nothing, so only the backoff moves. */
export function afterFailedRead(previous: GroupRecord, error: CallError, now: number): GroupRecord {
  const record = structuredClone(previous);
  const failures = (record.calls.readBackoff?.failures ?? 0) + 1;
  const passing = isThrottled(error) || isUnanswered(error) || error.reason === "resourceNotReady";
  const pause = passing ? backoffMs(2 * SECOND, failures, 2 * MINUTE) : backoffMs(30 * SECOND, failures, 10 * MINUTE);
  const notBefore = isThrottled(error) ? nextQuotaAt(now) : now + pause;
  record.calls.readBackoff = { failures, notBefore };
  record.dueAt = notBefore;
  if (passing && failures < FAILURES_TOLERATED) return record;

  const cause = { reason: REASON, message: `could not read the group: ${error.message} (${error.reason})` };
  const { status } = record;
  if (!status.conditions.some(({ reason }) => reason === REASON))
    announce(record, now, { type: "group.failed", ...cause });
  status.conditions = status.conditions.map(({ type }) => ({ type, status: "Unknown", ...cause }));
  status.generation = record.generation;
  status.activity = "failed";
  delete status.workActivity;
  status.attention = attentionOf(record);
  return record;
}
