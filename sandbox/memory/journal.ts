import type { JournalEntry, JournalQuery } from "../../shared/model/journal.ts";
import { keyOfSubject } from "../../shared/model/receipt.ts";

/** Entries never expire here. */
export class MemoryJournal {
  private readonly rows: { at: number; subject?: string; by?: string; kind: string; json: string }[] = [];

  add(entries: JournalEntry[] = []): void {
    for (const entry of entries) {
      this.rows.push({
        at: entry.at,
        subject: keyOfSubject(entry),
        by: entry.by,
        kind: entry.kind,
        json: JSON.stringify(entry),
      });
    }
  }

  read({ subject, by, kind, since = -Infinity, until = Infinity, limit }: JournalQuery): JournalEntry[] {
    return this.rows
      .filter((row) => (subject ?? row.subject) === row.subject && (by ?? row.by) === row.by)
      .filter((row) => (kind ?? row.kind) === row.kind && row.at >= since && row.at < until)
      .sort((a, b) => a.at - b.at)
      .slice(-limit)
      .map(({ json }) => JSON.parse(json));
  }
}
