import { sameJson } from "../../model/digest.ts";
import type { Happening } from "../../model/events.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { Drift, FieldChange, OutsideChange } from "../../model/status.ts";
import { HOUR } from "../../time/duration.ts";
import { CLOCK_SKEW_MS } from "../calls/action.ts";
import { describeDrift } from "../group/drift.ts";
import type { Facts } from "../group/facts.ts";

const FIELDS_KEPT = 50;
/** One metadata value can be 256 KiB, and the record has no room for many of those twice more. */
const CHARACTERS_KEPT = 4096;

/** Status keeps the latest drift, also once it is repaired. It is announced when it is new. */
export function reportDrift(
  { record, now }: Facts,
  drift: FieldChange[],
  change: OutsideChange | undefined,
): { status?: DeepReadonly<Drift>; events: Happening[] } {
  const last = record.status.drift;
  if (drift.length === 0) {
    return { status: last && attributed({ ...last, repairedAt: last.repairedAt ?? now }, change), events: [] };
  }
  const fields = drift
    .slice(0, FIELDS_KEPT)
    .map(({ path, from, to }) => ({ path, from: shortened(from), to: shortened(to) }));
  const open = last?.repairedAt === undefined ? last : undefined;
  const isKnown = (field: FieldChange): boolean => open?.fields.some((known) => known.path === field.path) ?? false;
  const changedAgain = change !== undefined && !sameJson(open?.fields, fields);
  if (open && fields.every(isKnown) && !changedAgain) return { status: attributed(open, change), events: [] };
  const by = change?.by ? ` after a change by ${change.by}` : "";
  return {
    status: attributed({ detectedAt: now, fields }, change),
    events: [{ type: "group.drifted", reason: "Drifted", message: `${describeDrift(fields)}${by}` }],
  };
}

function shortened(value: unknown): unknown {
  return typeof value === "string" && value.length > CHARACTERS_KEPT ? `${value.slice(0, CHARACTERS_KEPT)}...` : value;
}

/** An audit entry may arrive with the pass that finds its drift, or some time after it. */
export function attributed<Given extends DeepReadonly<Drift>>(drift: Given, change: OutsideChange | undefined): Given {
  if (!change || drift.change) return drift;
  const fits = change.at <= drift.detectedAt + CLOCK_SKEW_MS && change.at > drift.detectedAt - HOUR;
  return fits ? { ...drift, change } : drift;
}
