import { nameOf, sameResource } from "../../manifest/links.ts";
import type { Step } from "../../manifest/steps.ts";
import type { CheckSpec } from "../../manifest/types.ts";
import type { Cause } from "../../model/cause.ts";
import { own } from "../../model/own.ts";
import type { CheckSubject, Measurement, Probe } from "../../model/probes.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { ForwardRollout, Progress } from "../../model/rollout.ts";
import { namesOf } from "../../model/wording.ts";
import { durationMs } from "../../time/duration.ts";
import { checkProbes, measure } from "../checks/measure.ts";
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

/** A comparison needs old VMs, so it ends when none are meant to remain. A check's bounds go on. */
function checksAt({ intent }: ReadonlyRecord, position: Position, size: number): readonly CheckSpec[] {
  const checks = intent.spec.rollout?.checks ?? [];
  const noneOld = isFinalStep(position) || (size > 1 && wantedAt(position, size) >= size);
  if (!noneOld) return checks;
  const onlyCompares = ({ worse, min, max }: CheckSpec): boolean => !!worse && min === undefined && max === undefined;
  return checks.filter((check) => !onlyCompares(check)).map((check) => ({ ...check, worse: undefined }));
}

function checksInForce(record: ReadonlyRecord, { progress }: Forward): readonly CheckSpec[] {
  return checksAt(record, progress, progress.counts.size);
}

/** Whether any check has a say in a rollout with these steps. */
export function isChecked(record: ReadonlyRecord, steps: readonly Step[], size: number): boolean {
  const firstCanary = positionsIn(steps).find(hasCanaries);
  return firstCanary !== undefined && checksAt(record, firstCanary, size).some((check) => !check.dryRun);
}

function latest({ progress }: Forward, check: CheckSpec): Measurement | undefined {
  return progress.checks.find(({ name }) => name === check.name)?.measurements.at(-1);
}

/** At its interval, and at once when a step has come to a point that needs a verdict. */
function nextDue(rollout: Forward, check: CheckSpec): number {
  const last = latest(rollout, check);
  if (!last || (!check.dryRun && last.at < (rollout.settledAt ?? 0))) return 0;
  return last.at + durationMs(check.interval ?? DEFAULT_INTERVAL);
}

/** Where no VM took the stable template, those from before it stand in. A release that was given up never does. */
function oldVms({ rollouts: { stable, revisions } }: ReadonlyRecord, rollout: Forward, serving: Vm[]): Vm[] {
  const onStable = vmsOn(serving, stable?.template ?? "");
  if (onStable.length > 0) return onStable;
  const unproven = [rollout, ...revisions.filter(({ outcome }) => outcome !== "Succeeded" && outcome !== "Adopted")];
  return serving.filter((vm) => !unproven.some(({ template }) => sameResource(template, vm.template)));
}

/** Undefined unless a rollout has VMs to measure now. */
function measured(
  record: ReadonlyRecord,
  vms: Vm[],
  now: number,
): { rollout: Forward; subject: CheckSubject } | undefined {
  const { current: rollout, begun } = record.rollouts;
  if (rollout?.state !== "forward" || !begun) return undefined;
  const awaitsChecks = rollout.controls.hold?.obstruction === "checks";
  if (!awaitsChecks && !MEASURED_WHILE.includes(rollout.standing.kind)) return undefined;
  const serving = vms.filter((vm) => vm.ready && !own(record.live.disrupted, vm.name));
  const canaries = vmsOn(serving, rollout.template).map(({ name }) => ({
    name,
    readySince: own(rollout.canaries, name)?.readySince ?? now,
  }));
  if (canaries.length === 0) return undefined;
  const { revision, template } = rollout;
  const baseline = namesOf(oldVms(record, rollout, serving));
  return { rollout, subject: { group: record.group, revision, template: nameOf(template), canaries, baseline, now } };
}

export function dueCheckProbes(record: ReadonlyRecord, vms: Vm[], now: number): [string, Probe[]][] {
  const { rollout, subject } = measured(record, vms, now) ?? {};
  if (!rollout || !subject) return [];
  const due = checksInForce(record, rollout).filter((check) => nextDue(rollout, check) <= now);
  return due.map((check) => [question(check), checkProbes(check, subject)]);
}

/** Must see the record as `dueCheckProbes` saw it, so that answers are judged against what was asked. */
export function recordMeasurements({ record, vms, now, answers }: Draft): void {
  const rollout = record.rollouts.current;
  const subject = measured(record, vms, now)?.subject;
  if (rollout?.state !== "forward" || !subject) return;
  const { checks } = rollout.progress;
  for (const check of checksInForce(record, rollout)) {
    const answered = answers[question(check)];
    if (!answered) continue;
    const measurement = measure(check, subject, answered);
    const state = checks.find(({ name }) => name === check.name) ?? { name: check.name, failures: 0, measurements: [] };
    if (!checks.includes(state)) checks.push(state);
    if (measurement.verdict === "fail") state.failures += 1;
    state.measurements = [...state.measurements, measurement].slice(-MEASUREMENTS_KEPT);
  }
}

export function nextCheckAt({ record, vms, now }: Facts): number | undefined {
  const rollout = measured(record, vms, now)?.rollout;
  const times = rollout ? checksInForce(record, rollout).map((check) => nextDue(rollout, check)) : [];
  return earliest(now, times);
}

export function failedCheck({ intent }: ReadonlyRecord, { checks }: DeepReadonly<Progress>): Cause | undefined {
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
  return checksInForce(record, rollout).some(
    (check) => !check.dryRun && (latest(rollout, check)?.verdict ?? "pass") !== "pass",
  );
}

/** The first check that has not passed since the step's VMs settled. */
export function unpassedCheck(record: ReadonlyRecord, rollout: Forward): Cause | undefined {
  const { settledAt = Infinity, controls } = rollout;
  for (const check of checksInForce(record, rollout)) {
    const last = latest(rollout, check);
    if (check.dryRun || controls.forced || (last?.verdict === "pass" && last.at >= settledAt)) continue;
    if (!last || last.at < settledAt) return { reason: "Checking", message: `waiting for check ${check.name}` };
    const reason = last.verdict === "fail" ? "CheckNotPassing" : "NoData";
    return { reason, message: `waiting for check ${check.name}: ${last.message}` };
  }
  return undefined;
}
