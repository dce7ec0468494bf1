import * as z from "zod";
import { SECOND } from "../time/duration.ts";
import { options } from "./blocks.ts";
import { inWords } from "./problems.ts";
import { asFlag, duration, scalar, share } from "./scalars.ts";

const approve = scalar<true>({
  wanted: "true; remove the step to go on without approval",
  read: (typed) => asFlag(typed) || undefined,
  editor: { const: true },
});

/** Each type of step, with the value that it takes. */
const STEP_VALUES = {
  canary: share.describe("VMs on the new template: a count or a share."),
  bake: duration(SECOND).describe("How long the canary must stay healthy."),
  approve: approve.describe("Holds for `drover rollout promote`."),
};

export type StepType = keyof typeof STEP_VALUES;
export type StepValues = { [Type in StepType]: z.output<(typeof STEP_VALUES)[Type]> };
/** As a manifest has it, such as `{ bake: "10m" }`. */
export type Step = { [Type in StepType]: Pick<StepValues, Type> }[StepType];

export const stepSchema: z.ZodType<Step> = options(STEP_VALUES).transform((fields, context) => {
  if (Object.keys(fields).length === 1) return fields as Step;
  // An unknown field has been reported already.
  if (context.issues.length > 0) return z.NEVER;
  const types = inWords(Object.keys(STEP_VALUES), "and");
  const message = `must have exactly one of ${types}; start each step with its own "- "`;
  context.issues.push({ code: "custom", input: fields, message });
  return z.NEVER;
});
