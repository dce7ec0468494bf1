import type { JournalEntry } from "../../model/journal.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { Saving } from "../../model/status.ts";
import { countOf } from "../../model/wording.ts";
import { formatDuration, HOUR, SECOND } from "../../time/duration.ts";
import type { Window } from "../schedules/window.ts";

/** The entry for a saving that this change of the record ends. */
export function endedSaving(previous: ReadonlyRecord, next: ReadonlyRecord, at: number): JournalEntry[] {
  const { saving } = previous.status;
  const goesOn = saving?.from === next.status.saving?.from && saving?.vms === next.status.saving?.vms;
  if (!saving || goesOn || at <= saving.from) return [];
  const message = `${countOf(saving.vms)} fewer than usual ran for ${formatDuration(Math.round((at - saving.from) / SECOND) * SECOND)}`;
  return [{ at, group: previous.group, kind: "saving", type: "size.saved", reason: "Saved", message, saving }];
}

/** By template, the VM-hours of these savings that lie in the range. */
export function vmHoursIn(savings: (Saving & { to: number })[], range: Window): Map<string | undefined, number> {
  const hours = new Map<string | undefined, number>();
  for (const { vms, from, to, template } of savings) {
    const ms = Math.min(to, range.to) - Math.max(from, range.from);
    if (ms > 0) hours.set(template, (hours.get(template) ?? 0) + (vms * ms) / HOUR);
  }
  return hours;
}
