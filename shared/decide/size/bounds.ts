import { isInitOnly } from "../fields/named.ts";
import { type Fields, valueAt } from "../fields/paths.ts";
import { attachedAutoscaler, POLICY, WHOLE_AUTOSCALER } from "../group/autoscaler.ts";
import type { Pass } from "../pass.ts";
import type { SizeRange } from "../winning-schedule.ts";
import type { SizeDemand } from "./demand.ts";

export const MODE = `${POLICY}.mode`;
export const MIN = `${POLICY}.minNumReplicas`;
const MAX = `${POLICY}.maxNumReplicas`;

/** The autoscaler's own bounds, whatever a schedule has made of them; undefined if none would be scaling. */
export function ownBounds(pass: Pass): SizeRange | undefined {
  const { intent, borrowed } = pass.record;
  const live = attachedAutoscaler(pass);
  if (intent.retired.includes(WHOLE_AUTOSCALER) || (!live && !intent.spec.autoscaler)) return undefined;
  const setting = (path: string): unknown => {
    const named = live && isInitOnly(intent.spec, path) ? undefined : valueAt(intent.spec.autoscaler, path);
    if (named !== undefined || intent.retired.includes(path)) return named;
    return borrowed[path] ?? valueAt(live, path);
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
export function holdsAutoscalerOff(pass: Pass): boolean {
  return MODE in pass.record.borrowed && attachedAutoscaler(pass)?.autoscalingPolicy.mode === "OFF";
}
