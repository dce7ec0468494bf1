import { nameOf, sameResource } from "../../manifest/links.ts";
import type { Step } from "../../manifest/steps.ts";
import type { CheckSpec } from "../../manifest/types.ts";
import type { Cause } from "../../model/cause.ts";
import type { Watch } from "../../model/membership.ts";
import { own } from "../../model/own.ts";
import type { CheckSubject, Measurement, Probe } from "../../model/probes.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { CheckState, ForwardRollout, Progress } from "../../model/rollout.ts";
import { namesOf } from "../../model/wording.ts";
import { durationMs } from "../../time/duration.ts";
import { checkProbes, measure } from "../checks/measure.ts";
import { runningSoak } from "../group/claim.ts";
import { type Draft, earliest, type Facts } from "../group/facts.ts";
import { type Vm, vmsOn } from "../group/vm.ts";
import { hasCanaries, isFinalStep, type Position, positionsIn, wantedAt } from "./steps/sequence.ts";

const DEFAULT_INTERVAL = "1m";
const MEASUREMENTS_KEPT = 60;
const MEASURED_WHILE: ForwardRollout["standing"]["kind"][] = [
  "moving",
  "gate",
  "halting",
  "blocked",
  "frozen",
  "asleep",
];

type Forward = DeepReadonly<ForwardRollout>;

function question(check: CheckSpec): string {
  return `check/${check.name}`;
}

/** What is being measured: a rollout's step, or a pipeline's soak. */
interface Trial {
  checks: readonly CheckSpec[];
  states: DeepReadonly<CheckState[]>;
  /** A measurement from before this gives no verdict. */
  settledAt?: number;
}

/** A comparison needs old VMs, so it ends when none are meant to remain. A check's bounds go on. */
function checksAt(record: ReadonlyRecord, position: Position, size: number): readonly CheckSpec[] {
  const noneOld = isFinalStep(position) || (size > 1 && wantedAt(position, size) >= size);
  return noneOld ? boundedChecks(record) : (record.intent.spec.rollout?.checks ?? []);
}

function boundedChecks({ intent }: ReadonlyRecord): CheckSpec[] {
  const onlyCompares = ({ worse, min, max }: CheckSpec): boolean => !!worse && min === undefined && max === undefined;
  const checks = intent.spec.rollout?.checks ?? [];
  return checks.filter((check) => !onlyCompares(check)).map((check) => ({ ...check, worse: undefined }));
}

function trialOf(record: ReadonlyRecord, { progress, settledAt }: Forward): Trial {
  return { checks: checksAt(record, progress, progress.counts.size), states: progress.checks, settledAt };
}

function soakTrial(record: ReadonlyRecord, { checks, soak }: DeepReadonly<Watch>): Trial {
  return { checks: boundedChecks(record), states: checks, settledAt: soak?.servedAt ?? 0 };
}

/** Whether any check has a say in a rollout with these steps. */
export function isChecked(record: ReadonlyRecord, steps: readonly Step[], size: number): boolean {
  const firstCanary = positionsIn(steps).find(hasCanaries);
  return firstCanary !== undefined && checksAt(record, firstCanary, size).some((check) => !check.dryRun);
}

function latest({ states }: Trial, check: CheckSpec): Measurement | undefined {
  return states.find(({ name }) => name === check.name)?.measurements.at(-1);
}

/** At its interval, and at once when a step has come to a point that needs a verdict. */
function nextDue(trial: Trial, check: CheckSpec): number {
  const last = latest(trial, check);
  if (!last || (!check.dryRun && last.at < (trial.settledAt ?? 0))) return 0;
  return last.at + durationMs(check.interval ?? DEFAULT_INTERVAL);
}

/** Where no VM took the stable template, those from before it stand in. A release that was given up never does. */
function oldVms({ rollouts: { stable, revisions } }: ReadonlyRecord, rollout: Forward, serving: Vm[]): Vm[] {
  const onStable = vmsOn(serving, stable?.template ?? "");
  if (onStable.length > 0) return onStable;
  const unproven = [rollout, ...revisions.filter(({ outcome }) => outcome !== "Succeeded" && outcome !== "Adopted")];
  return serving.filter((vm) => !unproven.some(({ template }) => sameResource(template, vm.template)));
}

function measuredRollout({ rollouts: { current, begun } }: ReadonlyRecord): Forward | undefined {
  if (current?.state !== "forward" || !begun) return undefined;
  const awaitsChecks = current.controls.hold?.obstruction === "checks";
  return awaitsChecks || MEASURED_WHILE.includes(current.standing.kind) ? current : undefined;
}

/** Undefined unless a rollout or a soak has VMs to measure now. */
function measured(record: ReadonlyRecord, vms: Vm[], now: number): { trial: Trial; subject: CheckSubject } | undefined {
  const [rollout, soak] = [measuredRollout(record), runningSoak(record)];
  const trial = rollout ? trialOf(record, rollout) : soak && soakTrial(record, soak.watch);
  const judged = rollout ?? (soak && { ...soak.move, ...soak.watch });
  if (!trial || !judged) return undefined;
  const { revision, template } = judged;
  const serving = vms.filter((vm) => vm.ready && !own(record.live.disrupted, vm.name));
  const canaries = vmsOn(serving, template).map(({ name }) => ({
    name,
    readySince: own(judged.canaries, name)?.readySince ?? now,
  }));
  if (canaries.length === 0) return undefined;
  const baseline = rollout ? namesOf(oldVms(record, rollout, serving)) : [];
  const ids = new Map(serving.map(({ name, id }) => [name, id]));
  return {
    trial,
    subject: { group: record.group, ids, revision, template: nameOf(template), canaries, baseline, now },
  };
}

export function dueCheckProbes(record: ReadonlyRecord, vms: Vm[], now: number): [string, Probe[]][] {
  const { trial, subject } = measured(record, vms, now) ?? {};
  if (!trial || !subject) return [];
  const due = trial.checks.filter((check) => nextDue(trial, check) <= now);
  return due.map((check) => [question(check), checkProbes(check, subject)]);
}

/** Must see the record as `dueCheckProbes` saw it, so that answers are judged against what was asked. */
export function recordMeasurements({ record, vms, now, answers }: Draft): void {
  const { trial, subject } = measured(record, vms, now) ?? {};
  if (!trial || !subject) return;
  // They are part of the draft's own record.
  const states = trial.states as CheckState[];
  for (const check of trial.checks) {
    const answered = answers[question(check)];
    if (!answered) continue;
    const measurement = measure(check, subject, answered);
    const state = states.find(({ name }) => name === check.name) ?? { name: check.name, failures: 0, measurements: [] };
    if (!states.includes(state)) states.push(state);
    if (measurement.verdict === "fail") state.failures += 1;
    state.measurements = [...state.measurements, measurement].slice(-MEASUREMENTS_KEPT);
  }
}

export function nextCheckAt({ record, vms, now }: Facts): number | undefined {
  const trial = measured(record, vms, now)?.trial;
  return earliest(now, trial?.checks.map((check) => nextDue(trial, check)) ?? []);
}

export function failedCheck(
  { intent }: ReadonlyRecord,
  { checks }: DeepReadonly<Pick<Progress, "checks">>,
): Cause | undefined {
  for (const { name, failures, measurements } of checks) {
    const check = intent.spec.rollout?.checks?.find((one) => one.name === name);
    if (!check || check.dryRun || failures <= (check.failureLimit ?? 0)) continue;
    const detail = measurements.findLast(({ verdict }) => verdict === "fail")?.message;
    return { reason: "CheckFailed", message: `check ${name} failed: ${detail}` };
  }
  return undefined;
}

/** Whether some check has been measured, and did not pass at its latest. */
export function hasUnpassedCheck(record: ReadonlyRecord, rollout: Forward): boolean {
  const trial = trialOf(record, rollout);
  return trial.checks.some((check) => !check.dryRun && (latest(trial, check)?.verdict ?? "pass") !== "pass");
}

/** The first check that has not passed since the step's VMs settled. */
export function unpassedCheck(record: ReadonlyRecord, rollout: Forward): Cause | undefined {
  return rollout.controls.forced ? undefined : firstUnpassed(trialOf(record, rollout));
}

export function unpassedInSoak(record: ReadonlyRecord): Cause | undefined {
  const soak = runningSoak(record);
  return soak && firstUnpassed(soakTrial(record, soak.watch));
}

function firstUnpassed(trial: Trial): Cause | undefined {
  const { settledAt = Infinity } = trial;
  for (const check of trial.checks) {
    const last = latest(trial, check);
    if (check.dryRun || (last?.verdict === "pass" && last.at >= settledAt)) continue;
    if (!last || last.at < settledAt) return { reason: "Checking", message: `waiting for check ${check.name}` };
    const reason = last.verdict === "fail" ? "CheckNotPassing" : "NoData";
    return { reason, message: `waiting for check ${check.name}: ${last.message}` };
  }
  return undefined;
}
