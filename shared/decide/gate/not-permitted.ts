import { standingOf } from "../../model/rollout-state.ts";
import type { Facts } from "../group/facts.ts";
import type { Obstacle, Proposal } from "../group/findings.ts";
import { mayUpdate } from "../group/permissions.ts";

/**
 * Nothing is written without the management policy for it. A delete was checked when it was accepted, and a rollout
 * that Drover set going is halted before Drover lets go.
 */
export function notPermitted({ kind }: Proposal, { record }: Facts): Obstacle | undefined {
  const isLastHalt = kind === "halt" && standingOf(record.rollouts.current) === "halting";
  if (record.intent.deletion || mayUpdate(record) || isLastHalt) return undefined;
  return { kind: "hold", reason: "NotPermitted", message: "spec.management.policies does not allow Update" };
}
