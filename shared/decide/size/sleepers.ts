import { placesInStandby } from "../../manifest/rules/compute.ts";
import { digest } from "../../model/digest.ts";
import type { Order } from "../../model/live-group.ts";
import { own } from "../../model/own.ts";
import type { VmStatus } from "../../model/status.ts";
import { namesOf } from "../../model/wording.ts";
import { MINUTE } from "../../time/duration.ts";
import { type Draft, type Facts, lookAgainAt } from "../group/facts.ts";
import { isPaused, repairsDrift } from "../group/permissions.ts";
import { isProactive } from "../group/updater.ts";
import { inStandby, type Vm } from "../group/vm.ts";
import { wantsNone } from "./demand.ts";
import { isSleeping, type SizeGoal } from "./goal.ts";

/** A stop that was given up as lost may only have been slow. Remembering it holds nothing up, so this is generous. */
const STOP_CAN_LAND_WITHIN_MS = 5 * MINUTE;
const LOOK_FOR_SUCCESSOR_EVERY_MS = MINUTE;

/**
 * A VM stays on the list of sleepers until it is seen out of standby with no stop that could still reach it, or until
 * the VM that replaces it takes its place.
 */
export function followSleepers(draft: Draft): void {
  const { record, vms, now } = draft;
  const { live } = record;
  const standby = new Set(vms.filter(inStandby).map((vm) => vm.name));
  const members = new Set(namesOf(vms.filter((vm) => vm.pool !== "leaving")));
  const lateUntil = (live.stopOrderedAt ?? 0) + STOP_CAN_LAND_WITHIN_MS;
  const drawn = new Set(drawnFromPool(draft));
  const mayYetStop = (name: string): boolean => {
    const { stage, order } = own(live.disrupted, name) ?? {};
    // A VM that was told to start is awake, even if it never becomes healthy.
    if (order === "start" || !members.has(name) || drawn.has(name)) return false;
    return now < lateUntil || (stage === "ordered" && (order === "stop" || order === "suspend"));
  };
  const staying = live.asleep.filter((name) => standby.has(name) || mayYetStop(name));
  const { successors, awaited } = replacedSleepers(draft, new Set(staying));
  live.asleep = [...staying, ...successors, ...awaited];
  if (now < lateUntil && staying.some((name) => !standby.has(name))) lookAgainAt(draft, lateUntil);
  if (awaited.length > 0) lookAgainAt(draft, now + LOOK_FOR_SUCCESSOR_EVERY_MS);
}

/** Since the last look, a scale-out has put new VMs in the places of those that it took from the pool. */
function wasRefilled({ record, manager, vms }: Facts): boolean {
  if (manager?.standbyPolicy?.mode !== "SCALE_OUT_POOL") return false;
  const known = new Set(namesOf(record.status.instances));
  return vms.some((vm) => inStandby(vm) && !known.has(vm.name));
}

/** The sleepers that a scale-out has started since the last look. */
function drawnFromPool(facts: Facts): string[] {
  const { manager, vms } = facts;
  const { status, live } = facts.record;
  if (live.asleep.length === 0 || !wasRefilled(facts)) return [];
  const lastSeen = new Map(status.instances.map((vm) => [vm.name, vm.status]));
  // An order to delete a sleeper does not explain why it runs.
  const wasAsleep = ({ name }: Vm): boolean =>
    lastSeen.get(name) !== "RUNNING" && (own(live.disrupted, name)?.order ?? "delete") === "delete";
  // A VM may be stopped and taken between two looks. The pool has then grown by more than is seen to have gone into it.
  const stopping = vms.filter((vm) => live.asleep.includes(vm.name) && lastSeen.get(vm.name) === "RUNNING");
  const unseen = placesInStandby(manager) - placesInStandby(status.manager) - stopping.filter(inStandby).length;
  const isRunning = ({ pool }: Vm): boolean => pool === "running";
  return namesOf([
    ...vms.filter(wasAsleep).filter(isRunning),
    ...stopping.filter(isRunning).slice(0, Math.max(0, unseen)),
  ]);
}

/**
 * Google's updater replaces a VM in standby under a new name, and so does a scale-out that takes one. That leaves the
 * size of the pool as it was, where a deletion or a start lowers it. `awaited` are the old names that hold a place until its new VM is listed.
 */
function replacedSleepers(facts: Facts, staying: Set<string>): { successors: string[]; awaited: string[] } {
  const { manager, vms } = facts;
  const { intent, live, status } = facts.record;
  if (!status.manager || live.asleep.length === 0) return { successors: [], awaited: [] };
  const wasOrderedTo = (name: string, order: Order): boolean => {
    const disruption = own(live.disrupted, name);
    return disruption?.stage === "ordered" && disruption.order === order;
  };
  // One that was to be deleted has a successor only if a scale-out took it first.
  const isRefilled = wasRefilled(facts);
  const gone = live.asleep.filter((name) => !staying.has(name) && (isRefilled || !wasOrderedTo(name, "delete")));
  const asleep = new Set(live.asleep);
  const standby = namesOf(vms.filter(inStandby));
  const stillAsleep = standby.filter((name) => asleep.has(name) && !wasOrderedTo(name, "start")).length;
  // One whose stop had not landed held no place, and must not make a VM of the group's own pool pass for a sleeper.
  const unstopped = status.instances.filter((vm) => asleep.has(vm.name) && wasServing(vm)).length;
  // The last look's two reads may have disagreed, so the group's own pool is also counted by its VMs.
  const ownPool = Math.min(placesInStandby(intent.spec.manager), bystanders(facts, gone).length);
  const placesOfOthers = Math.max(ownPool, placesInStandby(status.manager) - (asleep.size - unstopped));
  const vacated = gone.slice(0, Math.max(0, placesInStandby(manager) - placesOfOthers - stillAsleep));

  const known = new Set(namesOf(status.instances));
  const isInFullPool = ({ pool }: Vm): boolean => {
    const size = pool === "stopped" ? "targetStoppedSize" : "targetSuspendedSize";
    return (manager?.[size] ?? 0) <= (intent.spec.manager?.[size] ?? 0);
  };
  const othersFirst = vms
    .filter((vm) => inStandby(vm) && !asleep.has(vm.name))
    .sort(
      (a, b) =>
        Number(known.has(b.name)) - Number(known.has(a.name)) || Number(isInFullPool(b)) - Number(isInFullPool(a)),
    );
  const successors = namesOf(othersFirst.slice(placesOfOthers, placesOfOthers + vacated.length));
  return { successors, awaited: vacated.slice(successors.length) };
}

/** Others' VMs in standby that were listed beside these. The updater may list a successor so, but on another template. */
function bystanders({ record: { live, status }, manager, vms }: Facts, gone: string[]): VmStatus[] {
  const [left, asleep] = [new Set(gone), new Set(live.asleep)];
  const standby = new Set(namesOf(vms.filter(inStandby)));
  const others = status.instances.filter(({ name }) => standby.has(name) && !asleep.has(name));
  const templates = new Set(status.instances.filter(({ name }) => left.has(name)).map(({ template }) => template));
  return isProactive(manager) ? others.filter(({ template }) => templates.has(template)) : others;
}

function wasServing({ status, currentAction }: VmStatus): boolean {
  return status === "RUNNING" && ["NONE", "VERIFYING", "REFRESHING"].includes(currentAction);
}

/** How far the group is with a sleep that is wanted of it. Undefined if none is, or if a pause keeps it from beginning. */
export function sleepOf(facts: Facts, goal: SizeGoal): "going" | "asleep" | "woken" | undefined {
  const { record } = facts;
  const { counts, demand, present, owner } = goal;
  if (!isSleeping(facts, goal) && !wantsNone(demand)) return undefined;
  if (present.awake <= (counts?.running ?? demand?.max ?? Infinity)) return "asleep";
  if (isPaused(record) && owner !== "override") return undefined;
  return !repairsDrift(record) && record.live.size.confirmed === digest(counts) ? "woken" : "going";
}
