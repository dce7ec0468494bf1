import { countOf } from "../../model/wording.ts";
import { surplusCanaries } from "../group/approval.ts";
import type { Facts } from "../group/facts.ts";
import type { Obstacle, Proposal } from "../group/findings.ts";
import { effectsOf } from "./effects.ts";

/** Compute chooses which VMs a smaller size deletes, so it gets no choice while that could cost an approved VM its place. */
export function approvedFirst({ call, summary }: Proposal, facts: Facts): Obstacle | undefined {
  const surplus = surplusCanaries(facts);
  if (surplus === 0 || effectsOf(call, facts).deletesAny.running === 0) return undefined;
  const message = `"${summary}" waits for ${countOf(surplus)} on an unapproved template to go first`;
  return { kind: "wait", reason: "CanariesGoFirst", message };
}
