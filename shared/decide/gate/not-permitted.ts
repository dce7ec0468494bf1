import type { Facts } from "../group/facts.ts";
import type { Obstacle, Proposal } from "../group/findings.ts";
import { mayUpdate } from "../group/permissions.ts";

/** Nothing is written without the management policy for it. A delete was checked when it was accepted. */
export function notPermitted(_proposal: Proposal, { record }: Facts): Obstacle | undefined {
  if (record.intent.deletion || mayUpdate(record)) return undefined;
  return { kind: "hold", reason: "NotPermitted", message: "spec.management.policies does not allow Update" };
}
