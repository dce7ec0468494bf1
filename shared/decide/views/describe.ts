import { nameOf } from "../../manifest/links.ts";
import { causeOf } from "../../model/cause.ts";
import type { Outage } from "../../model/outage.ts";
import { own } from "../../model/own.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { Rollout } from "../../model/rollout.ts";
import { hasFailed, hasSucceeded, phaseOf, rollbackOf, strategyOf } from "../../model/rollout-state.ts";
import type { VmStatus } from "../../model/status.ts";
import { describeChanges } from "../../model/template-changes.ts";
import {
  type CheckView,
  type GroupView,
  manifestOf,
  type RevisionView,
  type RolloutView,
  type StepView,
} from "../../model/view.ts";
import { isoTime } from "../../model/wording.ts";
import { durationMs } from "../../time/duration.ts";
import { attentionOf } from "../attention/attention.ts";
import { isPaused } from "../group/permissions.ts";
import { currentChanges } from "../rollout/history.ts";
import type { StepBehaviour } from "../rollout/steps/behaviour.ts";
import { describeStep, isMerged, type Position, positionsIn, stepAt, wantedAt } from "../rollout/steps/sequence.ts";
import { typeOf } from "../rollout/steps/table.ts";
import { layersOf } from "../templates/layers.ts";

function optionalTime(at: number | undefined): string | undefined {
  return at === undefined ? undefined : isoTime(at);
}

export function describeGroup(record: GroupRecord): GroupView {
  const { activity, conditions, templatesInUse, size, drift, warnings, manager, autoscaler, instances, outage } =
    record.status;
  return {
    ...manifestOf(record),
    status: {
      activity: record.status.generation < record.generation ? "working" : activity,
      attention: attentionOf(record),
      observedAt: optionalTime(record.status.observedAt),
      paused: isPaused(record),
      conditions,
      rollout: record.rollouts.current && describeRollout(record, record.rollouts.current),
      template: layersOf(record),
      templatesInUse,
      size: size && {
        ...size,
        next: size.next && { ...size.next, at: isoTime(size.next.at) },
        sleep: size.sleep && { until: optionalTime(size.sleep.until) },
      },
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
      instances: outage ? instances.map((vm) => withOutage(vm, outage)) : instances,
    },
  };
}

function withOutage(vm: VmStatus, { vms }: Outage): VmStatus {
  const { fell, lasting } = own(vms, vm.name) ?? {};
  const isUnknown = vm.currentAction === "NONE" && vm.health === "UNKNOWN";
  return !vm.ready && (fell || lasting) && !isUnknown ? { ...vm, down: true } : vm;
}

/** Oldest first. */
export function describeHistory({ rollouts: { revisions, current } }: GroupRecord): RevisionView[] {
  return revisions.map(({ strategy: _strategy, blamed: _blamed, ...revision }) => {
    const isCurrent = revision.outcome === "InProgress" && current?.revision === revision.revision;
    return {
      ...revision,
      template: nameOf(revision.template),
      change: describeChanges(revision.changes),
      startedAt: isoTime(revision.startedAt),
      finishedAt: optionalTime(revision.finishedAt),
      undoneAt: optionalTime(revision.undoneAt),
      restoredAt: optionalTime(revision.restoredAt),
      ...causeOf(isCurrent ? phaseOf(current) : revision),
    };
  });
}

function describeRollout(record: GroupRecord, rollout: Rollout): RolloutView {
  const { steps, step, counts, unverified = false } = rollout.progress;
  const { stable } = record.rollouts;
  const strategy = strategyOf(rollout);
  return {
    revision: rollout.revision,
    ...phaseOf(rollout),
    template: nameOf(rollout.template),
    change: describeChanges(currentChanges(record)),
    rollbackTarget: stable && !hasSucceeded(rollout) ? nameOf(stable.template) : undefined,
    strategy,
    step: step + 1,
    steps: strategy === "direct" ? [] : positionsIn(steps).map((position) => stepView(rollout, position)),
    vms: counts,
    checks: strategy === "direct" ? [] : checkViews(record, rollout),
    unverified,
    releaseFailed: hasFailed(rollout) || undefined,
  };
}

function stepView(rollout: Rollout, position: Position): StepView {
  const { step, counts, skippedFrom = Infinity } = rollout.progress;
  const listed = position.steps[position.step];
  const behaviour = stepAt(position);
  const isPassed = position.step < step || hasSucceeded(rollout);
  const isCurrent = !isPassed && position.step === step && !rollbackOf(rollout);
  const passed = listed && position.step >= skippedFrom ? "skipped" : "done";
  const otherwise = isMerged(position, counts.size) ? "merged" : isPassed ? passed : "pending";
  return {
    kind: listed ? (typeOf(listed) ?? "approve") : "finish",
    label: describeStep(position, counts.size),
    state: isCurrent ? "current" : otherwise,
    vms: behaviour.vms && wantedAt(position, counts.size),
    progress: isCurrent ? Math.min(1, shareDone(rollout, behaviour) || 0) : undefined,
  };
}

function shareDone(rollout: Rollout, { waitsFor }: StepBehaviour): number {
  const { counts } = rollout.progress;
  switch (waitsFor.kind) {
    case "nothing":
      return counts.ready / counts.wanted;
    case "approval":
      return 0;
    case "bake": {
      const bakedMs = rollout.state === "forward" && rollout.wait.kind === "bake" ? rollout.wait.bakedMs : 0;
      return bakedMs / durationMs(waitsFor.duration);
    }
  }
}

function checkViews({ intent }: GroupRecord, { progress }: Rollout): CheckView[] {
  return (intent.spec.rollout?.checks ?? []).map(({ name, dryRun = false, min, max, failureLimit = 0 }) => {
    const { failures = 0, measurements = [] } = progress.checks.find((state) => state.name === name) ?? {};
    const shown = measurements.map((measurement) => ({ ...measurement, at: isoTime(measurement.at) }));
    return { name, dryRun, min, max, failures, failureLimit, measurements: shown };
  });
}
