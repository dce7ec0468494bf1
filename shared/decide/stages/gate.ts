import type { Facts } from "../group/facts.ts";
import type { Proposal } from "../group/findings.ts";
import { isPausedFor, mayUpdate } from "../group/permissions.ts";

/** Each says whether it holds a call back, whichever feature proposed it. */
const RULES = {
  paused: ({ serves }, { record }) => isPausedFor(record, serves),
  // A delete was checked against the policies when it was accepted.
  notPermitted: (_proposal, { record }) => !record.intent.deletion && !mayUpdate(record),
} satisfies Record<string, (proposal: Proposal, facts: Facts) => boolean>;

export type GateRule = keyof typeof RULES;
export type GateResult = { kind: "go" } | { kind: "held"; by: GateRule };

/** Every call passes here before it is sent. */
export function gate(proposal: Proposal, facts: Facts): GateResult {
  const by = (Object.keys(RULES) as GateRule[]).find((rule) => RULES[rule](proposal, facts));
  return by ? { kind: "held", by } : { kind: "go" };
}
