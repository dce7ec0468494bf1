import { HOUR } from "../../manifest/duration.ts";
import { sameJson } from "../../model/digest.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { FieldChange, OutsideChange } from "../../model/status.ts";
import { CLOCK_SKEW_MS } from "../action.ts";
import { announce, type Pass } from "../pass.ts";
import { listOf } from "../wording.ts";

const FIELDS_KEPT = 50;

export function describeDrift(fields: FieldChange[]): string {
  const brief = (value: unknown): string => (JSON.stringify(value) ?? "unset").slice(0, 80);
  return listOf(
    fields.map(({ path, from, to }) => `${path} is ${brief(from)}, not ${brief(to)}`),
    3,
  );
}

/** Keeps the latest drift in status, also once it is repaired, and announces it when it is new. */
export function reportDrift({ record, drift, now }: Pass, outsideChange?: OutsideChange): void {
  const last = record.status.drift;
  if (drift.length === 0) {
    if (last) last.repairedAt ??= now;
    return;
  }
  const fields = drift.slice(0, FIELDS_KEPT);
  const open = last?.repairedAt === undefined ? last : undefined;
  const isKnown = (field: FieldChange): boolean => open?.fields.some((known) => known.path === field.path) ?? false;
  const changedAgain = outsideChange !== undefined && !sameJson(open?.fields, fields);
  if (open && fields.every(isKnown) && !changedAgain) return;
  record.status.drift = { detectedAt: now, fields };
  const by = outsideChange?.by ? ` after a change by ${outsideChange.by}` : "";
  announce(record, now, { type: "group.drifted", reason: "Drifted", message: `${describeDrift(fields)}${by}` });
}

/** An audit entry may arrive with the pass that finds its drift, or some time after it. */
export function attributeDrift({ status: { drift } }: GroupRecord, change: OutsideChange | undefined): void {
  if (!drift || !change || drift.change) return;
  if (change.at <= drift.detectedAt + CLOCK_SKEW_MS && change.at > drift.detectedAt - HOUR) drift.change = change;
}
