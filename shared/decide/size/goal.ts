import type { StandbyMode } from "../../manifest/types.ts";
import type { Manager } from "../../model/compute.ts";
import type { SizeStatus } from "../../model/status.ts";
import { isInitOnly } from "../fields/named.ts";
import type { Fields } from "../fields/paths.ts";
import { isStateful } from "../group/traits.ts";
import { isPaused, mayUpdate, type Pass } from "../pass.ts";
import type { SizeRange } from "../winning-schedule.ts";
import { countOf } from "../wording.ts";
import { boundsUnder, holdsAutoscalerOff, MODE, ownBounds } from "./bounds.ts";
import { SAVED_SIZE, type SizeDemand, scheduledDemand } from "./demand.ts";
import { forgetWoken, type Headcount, headcount, type Turnover } from "./headcount.ts";
import { requestedVms } from "./resize-requests.ts";

/** VMs that the group should have, sleepers included, and how many of them run. */
export interface Counts {
  total: number;
  running: number;
}

export interface SizeGoal {
  owner: SizeStatus["owner"];
  /** Absent if others decide. */
  counts?: Counts;
  present: Headcount;
  /** How the VMs beyond `running` sleep. */
  standby: StandbyMode;
  /** What the autoscaler must be set to meanwhile. */
  overlay: Fields;
}

/** Who sets the group's size right now, and to what. */
export function sizeGoal(pass: Pass, manager: Manager, demand: SizeDemand | undefined, turnover: Turnover): SizeGoal {
  const { record } = pass;
  const { spec } = record.intent;
  forgetWoken(pass);
  const named = isInitOnly(spec, "manager.targetSize") && !record.creating ? undefined : spec.manager?.targetSize;
  const present = headcount(pass, manager, turnover, named);
  const bounds = ownBounds(pass);
  const usual = bounds ? undefined : (named ?? (record.borrowed[SAVED_SIZE] as number | undefined));
  // An override changes how many VMs a standby window leaves running, and the rest go on sleeping.
  const scheduled = demand?.owner === "override" ? scheduledDemand(spec, pass.now) : demand;
  const usualOwner = named === undefined ? "none" : "targetSize";
  const goal: SizeGoal = {
    owner: demand?.owner ?? (bounds ? "autoscaler" : usualOwner),
    present,
    standby: scheduled?.standby ?? "stop",
    overlay: new Map(),
  };

  let exact = demand?.size;
  // With no autoscaler to bound, a minimum is a floor under the size that would otherwise hold.
  if (demand?.min !== undefined && !bounds) exact = Math.max(demand.min, scheduled?.size ?? usual ?? present.total);
  if (exact !== undefined) {
    if (bounds) goal.overlay.set(MODE, "OFF");
    saveSize(pass, goal, exact);
    return { ...goal, counts: exactCounts(pass, exact, usual ?? present.total, scheduled?.standby !== undefined) };
  }
  if (bounds) return underAutoscaler(pass, goal, demand, bounds);
  if (usual !== undefined) return { ...goal, counts: allRunning(usual) };
  return present.sleepers.length > 0 ? { ...goal, counts: allRunning(present.total) } : goal;
}

/** Only VMs that the group once had are lost: growth that is held up must not hold up a rollback. */
export function countLostVms(pass: Pass, { counts, present }: SizeGoal): void {
  const { record } = pass;
  if (!counts || !isStateful(pass)) {
    delete record.sizeReached;
    return;
  }
  record.sizeReached = Math.min(counts.total, Math.max(record.sizeReached ?? 0, present.total));
  pass.shortOf = Math.max(0, record.sizeReached - present.total);
}

function allRunning(total: number): Counts {
  return { total, running: total };
}

/** Keeps the size to go back to, from the moment that Drover is free to change it. An autoscaler may be gone by then. */
function saveSize(pass: Pass, { owner, present }: SizeGoal, exact: number): void {
  const { record } = pass;
  const takesOver = mayUpdate(record) && (owner === "override" || !isPaused(record));
  // The VMs of a resize request leave by themselves, and must not be made again when the window ends.
  const isInflated = requestedVms(pass, present.total - exact) !== undefined;
  if (takesOver && !isInflated && !isStateful(pass)) record.borrowed[SAVED_SIZE] ??= present.total;
}

function exactCounts(pass: Pass, exact: number, usual: number, inStandby: boolean): Counts {
  if (!isStateful(pass)) return { total: inStandby ? Math.max(usual, exact) : exact, running: exact };
  // A stateful group only ever sleeps and wakes: VMs made for one window could never be deleted.
  if (exact > usual) pass.warnings.push(`a stateful group cannot be scheduled beyond its ${countOf(usual)}`);
  return { total: usual, running: Math.min(exact, usual) };
}

function underAutoscaler(pass: Pass, goal: SizeGoal, demand: SizeDemand | undefined, bounds: SizeRange): SizeGoal {
  const { min, overlay } = boundsUnder(demand, bounds);
  const { total, sleepers } = goal.present;
  const { borrowed } = pass.record;
  // An autoscaler with only per-VM signals cannot grow from zero, so it gets its minimum before it is back on.
  const leftShort = total < min && (holdsAutoscalerOff(pass) || SAVED_SIZE in borrowed);
  if (!leftShort && sleepers.length === 0) {
    // Until the autoscaler is back on, it may yet be removed.
    if (!holdsAutoscalerOff(pass)) delete borrowed[SAVED_SIZE];
    return { ...goal, overlay };
  }
  return { ...goal, overlay: overlay.set(MODE, "OFF"), counts: allRunning(Math.max(total, min)) };
}
