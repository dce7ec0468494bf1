import type { Step, StepType, StepValues } from "../../../manifest/steps.ts";
import { approve } from "./approve.ts";
import { bake } from "./bake.ts";
import type { StepBehaviour } from "./behaviour.ts";
import { canary } from "./canary.ts";

/** The compiler asks for an entry for each type in the manifest's schema. */
const STEP_TYPES: { [Type in StepType]: (value: StepValues[Type]) => StepBehaviour } = { canary, bake, approve };

export function typeOf(step: Step): StepType {
  const type = Object.keys(step).find((key): key is StepType => Object.hasOwn(STEP_TYPES, key));
  if (!type) throw new Error(`${JSON.stringify(step)} is not a step that this release of Drover knows`);
  return type;
}

export function behaviourOf(step: Step): StepBehaviour {
  return build(typeOf(step), step as StepValues);
}

function build<Type extends StepType>(type: Type, values: StepValues): StepBehaviour {
  return STEP_TYPES[type](values[type]);
}
