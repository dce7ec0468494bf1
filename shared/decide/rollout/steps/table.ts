import type { Step, StepType, StepValues } from "../../../manifest/steps.ts";
import { approve } from "./approve.ts";
import { bake } from "./bake.ts";
import type { StepBehaviour } from "./behaviour.ts";
import { canary } from "./canary.ts";

/** The compiler asks for an entry for each type in the manifest's schema. */
const STEP_TYPES: { [Type in StepType]: (value: StepValues[Type]) => StepBehaviour } = { canary, bake, approve };

/** Undefined for a step that a later release stored. */
export function typeOf(step: Step): StepType | undefined {
  return Object.keys(step).find((key): key is StepType => Object.hasOwn(STEP_TYPES, key));
}

/** A step that this release does not know is left to a person, who can approve it or abort. */
export function behaviourOf(step: Step): StepBehaviour {
  const type = typeOf(step);
  if (type) return build(type, step as StepValues);
  return { ...approve(), label: () => `approve ${JSON.stringify(step)}, a step that this Drover does not know` };
}

function build<Type extends StepType>(type: Type, values: StepValues): StepBehaviour {
  return STEP_TYPES[type](values[type]);
}
