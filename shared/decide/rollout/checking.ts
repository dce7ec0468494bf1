import { durationMs } from "../../manifest/duration.ts";
import { nameOf, sameResource } from "../../manifest/links.ts";
import type { CheckSpec, Step } from "../../manifest/types.ts";
import { own } from "../../model/own.ts";
import type { CheckSubject, Measurement, Probe } from "../../model/probes.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { Cause, Phase, Rollout } from "../../model/rollout.ts";
import { checkProbes, measure } from "../checks/measure.ts";
import { type Pass, wakeAt } from "../pass.ts";
import type { Vm } from "../vm.ts";
import { namesOf } from "../wording.ts";
import { vmsOn } from "./canaries.ts";
import { headsForStable } from "./history.ts";
import { inLastStretch, wantedAt } from "./steps.ts";

const DEFAULT_INTERVAL = "1m";
const MEASUREMENTS_KEPT = 60;
const WATCHED: Phase[] = ["Progressing", "AwaitingApproval", "Frozen"];

function question(check: CheckSpec): string {
  return `check/${check.name}`;
}

/** A comparison needs old VMs, so it ends when none are meant to remain. A check's bounds go on. */
function checksAt({ intent }: GroupRecord, steps: Step[], step: number, size: number): CheckSpec[] {
  const checks = intent.spec.rollout?.checks ?? [];
  const noneOld = inLastStretch({ steps, step }) || (size > 1 && wantedAt(steps, step, size) >= size);
  if (!noneOld) return checks;
  const onlyCompares = ({ worse, min, max }: CheckSpec): boolean => !!worse && min === undefined && max === undefined;
  return checks.filter((check) => !onlyCompares(check)).map((check) => ({ ...check, worse: undefined }));
}

function checksInForce(record: GroupRecord, { steps, step, counts }: Rollout): CheckSpec[] {
  return checksAt(record, steps, step, counts.size);
}

/** Whether any check has a say in this rollout. */
export function isChecked(record: GroupRecord, { steps }: Rollout, size: number): boolean {
  const firstCanary = steps.findIndex((step) => "canary" in step);
  return checksAt(record, steps, firstCanary < 0 ? steps.length : firstCanary, size).some((check) => !check.dryRun);
}

function latest(rollout: Rollout, check: CheckSpec): Measurement | undefined {
  return rollout.checks.find(({ name }) => name === check.name)?.measurements.at(-1);
}

/** At its interval, and at once when a step has come to a point that needs a verdict. */
function nextDue(rollout: Rollout, check: CheckSpec): number {
  const last = latest(rollout, check);
  if (!last || (!check.dryRun && last.at < (rollout.settledAt ?? 0))) return 0;
  return last.at + durationMs(check.interval ?? DEFAULT_INTERVAL);
}

/** Where no VM took the stable template, those from before it stand in. A release that was given up never does. */
function oldVms({ stable, revisions }: GroupRecord, rollout: Rollout, serving: Vm[]): Vm[] {
  const onStable = vmsOn(serving, stable?.template ?? "");
  if (onStable.length > 0) return onStable;
  const unproven = [rollout, ...revisions.filter(({ outcome }) => outcome !== "Succeeded" && outcome !== "Adopted")];
  return serving.filter((vm) => !unproven.some(({ template }) => sameResource(template, vm.template)));
}

function subjectOf(record: GroupRecord, rollout: Rollout, vms: Vm[], now: number): CheckSubject | undefined {
  const serving = vms.filter((vm) => vm.ready && !own(record.disrupted, vm.name));
  const canaries = vmsOn(serving, rollout.template).map(({ name }) => ({
    name,
    readySince: own(rollout.canaries, name)?.readySince ?? now,
  }));
  if (canaries.length === 0 || !rollout.begun || !WATCHED.includes(rollout.phase)) return undefined;
  if (headsForStable(record, rollout)) return undefined;
  const baseline = namesOf(oldVms(record, rollout, serving));
  return {
    group: record.group,
    revision: rollout.revision,
    template: nameOf(rollout.template),
    canaries,
    baseline,
    now,
  };
}

export function dueCheckProbes(record: GroupRecord, vms: Vm[], now: number): [string, Probe[]][] {
  const { rollout } = record;
  const subject = rollout && subjectOf(record, rollout, vms, now);
  if (!subject) return [];
  const due = checksInForce(record, rollout).filter((check) => nextDue(rollout, check) <= now);
  return due.map((check) => [question(check), checkProbes(check, subject)]);
}

/** Must see the record as `dueCheckProbes` saw it, so that answers are judged against what was asked. */
export function recordMeasurements({ record, vms, now, answers }: Pass): void {
  const { rollout } = record;
  const subject = rollout && subjectOf(record, rollout, vms, now);
  if (!subject) return;
  for (const check of checksInForce(record, rollout)) {
    const answered = answers[question(check)];
    if (!answered) continue;
    const measurement = measure(check, subject, answered);
    const state = rollout.checks.find(({ name }) => name === check.name);
    const failures = (state?.failures ?? 0) + (measurement.verdict === "fail" ? 1 : 0);
    const measurements = [...(state?.measurements ?? []), measurement].slice(-MEASUREMENTS_KEPT);
    if (state) Object.assign(state, { failures, measurements });
    else rollout.checks.push({ name: check.name, failures, measurements });
  }
}

export function wakeForChecks(pass: Pass, rollout: Rollout): void {
  if (!subjectOf(pass.record, rollout, pass.vms, pass.now)) return;
  for (const check of checksInForce(pass.record, rollout)) wakeAt(pass, nextDue(rollout, check));
}

export function failedCheck({ record }: Pass, rollout: Rollout): Cause | undefined {
  for (const { name, failures, measurements } of rollout.checks) {
    const check = record.intent.spec.rollout?.checks?.find((one) => one.name === name);
    if (!check || check.dryRun || failures <= (check.failureLimit ?? 0)) continue;
    const detail = measurements.findLast(({ verdict }) => verdict === "fail")?.message;
    return { reason: "CheckFailed", message: `check ${name} failed: ${detail}` };
  }
  return undefined;
}

/** The first check with no pass at or after `since`. */
export function unpassedCheck({ record }: Pass, rollout: Rollout, since: number): Cause | undefined {
  for (const check of checksInForce(record, rollout)) {
    const last = latest(rollout, check);
    if (check.dryRun || rollout.forced || (last?.verdict === "pass" && last.at >= since)) continue;
    if (!last || last.at < since) return { reason: "Checking", message: `waiting for check ${check.name}` };
    const reason = last.verdict === "fail" ? "CheckNotPassing" : "NoData";
    return { reason, message: `waiting for check ${check.name}: ${last.message}` };
  }
  return undefined;
}
