import type { Manager } from "../../model/compute.ts";
import { digest } from "../../model/digest.ts";
import { own } from "../../model/own.ts";
import type { Demand } from "../disruption/demand.ts";
import { confirm, shouldClose } from "../fields/drift.ts";
import { attachedAutoscaler } from "../group/autoscaler.ts";
import { isStateful, lostInstances } from "../group/traits.ts";
import type { Pass } from "../pass.ts";
import type { Vm } from "../vm.ts";
import { countOf } from "../wording.ts";
import { SAVED_SIZE } from "./demand.ts";
import type { Counts, SizeGoal } from "./goal.ts";
import type { Turnover } from "./headcount.ts";
import { type Requested, waitsForRequests, watchRequests } from "./resize-requests.ts";
import { shrink } from "./shrink.ts";
import { sleepOrWake } from "./standby.ts";

const CONFIRMED_AS = "size";

export interface SizeContext {
  goal: SizeGoal;
  turnover: Turnover;
  /** A new VM would get a template that is still on trial. */
  templateOnTrial: boolean;
  requested?: Requested;
  despitePause: boolean;
}

/** Resizes the group, and gives the demands for what must be done to VMs by name. */
export function decideSize(pass: Pass, manager: Manager, context: SizeContext): Demand[] {
  const { record } = pass;
  const { counts, present, owner } = context.goal;
  const size = manager.targetSize ?? 0;
  if (context.requested) {
    leaveToRequests(pass, context.goal, context.requested);
    return [];
  }
  if (present.uncounted > 0) {
    // Any other resize would delete them.
    resize(pass, manager, context, present.uncounted, true);
    return [];
  }
  if (!counts || present.total <= counts.total) delete record.intent.mayShrink;
  if (!counts || (present.total === counts.total && present.awake === counts.running)) {
    if (!counts) delete record.confirmed[CONFIRMED_AS];
    else if (!isTurningOver(context.turnover)) confirm(pass, CONFIRMED_AS, counts);
    if (owner !== "schedule" && owner !== "override") delete record.borrowed[SAVED_SIZE];
    return [];
  }
  const field = { path: "manager.targetSize", from: size, to: counts.running };
  const closes = shouldClose(pass, field, counts, CONFIRMED_AS);
  // Drift is no command's work, so no grant may wait for it to be repaired.
  if (CONFIRMED_AS in record.confirmed) delete record.intent.mayShrink;
  if (!closes) return [];
  return closeGap(pass, manager, context, counts);
}

/** The size is as asked if the requests explain the difference, also once some of their VMs have gone. */
function leaveToRequests(pass: Pass, { counts, present }: SizeGoal, requested: Requested): void {
  watchRequests(pass);
  if (!counts) return;
  const surplus = present.total - counts.total;
  const wasReached = pass.record.confirmed[CONFIRMED_AS] === digest(counts);
  const isExplained = surplus === requested.vms || (wasReached && surplus >= 0 && surplus < requested.vms);
  if (isExplained && counts.running === counts.total) {
    confirm(pass, CONFIRMED_AS, counts);
    return;
  }
  const cause = waitsForRequests(`a size of ${counts.running}`, requested);
  pass.obstacles.push({ kind: "hold", ...cause });
  pass.warnings.push(cause.message);
}

function isTurningOver({ joining, going }: Turnover): boolean {
  return joining > 0 || going.length > 0;
}

/** Sleeping and waking go on beside a change of the total, so that nothing that holds that up keeps a group asleep. */
function closeGap(pass: Pass, manager: Manager, context: SizeContext, counts: Counts): Demand[] {
  const { goal, turnover, despitePause } = context;
  const { present } = goal;
  const surplus = present.total - counts.total;
  const stateful = isStateful(pass);
  const byName = stateful || present.sleepers.length > 0 || counts.running < counts.total;
  const autoscaler = attachedAutoscaler(pass);
  const sizeIsOurs = !autoscaler || autoscaler.autoscalingPolicy.mode === "OFF";
  const totalMayMove = sizeIsOurs && !isTurningOver(turnover);

  const demands: Demand[] = [];
  const shrinksByName = surplus > 0 && (byName || pass.record.intent.spec.disruption?.before !== undefined);
  const [deletion, leaving]: [Demand?, Vm[]?] = shrinksByName ? shrink(pass, manager, goal, surplus) : [];
  // An override goes ahead in a paused group, but no override is the reason that a stateful VM is deleted.
  if (deletion && totalMayMove) demands.push({ ...deletion, despitePause: despitePause && !stateful });
  const standby = byName ? sleepOrWake(pass, goal, counts, leaving ?? [], turnover.going) : undefined;
  if (standby && sizeIsOurs) demands.push({ ...standby, despitePause });

  if (surplus !== 0 && !shrinksByName) {
    // Sleepers wake first: under SCALE_OUT_POOL a resize would take them, and Compute would make others to sleep.
    const countIsSure = !byName || (present.readsAgree && standby?.order !== "start");
    const spreadsTrial = surplus < 0 && context.templateOnTrial;
    // The place of a named VM that is gone is kept for it, even while drift is not repaired.
    const takesPlace = surplus < 0 && lostInstances(pass).length > 0;
    resize(pass, manager, context, -surplus, totalMayMove && countIsSure && !spreadsTrial && !takesPlace);
  }
  const wakesAll = (demand: Demand): boolean => demand.order === "start" && counts.running === counts.total;
  return demands.map((demand) => (present.readsAgree || wakesAll(demand) ? demand : onHold(pass, demand)));
}

/** While the count is in doubt, the VMs already taken are kept, no other is drained and nothing is sent. */
function onHold({ record }: Pass, demand: Demand): Demand {
  const taken = demand.candidates.filter(({ vm }) => own(record.disrupted, vm.name)?.order === demand.order);
  return { ...demand, candidates: taken, onHold: true };
}

function resize(pass: Pass, manager: Manager, context: SizeContext, by: number, isPossible: boolean): void {
  const { present } = context.goal;
  const size = manager.targetSize ?? 0;
  const from = present.awake - present.uncounted;
  const summary = `resize from ${from} to ${countOf(from + by)}`;
  const fields = [{ path: "manager.targetSize", from: size, to: from + by }];
  pass.changes.push({ resource: "size", action: "update", summary, fields });
  if (!isPossible) return;
  const call = { method: "resize", size: size + by } as const;
  pass.proposals.push({ kind: "size", summary, call, despitePause: context.despitePause });
}
