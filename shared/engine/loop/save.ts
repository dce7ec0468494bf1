import { type BaseRecord, type Outbox, withEvents } from "../../model/base-record.ts";
import { causeOf } from "../../model/cause.ts";
import type { Happening, SavedEvent } from "../../model/events.ts";
import type { JournalEntry } from "../../model/journal.ts";
import { keptChanges } from "../../model/journal-changes.ts";
import type { Receipt } from "../../model/receipt.ts";
import type { Ports, Stored } from "../ports.ts";
import type { Kind } from "./kind.ts";

export function withEvent<Saved extends BaseRecord>(
  record: Saved,
  at: number,
  happening: Happening | undefined,
): Saved {
  return happening ? { ...record, outbox: withEvents(record.outbox, at, [happening]) as Outbox } : record;
}

/** An incident is open for as long as attention is critical, whatever its cause becomes. */
export function withIncident<Saved extends BaseRecord>(kind: Kind<Saved>, record: Saved, now: number): Saved {
  const attention = kind.attention(record);
  const critical = attention?.level === "critical" ? attention : undefined;
  if ((critical !== undefined) === (record.outbox.hasIncident === true)) return record;
  if (!critical && kind.isWorking?.(record)) return record;
  const happening: Happening = critical
    ? { type: "incident.opened", ...causeOf(critical) }
    : { type: "incident.resolved", reason: "Resolved", message: "nothing critical is left" };
  return withEvent(
    { ...record, outbox: { ...record.outbox, hasIncident: critical ? true : undefined } },
    now,
    happening,
  );
}

/** Saves the record with an entry for each new event, and for the command that is its cause. Undefined if it lost a race. */
export async function saveWithJournal<Saved extends BaseRecord>(
  ports: Ports,
  kind: Kind<Saved>,
  stored: Stored<Saved> | undefined,
  next: Saved,
  command?: { receipt: Receipt; entry: JournalEntry },
): Promise<Stored<Saved> | undefined> {
  const { by, note, at = ports.now() } = command?.entry ?? {};
  const isNew = ({ number }: SavedEvent): boolean => number > (stored?.record.outbox.count ?? 0);
  const advice = next.outbox.events.some(isNew) ? (kind.attention(next)?.next[0] ?? kind.lookCommand(next)) : undefined;
  const events = next.outbox.events.map((event) => (isNew(event) ? { ...event, by, note, next: advice } : event));
  const record = { ...next, outbox: { ...next.outbox, events } };

  const entries = events.filter(isNew).map(({ type, reason, message }): JournalEntry => {
    const entry = { at, ...kind.subject(kind.keyOf(record)), type, reason, message };
    const drift = type === "group.drifted" ? kind.drift?.(record) : undefined;
    return drift
      ? { ...entry, kind: "drift", by: drift.by, ...keptChanges(drift.fields) }
      : { ...entry, kind: "event", by };
  });
  if (stored) entries.push(...(kind.entries?.(stored.record, record, at) ?? []));
  if (command) entries.unshift(command.entry);
  const version = await kind.records(ports).save(record, stored?.version, command?.receipt, entries);
  return version ? { record, version } : undefined;
}
