import type { Change } from "../../model/plan.ts";
import type { Demand, Demanding } from "../disruption/demand.ts";
import { wholeOrder } from "../disruption/orders.ts";
import { approvedFirst } from "../gate/approved-first.ts";
import { beyondStep } from "../gate/beyond-step.ts";
import { frozen } from "../gate/frozen.ts";
import { keep } from "../gate/keep.ts";
import { notPermitted } from "../gate/not-permitted.ts";
import { onlyOverride } from "../gate/only-override.ts";
import { paused } from "../gate/paused.ts";
import { reviewed } from "../gate/reviewed.ts";
import { templateMade } from "../gate/template-made.ts";
import type { Facts } from "../group/facts.ts";
import type { Findings, Obstacle, Proposal } from "../group/findings.ts";
import type { Wanted, WantedGroup } from "./want.ts";

/**
 * Says why a call must not go now, or undefined to let it. `effectsOf` tells a rule what the call would do. `wanted` is
 * absent while the group is being made or deleted; a rule declares only the part of it that it reads. `changes` are
 * all that differ, in this call or not.
 * A `refusal` also turns away the command that would cause it, so a hold that passes by itself is a `wait`.
 */
export type GateRule = (
  proposal: Proposal,
  facts: Facts,
  wanted?: WantedGroup,
  changes?: Change[],
) => Obstacle | undefined;

/** The first rule that holds a call is the one that status names. */
export const GATE_RULES = {
  paused,
  notPermitted,
  onlyOverride,
  reviewed,
  templateMade,
  approvedFirst,
  frozen,
  keep,
  beyondStep,
} satisfies Record<string, GateRule>;

export type GateRuleName = keyof typeof GATE_RULES;
export type GateResult = { kind: "go" } | { kind: "held"; by: GateRuleName; why: Obstacle };

/** Every call passes here before it is sent, whichever feature proposed it. */
export function gate(proposal: Proposal, facts: Facts, wanted?: Wanted, changes?: Change[]): GateResult {
  for (const [by, rule] of Object.entries(GATE_RULES) as [GateRuleName, GateRule][]) {
    const why = rule(proposal, facts, wanted?.kind === "group" ? wanted : undefined, changes);
    if (why) return { kind: "held", by, why };
  }
  return { kind: "go" };
}

/** No VM is taken into a wave, and drained, for an order that would wait as long as a freeze lasts. */
export function outsideFreeze(demands: Demand[], facts: Facts, wanted: WantedGroup): Demanding {
  const holds = demands.map((demand) => {
    const call = wholeOrder(demand);
    return call && GATE_RULES.frozen({ call }, facts, wanted);
  });
  return {
    demands: demands.filter((_, index) => !holds[index]),
    found: { obstacles: holds.flatMap((hold) => hold ?? []) },
  };
}

/** The findings with only the proposals that may go. Why each of the others is held comes first among the obstacles. */
export function throughGate(findings: Findings, facts: Facts, wanted: Wanted): Findings {
  const results = findings.proposals.map((proposal) => gate(proposal, facts, wanted, findings.changes));
  const causes = results.flatMap((result) => (result.kind === "held" ? result.why : []));
  return {
    ...findings,
    proposals: findings.proposals.filter((_, index) => results[index]?.kind === "go"),
    obstacles: [...new Map(causes.map((why) => [why.message, why])).values(), ...findings.obstacles],
  };
}
