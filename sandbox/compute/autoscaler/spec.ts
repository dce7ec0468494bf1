import * as z from "zod";
import { invalid, parseBody } from "../core/errors.ts";
import { mergePatch, omit } from "../core/json.ts";
import { linkTo, parseLink, type Ref, resourceName } from "../core/links.ts";
import { offsetAt } from "../core/timestamps.ts";
import type { Json } from "../core/types.ts";
import { parseCron } from "./cron.ts";

function isTimeZone(name: string): boolean {
  try {
    offsetAt(0, name);
    return true;
  } catch {
    return false;
  }
}

const count = z.int().nonnegative();
const utilization = z.number().positive().max(1);

const scheduleSchema = z.looseObject({
  schedule: z.string(),
  durationSec: count.min(300),
  minRequiredReplicas: count,
  timeZone: z.string().refine(isTimeZone, "Not an IANA time zone.").default("UTC"),
  disabled: z.boolean().default(false),
});

const customMetric = z
  .looseObject({ metric: z.string().optional(), filter: z.string().optional() })
  .refine(({ metric, filter }) => metric || filter?.includes("metric.type"), "Name the metric, here or in the filter.");

const specSchema = z.looseObject({
  name: resourceName,
  target: z.string(),
  autoscalingPolicy: z.looseObject({
    minNumReplicas: count.optional(),
    maxNumReplicas: count,
    coolDownPeriodSec: count.default(60),
    stabilizationPeriodSec: count.max(3600).optional(),
    mode: z.enum(["ON", "OFF", "ONLY_SCALE_OUT", "ONLY_UP"]).default("ON"),
    cpuUtilization: z
      .object({ utilizationTarget: utilization.default(0.6), predictiveMethod: z.string().default("NONE") })
      .optional(),
    loadBalancingUtilization: z.object({ utilizationTarget: z.number().positive().default(0.8) }).optional(),
    customMetricUtilizations: z.array(customMetric).optional(),
    scaleInControl: z
      .object({
        maxScaledInReplicas: z.object({ fixed: count.optional(), percent: count.max(100).optional() }).optional(),
        timeWindowSec: count.optional(),
      })
      .optional(),
    scalingSchedules: z.record(resourceName, scheduleSchema).optional(),
  }),
});

export type AutoscalerSpec = z.output<typeof specSchema>;
export type Policy = AutoscalerSpec["autoscalingPolicy"];
export type ScheduleSpec = z.output<typeof scheduleSchema>;

const MAX_SCHEDULES = 128;
const outputOnly = ["kind", "id", "creationTimestamp", "selfLink", "zone", "region"];
const statusFields = ["status", "statusDetails", "recommendedSize", "scalingScheduleStatus"];

/** What a request body makes of `base`, with the server's defaults. */
export function autoscalerSpecFrom(ref: Ref, body: Json, base: Json): AutoscalerSpec {
  const spec = parseBody(specSchema, mergePatch(base, omit(body, [...outputOnly, ...statusFields])));
  const policy = spec.autoscalingPolicy;
  const target = parseLink(spec.target, "instanceGroupManagers", ref.project);
  if (target.location !== ref.location) throw invalid("resource.target", "It must be in the autoscaler's location.");
  spec.target = linkTo(target);

  policy.minNumReplicas ??= Math.min(2, policy.maxNumReplicas);
  if (policy.maxNumReplicas < policy.minNumReplicas) {
    throw invalid("resource.autoscalingPolicy.maxNumReplicas", "It must be at least minNumReplicas.");
  }
  const { fixed, percent } = policy.scaleInControl?.maxScaledInReplicas ?? {};
  if (fixed !== undefined && percent !== undefined) {
    throw invalid("resource.autoscalingPolicy.scaleInControl", "Set either fixed or percent, not both.");
  }
  const schedules = Object.values(policy.scalingSchedules ?? {});
  if (schedules.length > MAX_SCHEDULES) {
    throw invalid("resource.autoscalingPolicy.scalingSchedules", `At most ${MAX_SCHEDULES} schedules are allowed.`);
  }
  for (const { schedule } of schedules) parseCron(schedule);

  if (schedules.length === 0) policy.scalingSchedules = undefined;
  if (policy.customMetricUtilizations?.length === 0) policy.customMetricUtilizations = undefined;
  if (schedules.length === 0 && signalsOf(policy) === "none") {
    policy.cpuUtilization = { utilizationTarget: 0.6, predictiveMethod: "NONE" };
  }
  return spec;
}

/** Signals measured on VMs cannot ask for zero VMs, and say nothing once there are none. */
export function signalsOf(policy: Policy): "none" | "per-vm" | "per-group" | "both" {
  const metrics = policy.customMetricUtilizations ?? [];
  const groupMetrics = metrics.filter(
    ({ filter = "", singleInstanceAssignment }) =>
      singleInstanceAssignment !== undefined || (filter.includes("resource.type") && !filter.includes("gce_instance")),
  );
  const perVm =
    Boolean(policy.cpuUtilization ?? policy.loadBalancingUtilization) || groupMetrics.length < metrics.length;
  if (groupMetrics.length > 0) return perVm ? "both" : "per-group";
  return perVm ? "per-vm" : "none";
}
