import type { StandbyMode } from "../../manifest/types.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { leaseEnd } from "../group/claim.ts";
import { permits } from "../group/permissions.ts";
import { nextBoundary } from "../schedules/windows.ts";
import { winningSchedule } from "../schedules/winning-schedule.ts";

/** What an override or a schedule asks of the size: an exact `size`, bounds, or with `--wake` nothing. */
export interface SizeDemand {
  owner: "override" | "schedule";
  schedule?: string;
  size?: number;
  min?: number;
  max?: number;
  standby?: StandbyMode;
}

/** A function of the manifest, the override and the clock alone. Undefined leaves the size to the manifest. */
export function sizeDemand(record: ReadonlyRecord, now: number): SizeDemand | undefined {
  const { override } = record.intent;
  const isOverridden = override && now < override.until && mayBorrow(record);
  return isOverridden ? { owner: "override", size: override.size, min: override.min } : openDemand(record, now);
}

/** What the schedules ask for, with or without an override. A pipeline's lease sets a sleep aside. */
export function openDemand(record: ReadonlyRecord, now: number): SizeDemand | undefined {
  const demand = mayBorrow(record) ? scheduledDemand(record.intent.spec, now) : undefined;
  const isSleep = demand?.standby !== undefined || wantsNone(demand);
  return isSleep && now < leaseEnd(record) ? undefined : demand;
}

/** Without Update, what a window did to a new group could never be undone. */
function mayBorrow({ intent, live }: ReadonlyRecord): boolean {
  return !live.creating || permits(intent, "Update");
}

export function scheduledDemand(spec: ReadonlyRecord["intent"]["spec"], now: number): SizeDemand | undefined {
  const schedule = winningSchedule(spec, now)?.schedule;
  if (!schedule) return undefined;
  const { name, size, min, max, standby } = schedule;
  return { owner: "schedule", schedule: name, size: standby ? (size ?? 0) : size, min, max, standby };
}

export function wantsNone(demand: SizeDemand | undefined): boolean {
  return (demand?.size ?? demand?.max) === 0;
}

export function nextSizeBoundary(record: ReadonlyRecord, now: number): number | undefined {
  const { override } = record.intent;
  return override && now < override.until ? override.until : nextWindowBoundary(record, now);
}

/** Windows open and close under an override too, and `--min` and `--wake` follow them. */
export function nextChangeUnderOverride(record: ReadonlyRecord, now: number): number | undefined {
  const { override } = record.intent;
  if (!override || override.until <= now) return undefined;
  const ends = (override.keeps ?? []).map(({ until }) => until).filter((until) => until > now);
  return Math.min(override.until, nextWindowBoundary(record, now) ?? Infinity, ...ends);
}

function nextWindowBoundary(record: ReadonlyRecord, now: number): number | undefined {
  const boundaries = (record.intent.spec.schedules ?? []).flatMap((schedule) => nextBoundary(schedule, now) ?? []);
  if (leaseEnd(record) > now) boundaries.push(leaseEnd(record));
  return boundaries.length > 0 ? Math.min(...boundaries) : undefined;
}

export function describeDemand(demand: SizeDemand | undefined): string {
  if (!demand) return "the manifest's own settings";
  const { owner, schedule, size, min, max, standby } = demand;
  const settings = Object.entries({ size, min, max, standby }).filter(([, value]) => value !== undefined);
  const asked = settings.map((setting) => setting.join(" ")).join(", ") || "awake";
  return `${owner === "schedule" ? `schedule ${schedule}` : owner}: ${asked}`;
}
