import { digest } from "../../model/digest.ts";
import type { FieldChange } from "../../model/status.ts";
import { type Pass, repairsDrift } from "../pass.ts";

/** Remembers that a field was seen holding its wanted value. */
export function confirm({ record }: Pass, path: string, wanted: unknown): void {
  record.confirmed[path] = digest(wanted);
}

/**
 * Says whether to act on a difference. It is drift when the same wanted value was seen in place before,
 * and drift is reported, and repaired only if the manifest says so.
 */
export function shouldClose(pass: Pass, change: FieldChange, wanted: unknown = change.to, key = change.path): boolean {
  const { confirmed } = pass.record;
  if (confirmed[key] !== digest(wanted)) {
    delete confirmed[key];
    return true;
  }
  pass.drift.push(change);
  return repairsDrift(pass.record);
}
