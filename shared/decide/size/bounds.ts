import { isInitOnly, SCALING_POLICY, WHOLE_AUTOSCALER } from "../fields/named.ts";
import { type Fields, valueAt } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { attachedAutoscaler } from "../group/traits.ts";
import type { SizeRange } from "../schedules/winning-schedule.ts";
import type { SizeDemand } from "./demand.ts";

export const MODE = `${SCALING_POLICY}.mode`;
export const MIN = `${SCALING_POLICY}.minNumReplicas`;
const MAX = `${SCALING_POLICY}.maxNumReplicas`;

/** The autoscaler's own bounds, whatever a schedule has made of them; undefined if none would be scaling. */
export function ownBounds(facts: Facts): SizeRange | undefined {
  const { intent, live } = facts.record;
  const attached = attachedAutoscaler(facts);
  if (intent.retired.includes(WHOLE_AUTOSCALER) || (!attached && !intent.spec.autoscaler)) return undefined;
  const setting = (path: string): unknown => {
    const named = attached && isInitOnly(intent.spec, path) ? undefined : valueAt(intent.spec.autoscaler, path);
    if (named !== undefined || intent.retired.includes(path)) return named;
    return live.autoscaler.borrowed[path] ?? valueAt(attached, path);
  };
  return setting(MODE) === "OFF" ? undefined : { min: Number(setting(MIN) ?? 1), max: Number(setting(MAX)) };
}

/** A bound that the demand leaves out is the autoscaler's own, moved as far as the other bound requires. */
export function boundsUnder(demand: SizeDemand | undefined, usual: SizeRange): { min: number; overlay: Fields } {
  const min = demand?.min ?? Math.min(usual.min, demand?.max ?? Infinity);
  const max = demand?.max ?? Math.max(usual.max, min);
  const overlay: Fields = new Map();
  if (demand?.min !== undefined || min !== usual.min) overlay.set(MIN, min);
  if (demand?.max !== undefined || max !== usual.max) overlay.set(MAX, max);
  return { min, overlay };
}

/** Drover turned the autoscaler off, and has not turned it back on. */
export function holdsAutoscalerOff(facts: Facts): boolean {
  return MODE in facts.record.live.autoscaler.borrowed && attachedAutoscaler(facts)?.autoscalingPolicy.mode === "OFF";
}
