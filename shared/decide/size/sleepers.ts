import { digest } from "../../model/digest.ts";
import { own } from "../../model/own.ts";
import { MINUTE } from "../../time/duration.ts";
import { type Draft, type Facts, lookAgainAt } from "../group/facts.ts";
import { isPaused, repairsDrift } from "../group/permissions.ts";
import { inStandby } from "../group/vm.ts";
import { isSleeping, type SizeGoal } from "./goal.ts";

/** A stop that was given up as lost may only have been slow. Remembering it holds nothing up, so this is generous. */
const STOP_CAN_LAND_WITHIN_MS = 5 * MINUTE;

/** A VM stays on the list of sleepers until it is seen out of standby with no stop that could still reach it. */
export function forgetWoken(draft: Draft): void {
  const { record, vms, now } = draft;
  const { live } = record;
  const standby = new Set(vms.filter(inStandby).map((vm) => vm.name));
  const members = new Set(vms.map((vm) => vm.name));
  const lateUntil = (live.stopOrderedAt ?? 0) + STOP_CAN_LAND_WITHIN_MS;
  const mayYetStop = (name: string): boolean => {
    const { stage, order } = own(live.disrupted, name) ?? {};
    // A VM that was told to start is awake, even if it never becomes healthy.
    if (order === "start" || !members.has(name)) return false;
    return now < lateUntil || (stage === "ordered" && (order === "stop" || order === "suspend"));
  };
  live.asleep = live.asleep.filter((name) => standby.has(name) || mayYetStop(name));
  if (now < lateUntil && live.asleep.some((name) => !standby.has(name))) lookAgainAt(draft, lateUntil);
}

/** How far the group is with a sleep that is wanted of it. Undefined if none is, or if a pause keeps it from beginning. */
export function sleepOf(facts: Facts, goal: SizeGoal): "going" | "asleep" | "woken" | undefined {
  const { record } = facts;
  const { counts, demand, present, owner } = goal;
  if (!isSleeping(facts, goal) && (demand?.size ?? demand?.max) !== 0) return undefined;
  if (present.awake <= (counts?.running ?? demand?.max ?? Infinity)) return "asleep";
  if (isPaused(record) && owner !== "override") return undefined;
  return !repairsDrift(record) && record.live.size.confirmed === digest(counts) ? "woken" : "going";
}
