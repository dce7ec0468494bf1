import { MAX_NATIVE_SCHEDULES } from "../limits.ts";
import { cronProblem, timeZoneProblem } from "../recurrence.ts";
import type { NativeSchedule, Spec } from "../types.ts";
import { exactlyOne, type Findings } from "./finding.ts";
import { NEEDS_REPAIRS, repairsAreOff } from "./manager.ts";

const POLICY = ["autoscaler", "autoscalingPolicy"];

export function* autoscalerFindings({ autoscaler, manager }: Spec): Findings {
  if (!autoscaler) return;
  const policy = autoscaler.autoscalingPolicy;

  if (repairsAreOff(manager)) yield { path: ["autoscaler"], message: NEEDS_REPAIRS };
  if ((policy.minNumReplicas ?? 0) > policy.maxNumReplicas) {
    const message = `is ${policy.minNumReplicas}, but must be at most maxNumReplicas, which is ${policy.maxNumReplicas}`;
    yield { path: [...POLICY, "minNumReplicas"], message };
  }
  const scaleIn = policy.scaleInControl?.maxScaledInReplicas;
  yield* exactlyOne(scaleIn, ["fixed", "percent"], [...POLICY, "scaleInControl", "maxScaledInReplicas"]);
  for (const [index, metric] of (policy.customMetricUtilizations ?? []).entries()) {
    const path = [...POLICY, "customMetricUtilizations", index];
    yield* exactlyOne(metric, ["utilizationTarget", "singleInstanceAssignment"], path);
    if (metric.metric === undefined && !metric.filter?.includes("metric.type")) {
      const message = 'needs metric, or a filter that has metric.type = "TYPE"';
      yield { path, message, absent: ["metric", "filter"].map((field) => [...path, field]) };
    }
  }
  yield* nativeScheduleFindings(Object.entries(policy.scalingSchedules ?? {}));
}

function* nativeScheduleFindings(schedules: [string, NativeSchedule][]): Findings {
  const path = [...POLICY, "scalingSchedules"];
  if (schedules.length > MAX_NATIVE_SCHEDULES) {
    yield { path, message: `has ${schedules.length} entries, but an autoscaler takes at most ${MAX_NATIVE_SCHEDULES}` };
    return;
  }
  for (const [name, { schedule, timeZone }] of schedules) {
    const badCron = cronProblem(schedule);
    if (badCron) yield { path: [...path, name, "schedule"], message: badCron };
    const badZone = timeZone === undefined ? undefined : timeZoneProblem(timeZone);
    if (badZone) yield { path: [...path, name, "timeZone"], message: badZone };
  }
}
