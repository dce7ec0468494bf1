import { owningService } from "../../manifest/owning-service.ts";
import { formatProblem } from "../../manifest/problems.ts";
import type { Problem } from "../../manifest/types.ts";
import { causeOf } from "../../model/cause.ts";
import type { GroupPlan } from "../../model/plan.ts";
import type { GroupRecord } from "../../model/record.ts";
import { brokenComputeRules, notAmong, refusalFor } from "../gate/compute-rules.ts";
import { foreseenRefusals } from "../gate/foreseen.ts";
import { describeDrift } from "../group/drift.ts";
import type { Facts } from "../group/facts.ts";
import type { Findings } from "../group/findings.ts";
import type { Snapshot } from "../group/observed.ts";
import { isPaused, mayUpdate } from "../group/permissions.ts";
import { advance } from "../stages/advance.ts";
import { throughGate } from "../stages/gate.ts";
import { withMemory } from "../stages/next-record.ts";
import { propose } from "../stages/propose.ts";
import { type Wanted, want } from "../stages/want.ts";
import { standingWarnings } from "../status/warnings.ts";
import { layersOf } from "../templates/layers.ts";
import { withReleaseStarted } from "../templates/start.ts";

interface Rehearsal {
  facts: Facts;
  wanted: Wanted;
  findings: Findings;
}

export interface Review extends Omit<GroupPlan, "settings" | "forecasts"> {
  drift?: string;
  rehearsal: Rehearsal;
}

/** This is the review, so it does not matter whether one is owed. */
function rehearse(record: GroupRecord, snapshot: Snapshot, now: number): Rehearsal {
  const advanced = advance({ ...record, intent: { ...record.intent, unreviewed: undefined } }, snapshot, now);
  const wanted = want(advanced);
  const proposed = propose(wanted, advanced);
  const facts = withMemory(advanced, proposed.memory);
  return { facts, wanted, findings: throughGate(proposed, facts, wanted) };
}

/** The rules of Compute's that were broken before the command, by a manifest that had passed its review. */
function storedBreaches(previous: GroupRecord | undefined, snapshot: Snapshot, now: number): Problem[] {
  if (!previous || previous.intent.deletion || previous.intent.unreviewed) return [];
  const { facts, findings } = rehearse(previous, snapshot, now);
  return brokenComputeRules(facts, findings.changes);
}

/**
 * What the engine would do about this record, found by the same stages that would do it. A rule of Compute's that
 * `previous` broke too is only a warning, so a manifest that was once accepted still is.
 */
export function review(asked: GroupRecord, snapshot: Snapshot, now: number, previous?: GroupRecord): Review {
  const { record } = withReleaseStarted(asked, snapshot, now);
  const rehearsal = rehearse(record, snapshot, now);
  const { facts, findings } = rehearsal;
  const { changes, drift } = findings;
  const refusals = findings.obstacles.filter(({ kind }) => kind === "refusal").map(causeOf);
  const writes = mayUpdate(facts.record);

  const breaches = brokenComputeRules(facts, changes);
  const fresh = breaches.length > 0 ? notAmong(breaches, storedBreaches(previous, snapshot, now)) : [];
  const warnings = [...findings.warnings, ...standingWarnings(facts), ...notAmong(breaches, fresh).map(formatProblem)];
  const owner = owningService(facts.group.name);
  if (owner && writes) warnings.push(`${owner}; let go of it with drover delete --orphan`);
  if (isPaused(record)) warnings.push("the group is paused, so changes wait for drover resume");
  if (!writes) warnings.push(...changes.map(({ summary }) => `management.policies does not let Drover ${summary}`));
  // Nothing can be wrong with a group that is only watched, except that it is not there.
  const whenWatching = facts.manager ? [] : refusals;
  return {
    group: record.group,
    changes: writes ? changes : [],
    refusals: writes ? [...refusals, ...foreseenRefusals(facts, record), ...fresh.map(refusalFor)] : whenWatching,
    warnings,
    template: layersOf(record),
    rehearsal,
    ...(drift.length > 0 && { drift: describeDrift(drift) }),
  };
}
