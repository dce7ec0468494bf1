import type * as z from "zod";
import { block, list, map, options } from "../blocks.ts";
import { RESOURCE_NAME } from "../names.ts";
import { choice, decimal, flag, matching, text, whole } from "../scalars.ts";
import type { AutoscalerSpec } from "../types.ts";
import { description, fixedOrPercent } from "./common.ts";
import { cron, timeZone } from "./recurrence.ts";
import { NAME_RULE, resourceName } from "./references.ts";

const fraction = decimal("above 0 and at most 1, such as 0.6 for 60%", (value) => value > 0 && value <= 1);
const positive = decimal("a number above 0", (value) => value > 0);

const customMetric = block({
  metric: matching(/^[!-~]{1,512}$/, "a metric type such as custom.googleapis.com/queue")
    .describe("The metric type, unless filter names it.")
    .optional(),
  filter: text(2048).describe("A Cloud Monitoring filter that picks the time series.").optional(),
  utilizationTarget: positive.describe("The value to hold each VM at.").optional(),
  utilizationTargetType: choice("GAUGE", "DELTA_PER_SECOND", "DELTA_PER_MINUTE")
    .describe("How utilizationTarget is measured.")
    .optional(),
  singleInstanceAssignment: positive.describe("For a metric of the whole group: how much one VM handles.").optional(),
});

const nativeSchedule = block({
  schedule: cron,
  durationSec: whole(300).describe("Seconds that it lasts."),
  minRequiredReplicas: whole().describe("The least number of VMs meanwhile."),
  timeZone: timeZone.optional(),
  disabled: flag.describe("Keeps the schedule, but switches it off.").optional(),
  description: description.optional(),
});

const autoscalingPolicy = block({
  minNumReplicas: whole().describe("The least number of VMs.").optional(),
  maxNumReplicas: whole().describe("The greatest number of VMs."),
  cpuUtilization: options({
    utilizationTarget: fraction.describe("Average CPU use to hold. Default 0.6."),
    predictiveMethod: choice("NONE", "OPTIMIZE_AVAILABILITY").describe("Whether to scale ahead of forecast load."),
  })
    .describe("Scales on CPU use.")
    .optional(),
  loadBalancingUtilization: options({
    utilizationTarget: positive.describe("The share of serving capacity to hold. Default 0.8."),
  })
    .describe("Scales on a load balancer's serving capacity.")
    .optional(),
  customMetricUtilizations: list(customMetric).describe("Scales on Cloud Monitoring metrics.").optional(),
  coolDownPeriodSec: whole().describe("Seconds that a VM takes to start. Default 60.").optional(),
  stabilizationPeriodSec: whole(0, 3600).describe("Seconds to stay sized for a peak. Default 600.").optional(),
  mode: choice("ON", "OFF", "ONLY_SCALE_OUT", "ONLY_UP").describe("Which ways it may resize. Default ON.").optional(),
  scaleInControl: options({
    maxScaledInReplicas: fixedOrPercent.describe("How far below the window's peak the size may fall."),
    timeWindowSec: whole().describe("Seconds to look back for the peak."),
  })
    .describe("Slows scaling in.")
    .optional(),
  scalingSchedules: map({ noun: "schedule name", pattern: RESOURCE_NAME, rule: NAME_RULE }, nativeSchedule)
    .describe("Google's own schedules, by name. They only set a floor.")
    .optional(),
});

export const autoscalerSchema: z.ZodType<AutoscalerSpec> = block({
  name: resourceName.describe("Names a new autoscaler. Default: the group's name.").optional(),
  description: description.optional(),
  autoscalingPolicy: autoscalingPolicy.describe("Bounds and signals."),
});
