import { countOf } from "../../model/wording.ts";
import { onlyOutgoingVmsServe, surplusCanaries } from "../group/approval.ts";
import type { Facts } from "../group/facts.ts";
import type { Obstacle, Proposal } from "../group/findings.ts";
import { effectsOf } from "./effects.ts";

/** Compute chooses which VMs a smaller size deletes, so it gets no choice while that could cost an approved VM its place. */
export function approvedFirst({ call, summary }: Proposal, facts: Facts): Obstacle | undefined {
  const awaited = whatGoesFirst(facts);
  if (!awaited) return undefined;
  const { running } = effectsOf(call, facts).deletesAny;
  // A size of 0 leaves Compute no choice.
  if (running === 0 || running === facts.manager?.targetSize) return undefined;
  return { kind: "wait", reason: "CanariesGoFirst", message: `"${summary}" waits for ${awaited}` };
}

function whatGoesFirst(facts: Facts): string | undefined {
  if (onlyOutgoingVmsServe(facts)) {
    const fix = "if none gets ready, release a template that works";
    return `an approved VM to be ready, as Compute could delete all those that serve; ${fix}`;
  }
  const surplus = surplusCanaries(facts);
  return surplus > 0 ? `${countOf(surplus)} on an unapproved template to go first` : undefined;
}
