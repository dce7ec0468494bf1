import type { StepBehaviour } from "./behaviour.ts";

export function approve(): StepBehaviour {
  return { label: () => "approve", waitsFor: { kind: "approval" } };
}
