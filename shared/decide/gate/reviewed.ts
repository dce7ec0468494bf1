import type { Cause } from "../../model/cause.ts";
import { COMMANDS } from "../../model/commands.ts";
import type { ComputeCall } from "../../model/compute.ts";
import type { Change } from "../../model/plan.ts";
import type { Facts } from "../group/facts.ts";
import type { Found, Obstacle, Proposal } from "../group/findings.ts";
import { mayUpdate } from "../group/permissions.ts";
import { offersTemplate } from "../group/versions.ts";
import type { WantedSize } from "../size/resize.ts";
import { brokenComputeRules, refusalFor } from "./compute-rules.ts";
import { effectsOf } from "./effects.ts";
import { foreseenRefusals, sharedDisks, templatesToReview } from "./foreseen.ts";

const SIZING: ComputeCall["method"][] = [
  "resize",
  "patchAutoscaler",
  "deleteInstances",
  "stopInstances",
  "suspendInstances",
  "startInstances",
  "resumeInstances",
];

/**
 * A command that was accepted while Compute could not be read does nothing that its review would have refused.
 * Halts and rollbacks go on, and so do sleeping and waking.
 */
export function reviewed(
  proposal: Proposal,
  facts: Facts,
  wanted?: { size: WantedSize },
  changes: Change[] = [],
): Obstacle | undefined {
  const [refusal] = lateRefusals(facts, changes);
  if (!refusal || stopsOrGoesBack(proposal, facts) || keepsHours(proposal, facts, wanted?.size)) return undefined;
  return { kind: "refusal", ...refusal };
}

/** The review that could not be made. Once it finds nothing, later passes need not read what it needs. */
export function reviewLate(facts: Facts, changes: Change[]): Found {
  if (!facts.record.intent.unreviewed) return {};
  const obstacles = lateRefusals(facts, changes).map((cause): Obstacle => ({ kind: "refusal", ...cause }));
  return obstacles.length > 0 ? { obstacles } : { memory: [{ intent: { unreviewed: undefined } }] };
}

function lateRefusals(facts: Facts, changes: Change[]): Cause[] {
  const { record } = facts;
  if (!record.intent.unreviewed || record.intent.deletion || !mayUpdate(record)) return [];
  return [...foreseenRefusals(facts), ...brokenComputeRules(facts, changes).map(refusalFor)];
}

function stopsOrGoesBack({ kind, serves, call }: Proposal, facts: Facts): boolean {
  if (serves === "rollout.abort" || serves === "rollout.undo") return true;
  const { after } = effectsOf(call, facts);
  const bringsTemplate = templatesToReview(facts.record).some(
    (one) => offersTemplate(after, one) && !offersTemplate(facts.manager, one),
  );
  return kind === "halt" && !bringsTemplate;
}

/** It does what a schedule or an override asks, or puts back what one took. */
function keepsHours({ call, serves }: Proposal, facts: Facts, size: WantedSize | undefined): boolean {
  if (!size || !SIZING.includes(call.method)) return false;
  const { live } = facts.record;
  const isOwed =
    live.size.borrowed !== undefined || live.asleep.length + Object.keys(live.autoscaler.borrowed).length > 0;
  const isAsked = size.goal.demand !== undefined || (serves !== undefined && COMMANDS[serves].passesPause);
  const { creates, deletes } = effectsOf(call, facts);
  const sharesDisk = templatesToReview(facts.record).some(
    (template) => offersTemplate(facts.manager, template) && sharedDisks(facts, template).length > 0,
  );
  const removesNamed = deletes.some((vm) => size.turnover.going.includes(vm));
  return (isOwed || isAsked === true) && !removesNamed && !(creates > 0 && sharesDisk);
}
