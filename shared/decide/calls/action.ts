import type { Action, Attempt, CallError, Calls } from "../../model/calls.ts";
import { CALL_DEADLINE_MS, type Operation, takesRequestId } from "../../model/compute.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import { HOUR, MINUTE, SECOND } from "../../time/duration.ts";
import { nextQuotaAt } from "../fleet/pacing.ts";
import type { Trace } from "../group/observed.ts";

/** How far the clocks of two functions, or of a function and Compute, may differ. */
export const CLOCK_SKEW_MS = 5 * SECOND;
/** Compute may forget a request id with its operation, an hour after it ends. */
export const REQUEST_ID_LIFETIME_MS = HOUR;
/** Not finding an operation does not prove that none is running. */
const UNTRACED_MAY_RUN_MS = 2 * MINUTE;
const OPERATIONS_REMEMBERED = 10;

/** After this, a request that was never answered can no longer arrive. */
export function quietAt({ sendBy }: Action): number {
  return sendBy + CALL_DEADLINE_MS + CLOCK_SKEW_MS;
}

export function isThrottled({ status, reason }: CallError): boolean {
  return status === 429 || reason === "rateLimitExceeded";
}

export function isUnanswered({ status }: CallError): boolean {
  return status === 0 || status === 408 || status >= 500;
}

/** Whether nobody knows if the request reached Compute. */
export function isInDoubt({ operation, error }: Action): boolean {
  return operation === undefined && (error === undefined || isUnanswered(error));
}

export function backoffMs(first: number, count: number, most: number): number {
  return Math.min(most, first * 2 ** Math.min(count - 1, 20));
}

function operationOf({ action, ownOperations }: DeepReadonly<Calls>, trace: Trace): Operation | undefined {
  if (trace.operation || !action) return trace.operation;
  return trace.candidates?.find((operation) => {
    if (takesRequestId(action.method)) return operation.clientOperationId === action.requestId;
    const since = Date.parse(operation.insertTime ?? "") >= action.decidedAt - CLOCK_SKEW_MS;
    return since && operation.operationType?.endsWith(action.method) && !ownOperations.includes(operation.name);
  });
}

/** When to look again if the action is still in flight; undefined once it has ended, one way or another. */
export function inFlightUntil(calls: DeepReadonly<Calls>, trace: Trace, now: number): number | undefined {
  const { action } = calls;
  if (!action) return undefined;
  const operation = operationOf(calls, trace);
  if (!operation) return isInDoubt(action) && !trace.candidates ? quietAt(action) : undefined;
  const age = now - action.decidedAt;
  if (operation.status === "DONE" || age >= REQUEST_ID_LIFETIME_MS) return undefined;
  return now + Math.min(30 * SECOND, Math.max(3 * SECOND, Math.round(age / 2)));
}

/** For an action that may have reached Compute and left no trace: until when it may yet take effect. */
export function untracedUntil(calls: DeepReadonly<Calls>, trace: Trace): number | undefined {
  const { action } = calls;
  if (!action || operationOf(calls, trace)) return undefined;
  const wasRefused = action.operation === undefined && !isInDoubt(action);
  return wasRefused ? action.earlierTryUntil : action.sendBy + UNTRACED_MAY_RUN_MS;
}

export function noteOperation(calls: Calls, name: string): void {
  if (calls.action) calls.action.operation = name;
  if (calls.ownOperations.includes(name)) return;
  calls.ownOperations = [...calls.ownOperations, name].slice(-OPERATIONS_REMEMBERED);
}

export function adoptOperation(calls: Calls, trace: Trace): void {
  const operation = operationOf(calls, trace);
  if (operation) noteOperation(calls, operation.name);
}

/** For an action that has ended. One whose operation vanished or never ended may yet take effect, so it has not failed. */
export function hasFailed(calls: DeepReadonly<Calls>, trace: Trace): boolean {
  const operation = operationOf(calls, trace);
  if (operation) return operation.status === "DONE" && operation.error !== undefined;
  return calls.action !== undefined && calls.action.operation === undefined;
}

/** Takes the ended action off the record, and keeps how it went. */
export function settleAction(calls: Calls, action: Action, trace: Trace, now: number): Attempt["outcome"] {
  const operation = operationOf(calls, trace);
  const { outcome, ...details } = outcomeOf(action, operation);
  const last = calls.attempts[action.digest];
  const count = last?.outcome === outcome ? last.count + 1 : 1;
  const notBefore = {
    accepted: now + backoffMs(10 * SECOND, count, MINUTE),
    unknown: count === 1 ? now : now + backoffMs(5 * SECOND, count, 2 * MINUTE),
    throttled: nextQuotaAt(now),
    failed: now + backoffMs(30 * SECOND, count, 10 * MINUTE),
  }[outcome];
  calls.attempts[action.digest] = { outcome, count, notBefore, ...details };
  adoptOperation(calls, trace);
  delete calls.action;
  return outcome;
}

function outcomeOf(action: Action, operation: Operation | undefined): Omit<Attempt, "count" | "notBefore"> {
  const { error, requestId, decidedAt } = action;
  if (operation?.status === "DONE") {
    if (!operation.error) return { outcome: "accepted" };
    const { code = "OperationFailed", message = "the operation failed" } = operation.error.errors?.[0] ?? {};
    return { outcome: code === "RESOURCE_NOT_READY" ? "unknown" : "failed", reason: code, message };
  }
  if (operation || action.operation) {
    return { outcome: "unknown", reason: "OperationLost", message: "its operation vanished or never ended" };
  }
  const { reason = "Unanswered", message = "the request got no answer" } = error ?? {};
  if (!error || isUnanswered(error)) return { outcome: "unknown", reason, message, repeat: { requestId, decidedAt } };
  // A refusal of a repeat says nothing about the request that it repeated, so the id is kept.
  const repeat = { requestId, decidedAt };
  if (isThrottled(error)) return { outcome: "throttled", reason, message, repeat };
  return error.reason === "resourceNotReady"
    ? { outcome: "unknown", reason, message, repeat }
    : { outcome: "failed", reason, message };
}
