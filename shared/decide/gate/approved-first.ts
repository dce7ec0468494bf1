import { countOf } from "../../model/wording.ts";
import { runningByApproval, surplusCanaries } from "../group/approval.ts";
import type { Facts } from "../group/facts.ts";
import type { Obstacle, Proposal } from "../group/findings.ts";
import { effectsOf } from "./effects.ts";

/** Compute chooses which VMs a smaller size deletes, so it gets no choice while that could cost an approved VM its place. */
export function approvedFirst({ call, summary }: Proposal, facts: Facts): Obstacle | undefined {
  const awaited = whatGoesFirst(facts);
  if (!awaited || effectsOf(call, facts).deletesAny.running === 0) return undefined;
  return { kind: "wait", reason: "CanariesGoFirst", message: `"${summary}" waits for ${awaited}` };
}

function whatGoesFirst(facts: Facts): string | undefined {
  const surplus = surplusCanaries(facts);
  if (surplus > 0) return `${countOf(surplus)} on an unapproved template to go first`;
  if (facts.record.rollouts.current?.state !== "returning") return undefined;
  // On the way back Compute deletes the outgoing VMs first, even if they are all that serves.
  const { approved, unapproved } = runningByApproval(facts);
  const onlyTheyServe = approved.length > 0 && !approved.some((vm) => vm.ready) && unapproved.some((vm) => vm.ready);
  return onlyTheyServe ? "an approved VM to be ready" : undefined;
}
