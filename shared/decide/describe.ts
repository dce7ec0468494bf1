import { durationMs } from "../manifest/duration.ts";
import { nameOf } from "../manifest/links.ts";
import type { GroupRecord } from "../model/record.ts";
import type { Rollout } from "../model/rollout.ts";
import {
  type CheckView,
  type GroupView,
  manifestOf,
  type RevisionView,
  type RolloutView,
  type StepView,
} from "../model/view.ts";
import { isPaused } from "./pass.ts";
import { describeStep, isMerged, wantedAt } from "./rollout/steps.ts";
import { isoTime } from "./wording.ts";

function optionalTime(at: number | undefined): string | undefined {
  return at === undefined ? undefined : isoTime(at);
}

export function describeGroup(record: GroupRecord): GroupView {
  const { activity, conditions, templatesInUse, size, drift, warnings, manager, autoscaler, instances } = record.status;
  return {
    ...manifestOf(record),
    status: {
      activity: record.status.generation < record.generation ? "working" : activity,
      paused: isPaused(record),
      conditions,
      rollout: record.rollout && describeRollout(record, record.rollout),
      templatesInUse,
      size: size && { ...size, next: size.next && { ...size.next, at: isoTime(size.next.at) } },
      drift: drift && {
        detectedAt: isoTime(drift.detectedAt),
        repairedAt: optionalTime(drift.repairedAt),
        fields: drift.fields,
        by: drift.change?.by,
        method: drift.change?.method,
        changedAt: optionalTime(drift.change?.at),
      },
      warnings,
      manager,
      autoscaler,
      instances,
    },
  };
}

/** Oldest first. */
export function describeHistory({ revisions, rollout }: GroupRecord): RevisionView[] {
  return revisions.map((revision) => {
    const live = revision.outcome === "InProgress" && rollout?.revision === revision.revision ? rollout : revision;
    return {
      ...revision,
      template: nameOf(revision.template),
      startedAt: isoTime(revision.startedAt),
      finishedAt: optionalTime(revision.finishedAt),
      reason: live.reason,
      message: live.message,
    };
  });
}

function describeRollout(record: GroupRecord, rollout: Rollout): RolloutView {
  const { revision, phase, reason, message, strategy, steps, step, counts } = rollout;
  const { stable } = record;
  return {
    revision,
    phase,
    reason,
    message,
    template: nameOf(rollout.template),
    rollbackTarget: stable && phase !== "Succeeded" ? nameOf(stable.template) : undefined,
    strategy,
    step: step + 1,
    steps: strategy === "direct" ? [] : [...steps.keys(), steps.length].map((index) => stepView(rollout, index)),
    vms: counts,
    checks: checkViews(record, rollout),
    unverified: rollout.unverified ?? false,
  };
}

function stepView(rollout: Rollout, index: number): StepView {
  const { steps, counts, phase } = rollout;
  const step = steps[index];
  const kind = !step ? "finish" : "canary" in step ? "canary" : "bake" in step ? "bake" : "approve";
  const passed = index < rollout.step || phase === "Succeeded";
  const current = !passed && index === rollout.step && !rollout.retreat;
  const state = current ? "current" : isMerged(steps, index, counts.size) ? "merged" : passed ? "done" : "pending";
  const fraction =
    step && "bake" in step
      ? rollout.bakedMs / durationMs(step.bake)
      : kind === "approve"
        ? 0
        : counts.ready / counts.wanted;
  return {
    kind,
    label: describeStep(steps, index, counts.size),
    state,
    vms: kind === "canary" || kind === "finish" ? wantedAt(steps, index, counts.size) : undefined,
    progress: current ? Math.min(1, fraction || 0) : undefined,
  };
}

function checkViews({ intent }: GroupRecord, rollout: Rollout): CheckView[] {
  const checks = rollout.strategy === "direct" ? [] : (intent.spec.rollout?.checks ?? []);
  return checks.map(({ name, dryRun = false, min, max, failureLimit = 0 }) => {
    const { failures = 0, measurements = [] } = rollout.checks.find((state) => state.name === name) ?? {};
    const shown = measurements.map((measurement) => ({ ...measurement, at: isoTime(measurement.at) }));
    return { name, dryRun, min, max, failures, failureLimit, measurements: shown };
  });
}
