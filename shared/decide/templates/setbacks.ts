import type { Action } from "../../model/calls.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { Setback, TemplateCopy } from "../../model/releases.ts";
import { MINUTE, SECOND } from "../../time/duration.ts";
import { backoffMs } from "../calls/action.ts";
import type { Draft } from "../group/facts.ts";

/** Compute says so at once or through the operation. */
const QUOTA = ["quotaExceeded", "QUOTA_EXCEEDED"];

/** Notes how a call about a template has ended. Any other failure to make one is the group's, like any failed call. */
export function noteSetback({ record, now }: Draft, { method, template = "", digest }: Action): void {
  const copy = record.copies?.[template];
  const { outcome, reason = "", message = "" } = record.calls.attempts[digest] ?? {};
  if (!copy || outcome === "unknown" || outcome === "throttled") return;
  const isSetback = method === "deleteTemplate" || (method === "insertTemplate" && QUOTA.includes(reason));
  if (outcome !== "failed" || !isSetback) {
    delete copy.setback;
    return;
  }
  const count = (standingSetback(record, copy, method)?.count ?? 0) + 1;
  const retryAt = now + backoffMs(30 * SECOND, count, 5 * MINUTE);
  copy.setback = { method, reason, message, count, retryAt, generation: record.generation };
  delete record.calls.attempts[digest];
}

/** Undefined once a command has come since. */
export function standingSetback(
  { generation }: ReadonlyRecord,
  { setback }: DeepReadonly<TemplateCopy>,
  method: Setback["method"],
): Setback | undefined {
  return setback?.method === method && setback.generation === generation ? setback : undefined;
}

export function retryTime(record: ReadonlyRecord, copy: DeepReadonly<TemplateCopy>, method: Setback["method"]): number {
  return standingSetback(record, copy, method)?.retryAt ?? 0;
}
