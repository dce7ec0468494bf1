import type * as z from "zod";
import { SECOND } from "../../time/duration.ts";
import { block, list, options } from "../blocks.ts";
import { choice, decimal, duration, flag, matching, whole } from "../scalars.ts";
import { stepSchema } from "../steps.ts";
import type { RolloutSpec } from "../types.ts";
import { plainName } from "./common.ts";
import { endpointFields } from "./endpoint.ts";
import { recurrenceFields } from "./recurrence.ts";
import { backendService, prometheusUrl } from "./references.ts";

const bound = decimal("a number", () => true);

const check = block({
  name: plainName.describe("Names the check in status."),
  promql: matching(/^(?=\s*\S)[\s\S]{1,8192}$/, "a PromQL query of at most 8192 characters")
    .describe(
      "A PromQL query. ${instances} stands for the names of the VMs being judged, and ${instanceIds} for their ids.",
    )
    .optional(),
  prometheus: prometheusUrl
    .describe("Asks this server in place of Cloud Monitoring. Its host must be allowed at deployment.")
    .optional(),
  min: bound.describe("The query fails below this value.").optional(),
  max: bound.describe("The query fails above this value.").optional(),
  worse: choice("higher", "lower").describe("Compares new VMs with old ones: the direction that is bad.").optional(),
  minEffect: decimal("a number, 0 or more, such as 0.25 for 25%", (value) => value >= 0)
    .describe("With worse: the least relative difference that counts.")
    .optional(),
  backendService: backendService.describe("Asks this backend service whether the new VMs are healthy.").optional(),
  ...endpointFields,
  interval: duration(10 * SECOND)
    .describe("Time between measurements. Default 1m.")
    .optional(),
  failureLimit: whole().describe("Failed measurements that one rollout tolerates. Default 0.").optional(),
  dryRun: flag.describe("Measured and shown, but never holds or fails the rollout.").optional(),
});

export const rolloutSchema: z.ZodType<RolloutSpec> = options({
  steps: list(stepSchema).describe("After the last step, the remaining VMs follow."),
  checks: list(check).describe("Run from the first canary VM to the end."),
  deadline: duration(SECOND).describe("The longest time without progress. Default 20m."),
  onFailure: choice("rollback", "pause").describe("Default rollback, or pause for a stateful group."),
  freeze: list(block(recurrenceFields)).describe("Times when no rollout moves forward."),
});
