import type { Duration } from "../../../time/duration.ts";
import type { StepBehaviour } from "./behaviour.ts";

export function bake(duration: Duration): StepBehaviour {
  return { label: () => `bake ${duration}`, waitsFor: { kind: "bake", duration } };
}
