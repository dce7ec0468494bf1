import { type Attention, byUrgency, type Notice } from "../../model/attention.ts";
import { causeOf } from "../../model/cause.ts";
import type { Happening } from "../../model/events.ts";
import { isTombstone } from "../../model/intent.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { autoscalerOff } from "./autoscaler-off.ts";
import { baseMissing } from "./base.ts";
import { type Concern, withRevertExplained } from "./concern.ts";
import { releaseConcern } from "./release.ts";
import { healthUnknown, somethingMissing, vmsDown, vmsStopped } from "./vms.ts";
import { failedWork, heldWork } from "./work.ts";

/** Whether a person should look. It reads only the record, so it also answers for one that an earlier release saved. */
export function attentionOf(record: ReadonlyRecord): Attention | undefined {
  const [first] = concernsOf(record);
  return first && { level: first.level, ...causeOf(first), next: first.next };
}

/** Announces each concern that has no event of its own, once for as long as it lasts. */
export function reportNotices(record: ReadonlyRecord): { notices?: Notice[]; events: Happening[] } {
  const concerns = concernsOf(record);
  const before = record.status.notices ?? [];
  const fresh = concerns.filter(({ notice }) => notice && !before.includes(notice));
  // Other work can hide a concern for a pass or two, which does not end it.
  const kept = record.status.activity === "working" ? before : [];
  const notices = [...new Set([...kept, ...concerns.flatMap(({ notice }) => notice ?? [])])];
  return {
    notices: notices.length > 0 ? notices : undefined,
    events: fresh.map((concern) => ({ type: "group.needsAttention", ...causeOf(concern) })),
  };
}

/** The most urgent first. Within a level, what is wrong now goes before what went wrong earlier. */
function concernsOf(record: ReadonlyRecord): Concern[] {
  if (isTombstone(record)) return [];
  const release = record.intent.deletion ? undefined : releaseConcern(record);
  const isPast = record.rollouts.current?.state === "ended";
  const present = [
    vmsDown,
    failedWork,
    somethingMissing,
    autoscalerOff,
    heldWork,
    vmsStopped,
    healthUnknown,
    baseMissing,
  ].map((find) => find(record));
  return (isPast ? [...present, release] : [release, ...present])
    .filter((concern) => concern !== undefined)
    .map((concern) => withRevertExplained(record, concern))
    .sort((a, b) => byUrgency(a.level, b.level));
}
