import type { Share, Step } from "../../manifest/types.ts";
import type { Rollout } from "../../model/rollout.ts";
import { shareOf } from "../disruption/budget.ts";
import { countOf } from "../wording.ts";

/** At least one VM, and never the last old one unless the step says 100% or the group has only one. */
export function canarySize(share: Share, size: number): number {
  const whole = size <= 1 || (typeof share === "string" && Number.parseFloat(share) >= 100);
  return whole ? size : Math.max(1, Math.min(size - 1, shareOf(share, size, Math.ceil)));
}

export function inLastStretch({ steps, step }: Pick<Rollout, "steps" | "step">): boolean {
  return step >= steps.length;
}

/** VMs on the new template by the end of a step. */
export function wantedAt(steps: Step[], step: number, size: number): number {
  if (inLastStretch({ steps, step })) return size;
  const sizes = steps.slice(0, step + 1).map((one) => ("canary" in one ? canarySize(one.canary, size) : 0));
  return Math.max(...sizes);
}

/** Only an approval can come before the first canary. */
export function hasCanaries({ steps, step }: Pick<Rollout, "steps" | "step">): boolean {
  return inLastStretch({ steps, step }) || steps.slice(0, step + 1).some((one) => "canary" in one);
}

/** A canary step that adds no VM to the one before it. */
export function isMerged(steps: Step[], step: number, size: number): boolean {
  const repeats = step > 0 && hasCanaries({ steps, step: step - 1 });
  return "canary" in (steps[step] ?? {}) && repeats && wantedAt(steps, step, size) === wantedAt(steps, step - 1, size);
}

export function describeStep(steps: Step[], index: number, size: number): string {
  const step = steps[index];
  const vms = countOf(wantedAt(steps, index, size));
  if (!step) return `all ${vms}`;
  if ("bake" in step) return `bake ${step.bake}`;
  if ("approve" in step) return "approve";
  return step.canary === wantedAt(steps, index, size) ? `canary ${vms}` : `canary ${step.canary} (${vms})`;
}

export const NO_PROGRESS_YET = { stalledMs: 0, mostReady: 0, mostRunning: 0 };

export function enterStep(rollout: Rollout, step: number): void {
  Object.assign(rollout, { step, bakedMs: 0, ...NO_PROGRESS_YET, baking: undefined, gateOpenedAt: undefined });
}
