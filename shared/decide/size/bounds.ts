import { digest } from "../../model/digest.ts";
import { isInitOnly, SCALING_POLICY, WHOLE_AUTOSCALER } from "../fields/named.ts";
import { type Fields, valueAt } from "../fields/paths.ts";
import type { Draft, Facts } from "../group/facts.ts";
import { attachedAutoscaler } from "../group/traits.ts";
import type { SizeRange } from "../schedules/winning-schedule.ts";
import { type SizeDemand, sizeDemand } from "./demand.ts";

export const MODE = `${SCALING_POLICY}.mode`;
export const MIN = `${SCALING_POLICY}.minNumReplicas`;
export const MAX = `${SCALING_POLICY}.maxNumReplicas`;
export const SCALING_PATHS = [MODE, MIN, MAX];

/** An autoscaler's mode and bounds, by path. Empty where there is no autoscaler. */
export type Scaling = Record<string, unknown>;

function scalingFrom(setting: (path: string) => unknown): Scaling {
  return { [MODE]: setting(MODE) ?? "ON", [MIN]: setting(MIN) ?? 1, [MAX]: setting(MAX) };
}

export function isScaling(scaling: Scaling): boolean {
  return (scaling[MODE] ?? "OFF") !== "OFF";
}

/** As Compute holds it now. */
export function liveScaling(facts: Facts): Scaling {
  const attached = attachedAutoscaler(facts);
  return attached ? scalingFrom((path) => valueAt(attached, path)) : {};
}

/** As it was before anything was borrowed. */
export function foundScaling(facts: Facts): Scaling {
  const attached = attachedAutoscaler(facts);
  return attached ? scalingFrom((path) => facts.record.live.autoscaler.borrowed[path] ?? valueAt(attached, path)) : {};
}

/** As the manifest has it, and as it was found where the manifest does not say. */
export function askedScaling(facts: Facts): Scaling {
  const { intent } = facts.record;
  const attached = attachedAutoscaler(facts);
  if (intent.retired.includes(WHOLE_AUTOSCALER) || (!attached && !intent.spec.autoscaler)) return {};
  const found = foundScaling(facts);
  return scalingFrom((path) => {
    const named = attached && isInitOnly(intent.spec, path) ? undefined : valueAt(intent.spec.autoscaler, path);
    return named !== undefined || intent.retired.includes(path) ? named : found[path];
  });
}

/** The autoscaler's own bounds, whatever a schedule has made of them; undefined if none would be scaling. */
export function ownBounds(facts: Facts): SizeRange | undefined {
  const scaling = askedScaling(facts);
  return isScaling(scaling) ? { min: Number(scaling[MIN]), max: Number(scaling[MAX]) } : undefined;
}

/** A bound that the demand leaves out is the autoscaler's own, moved as far as the other bound requires. */
export function boundsUnder(demand: SizeDemand | undefined, usual: SizeRange): { range: SizeRange; overlay: Fields } {
  const min = demand?.min ?? Math.min(usual.min, demand?.max ?? Infinity);
  const max = demand?.max ?? Math.max(usual.max, min);
  const overlay: Fields = new Map();
  if (demand?.min !== undefined || min !== usual.min) overlay.set(MIN, min);
  if (demand?.max !== undefined || max !== usual.max) overlay.set(MAX, max);
  return { range: { min, max }, overlay };
}

/** Drover turned the autoscaler off, and has not turned it back on. */
export function holdsAutoscalerOff(facts: Facts): boolean {
  return MODE in facts.record.live.autoscaler.borrowed && attachedAutoscaler(facts)?.autoscalingPolicy.mode === "OFF";
}

/** An autoscaler that was turned on during a window is drift only until the window ends. Waking its group is work. */
export function forgetAutoscalerOff({ record, now }: Draft): void {
  const { borrowed, confirmed } = record.live.autoscaler;
  const isOver = sizeDemand(record, now)?.size === undefined;
  if (isOver && MODE in borrowed && confirmed[MODE] === digest("OFF")) delete confirmed[MODE];
}
