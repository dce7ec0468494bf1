import { type Admission, admitWaves } from "../disruption/admit.ts";
import type { Demand } from "../disruption/demand.ts";
import {
  describeDisruptions,
  heldByCluster,
  proposeOrders,
  readyToOrder,
  waveInProgress,
} from "../disruption/orders.ts";
import { reviewLate } from "../gate/reviewed.ts";
import { surplusCanaries } from "../group/approval.ts";
import type { Facts } from "../group/facts.ts";
import { combine, type Findings, type Found } from "../group/findings.ts";
import { versionsOf, type WantedVersions } from "../group/versions.ts";
import { proposeConfigs } from "../instances/configs.ts";
import { proposeRestart } from "../instances/restart.ts";
import { proposeCreation } from "../lifecycle/create.ts";
import { proposeDeletion } from "../lifecycle/delete.ts";
import { stillAwaited, withinHandover } from "../lifecycle/handover.ts";
import { proposeAutoscaler } from "../resources/autoscaler.ts";
import { proposeManager } from "../resources/manager.ts";
import { secretFailure } from "../resources/secret.ts";
import { proposeCatchUp } from "../rollout/catch-up.ts";
import { heldDirectly } from "../rollout/halt.ts";
import { proposeRecount } from "../rollout/recount.ts";
import { inCharge, isTakingTemplate } from "../rollout/steer.ts";
import { proposeRollout } from "../rollout/work.ts";
import { proposeSize } from "../size/resize.ts";
import { awaitUpdater } from "../status/out-of-date.ts";
import { sizeWarnings } from "../status/size.ts";
import { proposeCopies } from "../templates/making.ts";
import { proposeRemoval } from "../templates/removal.ts";
import { gate, outsideFreeze } from "./gate.ts";
import type { Wanted, WantedGroup } from "./want.ts";

/** Everything that differs, the calls that would close the gap, and what is in their way. */
export function propose(wanted: Wanted, facts: Facts): Findings {
  const findings = proposeWork(wanted, facts);
  return combine(reviewLate(facts, findings.changes), findings);
}

function proposeWork(wanted: Wanted, facts: Facts): Findings {
  switch (wanted.kind) {
    case "deletion": {
      const findings = combine(proposeDeletion(facts));
      return findings.changes.length > 0 ? findings : combine(findings, proposeRemoval(facts));
    }
    case "creation":
      return combine(proposeCopies(facts), proposeCreation(facts));
    case "group": {
      const findings = withinHandover(facts, proposeForGroup(wanted, facts));
      return combine(findings, finishedWork(findings));
    }
  }
}

function proposeForGroup(wanted: WantedGroup, facts: Facts): Findings {
  const { goal, lost, serves } = wanted.size;
  const rollout = proposeRollout(facts);
  const configs = proposeConfigs(facts, wanted.configs.open, wanted.mayCreateVms);
  const size = proposeSize(facts, wanted.actual, wanted.size);
  const restart = proposeRestart(facts, configs.found);
  const catchUp = proposeCatchUp(facts, wanted.catchUp);
  // The most pressing comes first.
  const demands = [size, rollout, configs, catchUp, restart].flatMap((feature) => feature.demands).map(withPlacedVms);
  const unfrozen = outsideFreeze(demands, facts, wanted);
  const admission = admitWaves(facts, unfrozen.demands, lost);

  // A plan lists changes in this order, and status names the first obstacle.
  return combine(
    heldByCluster(admission),
    waveInProgress(facts, stillAwaited(facts, admission.disrupted)),
    secretFailure(facts),
    wanted.configs.found,
    { warnings: goal.warnings },
    proposeCopies(facts),
    rollout.found,
    heldDirectly(facts),
    configs.found,
    size.found,
    catchUp.found,
    proposeRecount(facts),
    restart.found,
    unfrozen.found,
    admission.found,
    ...admission.waves.map((wave) => proposeOrders(facts, wave, admission)),
    describeDisruptions(facts, admission),
    wanted.refusal && { obstacles: [{ kind: "refusal", ...wanted.refusal }] },
    proposeManager(facts, wanted.actual, {
      ...wanted.manager,
      versions: versionsNow(wanted, facts, admission),
      shrinking: isShrinking(facts, wanted, size.found, admission) && !lowersCanaryCount(facts),
    }),
    proposeAutoscaler(facts, goal.overlay, serves),
    awaitUpdater(facts),
    proposeRemoval(facts),
    { warnings: sizeWarnings(facts, goal) },
  );
}

/** An order names a VM by its zone, which a regional group may not have chosen yet. */
function withPlacedVms(demand: Demand): Demand {
  return { ...demand, candidates: demand.candidates.filter(({ vm }) => vm.zone !== "") };
}

/** A shrink that cannot go on does not count: a new template may be what it is waiting for. */
function isShrinking(facts: Facts, wanted: WantedGroup, { proposals = [] }: Found, { disrupted }: Admission): boolean {
  const size = facts.manager?.targetSize ?? 0;
  const resizesDown = proposals.some(
    (one) => one.call.method === "resize" && one.call.size < size && gate(one, facts, wanted).kind === "go",
  );
  return resizesDown || Object.values(disrupted).some(({ order, failure }) => order === "delete" && !failure);
}

/** That goes before a shrink, or Google's updater would make up for each canary that the shrink deletes. */
function lowersCanaryCount(facts: Facts): boolean {
  const { rollout } = inCharge(facts) ?? {};
  const fixed = versionsOf(facts.manager)[1]?.targetSize?.fixed ?? 0;
  return rollout !== undefined && fixed > rollout.progress.counts.wanted && surplusCanaries(facts) > 0;
}

/** A rollout never steers the group to a template that is gone. */
function versionsNow(
  { manager, versionsForWave }: WantedGroup,
  facts: Facts,
  admission: Admission,
): WantedVersions | undefined {
  const isAboutToOrder = (): boolean =>
    admission.waves.some((wave) => wave.purpose === "rollout" && readyToOrder(facts, wave, admission).length > 0);
  const isInWave = versionsForWave && (isAboutToOrder() || isTakingTemplate(facts, admission.disrupted));
  const versions = isInWave ? versionsForWave : manager.versions;
  const isGone = versions?.some(({ instanceTemplate }) => facts.templates[instanceTemplate] === null);
  return isGone && inCharge(facts) ? undefined : versions;
}

/** A creation ends when nothing is left to do for it. A release, which may wait for days, does not prolong it. */
function finishedWork({ changes }: Findings): Found {
  return changes.every(({ resource }) => resource === "rollout") ? { memory: [{ live: { creating: undefined } }] } : {};
}
