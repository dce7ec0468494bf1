import type { Manager } from "../../model/compute.ts";
import { digest } from "../../model/digest.ts";
import type { Counts, LiveGroup } from "../../model/live-group.ts";
import { own } from "../../model/own.ts";
import type { FieldChange } from "../../model/status.ts";
import { countOf } from "../../model/wording.ts";
import { MINUTE } from "../../time/duration.ts";
import type { Demand, Demanding } from "../disruption/demand.ts";
import { onlyOutgoingVmsServe, surplusCanaries } from "../group/approval.ts";
import { classify } from "../group/drift.ts";
import type { Facts } from "../group/facts.ts";
import { combine, type Found, obstacle, type Proposal } from "../group/findings.ts";
import { type Requested, vmsOfRequests, waitsForRequests } from "../group/resize-requests.ts";
import type { LostVms } from "../group/roster.ts";
import { isStateful } from "../group/traits.ts";
import type { Turnover } from "../instances/work.ts";
import { isScaling, liveScaling } from "./bounds.ts";
import type { SizeGoal } from "./goal.ts";
import { type Headcount, keepsItsVms } from "./headcount.ts";
import type { Deferred } from "./override.ts";
import { hasCounts } from "./setting.ts";
import { type Grant, shrink, unspentGrant } from "./shrink.ts";
import { sleepOrWake } from "./standby.ts";

/** Nothing announces that a resize request has been cancelled or deleted. */
const LOOK_AT_REQUESTS_EVERY_MS = 5 * MINUTE;
const SURGE_STALLS_AFTER_MS = 3 * MINUTE;
const SURGING = obstacle(
  "wait",
  "Surging",
  "waiting for Google's updater to finish replacing VMs: to take one down now would let Compute delete any other",
);

export interface WantedSize {
  goal: SizeGoal;
  turnover: Turnover;
  lost: LostVms;
  /** A new VM would get a template that is still on trial. */
  templateOnTrial: boolean;
  /** Set while an override is in force, or what it replaced is not yet back. */
  serves?: Proposal["serves"];
}

/** Resizes the group, and gives the demands for what must be done to VMs by name. */
export function proposeSize(facts: Facts, manager: Manager, wanted: WantedSize): Demanding {
  const { counts, present, requested } = wanted.goal;
  if (!requested) return proposeOwnSize(facts, manager, wanted);
  // Growth harms no VM of a request, but Compute would choose which VMs a smaller size deletes.
  const mayGrow = !requested.queued && present.readsAgree && counts !== undefined && present.total < counts.total;
  const { demands, found } = mayGrow
    ? proposeOwnSize(facts, manager, wanted)
    : { demands: [], found: leaveToRequests(facts, wanted.goal, requested) };
  return { demands, found: combine(found, { lookAgainAt: [facts.now + LOOK_AT_REQUESTS_EVERY_MS] }) };
}

function proposeOwnSize(facts: Facts, manager: Manager, wanted: WantedSize): Demanding {
  const { record } = facts;
  const { counts, present, demand, borrowed, deferred } = wanted.goal;
  const { confirmed } = record.live.size;
  const mayShrink = unspentGrant(facts);
  if (present.uncounted > 0) {
    // Any other resize would delete them.
    const counted = resize(manager, wanted, present.uncounted, true);
    return { demands: [], found: combine(counted, remember({ confirmed, borrowed }, mayShrink)) };
  }
  if (!counts || hasCounts(present, counts)) {
    const waiting = grantAwaitingCount(present, mayShrink);
    // What an autoscaler does before it is off is not drift.
    const isSteady = !isTurningOver(wanted.turnover) && !waiting && !isScaling(liveScaling(facts));
    const size = {
      confirmed: counts && (isSteady ? digest(counts) : confirmed),
      borrowed: demand || record.live.displaced ? borrowed : undefined,
    };
    const found = deferred
      ? combine(proposeDeferred(facts, manager, wanted, deferred), { memory: [{ live: { size } }] })
      : remember(size, waiting);
    return { demands: [], found };
  }
  const { demands, found } = proposeCounts(facts, manager, wanted, counts, confirmed);
  // The grant of a waiting apply is not an override's to use up.
  return { demands, found: deferred ? combine(found, { memory: [{ intent: { mayShrink } }] }) : found };
}

/** The doubt lasts as long as a surge is stuck. So only a grant whose VMs are chosen may wait it out: it can take no other. */
function grantAwaitingCount({ mayHaveUncounted }: Headcount, grant: Grant): Grant {
  return mayHaveUncounted && grant?.kind === "named" ? grant : undefined;
}

/** What is left once an override has its size. It belongs to the manifest, and no VM is drained for it. */
function proposeDeferred(facts: Facts, manager: Manager, wanted: WantedSize, { counts, isDrift }: Deferred): Found {
  const confirmed = isDrift ? digest(counts) : undefined;
  const { found } = proposeCounts(facts, manager, { ...wanted, goal: { ...wanted.goal, counts } }, counts, confirmed);
  // The group has the VMs that it should have now, so this is a setting that waits and not a resize under way.
  return { ...found, changes: found.changes?.map((change) => ({ ...change, resource: "manager" })) };
}

function proposeCounts(
  facts: Facts,
  manager: Manager,
  wanted: WantedSize,
  counts: Counts,
  confirmed: string | undefined,
): Demanding {
  const { record } = facts;
  const { present, borrowed } = wanted.goal;
  const difference = classify(record, differingSize(manager, wanted.goal, counts), confirmed, counts);
  const mayShrink = unspentGrant(facts);
  const needed = present.total > counts.total ? mayShrink : grantAwaitingCount(present, mayShrink);
  // Drift is no command's work, so no grant may wait for it to be repaired.
  const grant = difference.drift.length === 0 ? needed : undefined;
  const noted = { drift: difference.drift, ...remember({ confirmed: difference.confirmed, borrowed }, grant) };
  if (!difference.shouldFix) return { demands: [], found: noted };
  const { demands, found } = closeGap(facts, manager, wanted, counts, grant);
  return { demands, found: combine(noted, found) };
}

/** Where as many VMs run as should, it is the sleepers that are too many or too few. */
function differingSize({ targetSize = 0 }: Manager, { present, standby }: SizeGoal, counts: Counts): FieldChange {
  const [from, to] = [present.total - present.awake, counts.total - counts.running];
  if (targetSize !== counts.running || from === to)
    return { path: "manager.targetSize", from: targetSize, to: counts.running };
  return { path: standby === "stop" ? "manager.targetStoppedSize" : "manager.targetSuspendedSize", from, to };
}

/** The size is as asked if the requests explain the difference, also once some of their VMs have gone. */
function leaveToRequests(facts: Facts, { counts, present, borrowed }: SizeGoal, requested: Requested): Found {
  const { record } = facts;
  const { confirmed } = record.live.size;
  const watching = (size: string | undefined): Found => remember({ confirmed: size, borrowed }, unspentGrant(facts));
  if (!counts) return watching(confirmed);
  const surplus = present.total - counts.total;
  const wasReached = confirmed === digest(counts);
  const untraced = requested.vms - vmsOfRequests(facts).length;
  const isExplained = surplus === untraced || (wasReached && surplus >= 0 && surplus < untraced);
  if (isExplained && counts.running === counts.total) return watching(digest(counts));
  const cause = waitsForRequests(`a size of ${counts.running}`, requested);
  return { ...watching(confirmed), obstacles: [{ kind: "hold", ...cause }], warnings: [cause.message] };
}

function remember(size: LiveGroup["size"], mayShrink: Grant): Found {
  return { memory: [{ live: { size }, intent: { mayShrink } }] };
}

function isTurningOver({ joining, going }: Turnover): boolean {
  return joining > 0 || going.length > 0;
}

/** Sleeping and waking go on beside a change of the total, so that nothing that holds that up keeps a group asleep. */
function closeGap(facts: Facts, manager: Manager, wanted: WantedSize, counts: Counts, grant: Grant): Demanding {
  const { goal, turnover, serves } = wanted;
  const { present } = goal;
  const surplus = present.total - counts.total;
  const stateful = isStateful(facts);
  const byName = stateful || present.sleepers.length > 0 || counts.running < counts.total;
  const sizeIsOurs = !isScaling(liveScaling(facts));
  const totalMayMove = sizeIsOurs && !isTurningOver(turnover);

  const { before, leader } = facts.record.intent.spec.disruption ?? {};
  const shrinksByName = surplus > 0 && (byName || !!before || !!leader);
  const deletion = shrinksByName ? shrink(facts, manager, goal, surplus, grant) : undefined;
  const [leaving = [], going = []] = keepsItsVms(facts) ? [] : [deletion?.leaving, turnover.going];
  const standby = byName ? sleepOrWake(facts, goal, counts, leaving, going) : undefined;
  const demands: Demand[] = [
    // An override goes ahead in a paused group, but no override is the reason that a stateful VM is deleted.
    ...(deletion && totalMayMove ? [{ ...deletion.demand, serves: stateful ? undefined : serves }] : []),
    ...(standby && sizeIsOurs ? standby.demands.map((demand) => ({ ...demand, serves })) : []),
  ];

  // Sleepers wake first: under SCALE_OUT_POOL a resize would take them, and Compute would make others to sleep.
  const isWaking = standby?.demands.some(({ order }) => order === "start");
  const countIsSure = !byName || ((present.readsAgree || (present.isSurging && surplus < 0)) && !isWaking);
  // The place of a named VM that is gone is kept for it, even while drift is not repaired.
  const mustNotGrow = wanted.templateOnTrial || wanted.lost.named.length > 0;
  const mayResize = totalMayMove && countIsSure && !(surplus < 0 && mustNotGrow);
  const resized = surplus !== 0 && !shrinksByName ? resize(manager, wanted, -surplus, mayResize) : undefined;

  // Compute would choose among all the VMs, so the canaries that a smaller group cannot keep are named.
  // That lowers the size too, and beside surge VMs Compute then chooses more to delete.
  const mayName = totalMayMove && (present.readsAgree || !onlyOutgoingVmsServe(facts));
  const canaries = resized && mayName ? Math.min(surplus, surplusCanaries(facts)) : 0;
  const canariesFirst = canaries > 0 ? [{ ...shrink(facts, manager, goal, canaries, grant).demand, serves }] : [];

  const waits = (demand: Demand): boolean => !mayOrder(facts, present, counts, demand);
  return {
    demands: [...canariesFirst, ...demands.map((demand) => (waits(demand) ? onHold(facts, demand) : demand))],
    found: combine(deletion?.found, standby?.found, resized, present.isSurging && demands.some(waits) ? SURGING : {}),
  };
}

/**
 * To take either half of a surge makes Compute delete a VM of its own choice. That costs nothing where no VM is to be
 * left running, so such a sleep waits only for a surge that moves.
 */
function mayOrder({ record, now }: Facts, present: Headcount, { running, total }: Counts, { order }: Demand): boolean {
  if (present.readsAgree) return true;
  if (order === "start") return present.isSurging || running === total;
  const isStalled = now - (record.status.progressAt ?? now) >= SURGE_STALLS_AFTER_MS;
  return present.isSurging && isStalled && running === 0 && order !== "delete";
}

/** While the count is in doubt, the VMs already taken are kept, no other is drained and nothing is sent. */
function onHold({ record }: Facts, demand: Demand): Demand {
  const taken = demand.candidates.filter(({ vm }) => own(record.live.disrupted, vm.name)?.order === demand.order);
  return { ...demand, candidates: taken, onHold: true };
}

function resize(manager: Manager, { goal: { present }, serves }: WantedSize, by: number, isPossible: boolean): Found {
  const size = manager.targetSize ?? 0;
  const from = present.awake - present.uncounted;
  const summary = `resize from ${from} to ${countOf(from + by)}`;
  const fields = [{ path: "manager.targetSize", from: size, to: from + by }];
  return {
    changes: [{ resource: "size", action: "update", summary, fields }],
    proposals: isPossible ? [{ kind: "size", summary, call: { method: "resize", size: size + by }, serves }] : [],
  };
}
