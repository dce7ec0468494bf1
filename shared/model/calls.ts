import type { ComputeCall } from "./compute.ts";

export interface Calls {
  action?: Action;
  /** Calls that were made and are still wanted, by digest. */
  attempts: Record<string, Attempt>;
  /** Drover's latest operations, to tell their audit entries from other people's. */
  ownOperations: string[];
  readBackoff?: { failures: number; notBefore: number };
  /** The last write of the connection secret. */
  secret?: { digest?: string; error?: string; retryAt?: number };
}

/** What a caller was told in place of an answer. Status 0 means that it was told nothing. */
export interface CallError {
  status: number;
  reason: string;
  message: string;
}

/** The one call in flight. It is saved before it is sent. */
export interface Action {
  requestId: string;
  method: ComputeCall["method"];
  /** What it makes or deletes, if that is a template. */
  template?: string;
  digest: string;
  summary: string;
  /** When its request id was first used, and when this try was decided. */
  decidedAt: number;
  orderedAt: number;
  /** Its sender must not send after this. */
  sendBy: number;
  /** Until when an earlier try under this id, which left no trace, may still be running. */
  earlierTryUntil?: number;
  operation?: string;
  error?: CallError;
}

export interface Attempt {
  outcome: "accepted" | "unknown" | "throttled" | "failed";
  /** In a row, with this outcome. */
  count: number;
  notBefore: number;
  reason?: string;
  message?: string;
  /** Set when the next try is a repeat of this one, not a new attempt. */
  repeat?: { requestId: string; decidedAt: number };
}

/** Compute turned the call down for a value in it. */
export function wasInvalid(attempt: Attempt | undefined): boolean {
  return attempt?.outcome === "failed" && attempt.reason === "invalid";
}
