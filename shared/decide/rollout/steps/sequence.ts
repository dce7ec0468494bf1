import type { Step } from "../../../manifest/steps.ts";
import { countOf } from "../../../model/wording.ts";
import type { StepBehaviour } from "./behaviour.ts";
import { behaviourOf } from "./table.ts";

/** A place in a rollout's steps. */
export interface Position {
  readonly steps: readonly Step[];
  readonly step: number;
}

/** It follows the manifest's last step. */
const FINAL_STEP: StepBehaviour = {
  vms: (size) => size,
  label: (vms) => `all ${countOf(vms)}`,
  waitsFor: { kind: "nothing" },
};

export function isFinalStep({ steps, step }: Position): boolean {
  return step >= steps.length;
}

export function stepAt({ steps, step }: Position): StepBehaviour {
  const listed = steps[step];
  return listed ? behaviourOf(listed) : FINAL_STEP;
}

/** Each step in turn, the final one included. */
export function positionsIn(steps: readonly Step[]): Position[] {
  return [...steps.keys(), steps.length].map((step) => ({ steps, step }));
}

function stepsSoFar({ steps, step }: Position): StepBehaviour[] {
  return positionsIn(steps)
    .slice(0, step + 1)
    .map(stepAt);
}

/** VMs on the new template by the end of a step. */
export function wantedAt(position: Position, size: number): number {
  return Math.max(0, ...stepsSoFar(position).map((step) => step.vms?.(size) ?? 0));
}

/** Whether this step, or one before it, moves VMs. */
export function hasCanaries(position: Position): boolean {
  return stepsSoFar(position).some((step) => step.vms);
}

/** A canary step that adds no VM to the one before it. */
export function isMerged(position: Position, size: number): boolean {
  const before = { steps: position.steps, step: position.step - 1 };
  if (isFinalStep(position) || !stepAt(position).vms || !hasCanaries(before)) return false;
  return wantedAt(position, size) === wantedAt(before, size);
}

export function describeStep(position: Position, size: number): string {
  return stepAt(position).label(wantedAt(position, size));
}
