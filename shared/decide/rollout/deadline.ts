import { sameResource } from "../../manifest/links.ts";
import { own } from "../../model/own.ts";
import type { DeadlineClock, ForwardRollout, ReturningRollout } from "../../model/rollout.ts";
import { type Duration, durationMs, MINUTE, SECOND } from "../../time/duration.ts";
import { vmsInOwnTime } from "../disruption/stage.ts";
import type { Draft, Facts } from "../group/facts.ts";
import { hasUnknownHealth, type Vm, vmsOn } from "../group/vm.ts";
import { isWarming } from "./pace.ts";

const DEFAULT_DEADLINE = "20m";
/** Google's bound on how long a new VM's health can be UNKNOWN before monitoring begins. */
const MONITORING_BEGINS_WITHIN_MS = 10 * MINUTE;
/** Longer than the tick's period, so that a bake still runs when only the sweep is watching. */
export const MAX_WATCHED_GAP_MS = 150 * SECOND;
export const LOOK_EVERY_MS = {
  moving: 10 * SECOND,
  starting: 20 * SECOND,
  baking: 30 * SECOND,
  standing: MINUTE,
  blocked: 5 * MINUTE,
};
export const NO_PROGRESS_YET = { stalledMs: 0, unknownMs: 0, mostReady: 0, mostRunning: 0 };

export function deadlineOf({ record }: Facts): Duration {
  return record.intent.spec.rollout?.deadline ?? DEFAULT_DEADLINE;
}

export function isOverdue(facts: Facts, { stalledMs }: Readonly<DeadlineClock>): boolean {
  return stalledMs >= durationMs(deadlineOf(facts));
}

/** When the clock that is running will reach the deadline. */
export function deadlineAt(facts: Facts, clock: Readonly<DeadlineClock>): number {
  return clock.running ? facts.now + durationMs(deadlineOf(facts)) - (clock[clock.running] ?? 0) : Infinity;
}

/** One more VM that runs the template, or is ready on it, is progress: the deadline starts again. */
export function recountVms(
  { record, vms }: Draft,
  { progress, deadline }: ForwardRollout | ReturningRollout,
  template: string,
  counts: { size: number; wanted: number },
): void {
  const running = vmsOn(vms, template).filter((vm) => vm.status === "RUNNING");
  const ready = running.filter((vm) => vm.ready && !own(record.live.disrupted, vm.name)).length;
  // So is having a VM to move, after having none.
  if (progress.counts.wanted === 0 && counts.wanted > 0) deadline.stalledMs = 0;
  progress.counts = { ...counts, ready };
  if (ready > deadline.mostReady || running.length > deadline.mostRunning) deadline.stalledMs = 0;
  deadline.mostReady = Math.max(deadline.mostReady, ready);
  deadline.mostRunning = Math.max(deadline.mostRunning, running.length);
}

/** Counts the time since the last look against the deadline. `template` is the one that the VMs are going to. */
export function runDeadline(draft: Draft, deadline: DeadlineClock, template: string, gapMs: number): void {
  if (!isWithinOtherLimit(draft, template)) runClock(deadline, "stalledMs", gapMs);
}

/** Time without health data is counted apart, so that a release has its whole deadline to show what it is like. */
export function countUnknownHealth(draft: Draft, deadline: DeadlineClock, template: string, gapMs: number): void {
  if (!isWithinOtherLimit(draft, template)) runClock(deadline, "unknownMs", gapMs);
}

function runClock(deadline: DeadlineClock, clock: NonNullable<DeadlineClock["running"]>, gapMs: number): void {
  deadline[clock] = (deadline[clock] ?? 0) + Math.min(gapMs, MAX_WATCHED_GAP_MS);
  deadline.running = clock;
}

/** Health has been UNKNOWN for as long as the deadline, and still is. */
export function lacksHealthData(facts: Facts, { unknownMs = 0 }: Readonly<DeadlineClock>): boolean {
  return unknownMs >= durationMs(deadlineOf(facts)) && facts.vms.some(hasUnknownHealth);
}

/** Hooks, `minReady` and the start of health monitoring have limits of their own. */
function isWithinOtherLimit(facts: Facts, template: string): boolean {
  const { record, vms, now } = facts;
  const unready = vms.filter((vm) => vm.pool === "running" && !vm.ready);
  if (unready.length > 0) return unready.every((vm) => awaitsMonitoring(vm, template, now));
  return isWarming(facts) || vmsInOwnTime(facts).some(({ name }) => !record.live.disrupted[name]?.failure);
}

/** Only the rollout's own VMs count: any other in a repair loop would hold the deadline off again and again. */
function awaitsMonitoring(vm: Vm, template: string, now: number): boolean {
  const isNew = now - (vm.startedAt ?? 0) < MONITORING_BEGINS_WITHIN_MS;
  return isNew && hasUnknownHealth(vm) && sameResource(vm.template, template);
}
