import { MINUTE, SECOND } from "../manifest/duration.ts";
import type { Action, GroupRecord } from "../model/record.ts";
import { backoffMs, isThrottled, isUnanswered, nextQuotaAt } from "./action.ts";
import { announce } from "./pass.ts";

const REASON = "CannotRead";
/** Passing faults are not worth a write each, nor an alert, until they last. */
const FAILURES_TOLERATED = 10;

/** The record after Compute could not be read. A partial view decides nothing, so only the backoff moves. */
export function afterFailedRead(previous: GroupRecord, error: NonNullable<Action["error"]>, now: number): GroupRecord {
  const record = structuredClone(previous);
  const failures = (record.readBackoff?.failures ?? 0) + 1;
  const passing = isThrottled(error) || isUnanswered(error) || error.reason === "resourceNotReady";
  const pause = passing ? backoffMs(2 * SECOND, failures, 2 * MINUTE) : backoffMs(30 * SECOND, failures, 10 * MINUTE);
  const notBefore = isThrottled(error) ? nextQuotaAt(now) : now + pause;
  Object.assign(record, { readBackoff: { failures, notBefore }, dueAt: notBefore });
  if (passing && failures < FAILURES_TOLERATED) return record;

  const cause = { reason: REASON, message: `could not read the group: ${error.message} (${error.reason})` };
  const { status } = record;
  if (!status.conditions.some(({ reason }) => reason === REASON))
    announce(record, now, { type: "group.failed", ...cause });
  status.conditions = status.conditions.map(({ type }) => ({ type, status: "Unknown", ...cause }));
  Object.assign(status, { generation: record.generation, activity: "failed" });
  return record;
}
