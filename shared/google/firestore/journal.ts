import { type Firestore, type Query, Timestamp, type WriteBatch } from "@google-cloud/firestore";
import type { JournalEntry, JournalQuery } from "../../model/journal.ts";
import { keyOfSubject } from "../../model/receipt.ts";
import { DAY } from "../../time/duration.ts";
import { withDeadline } from "./calls.ts";
import { COLLECTIONS } from "./layout.ts";

export interface Journal {
  add(batch: WriteBatch, entries?: JournalEntry[]): WriteBatch;
  read(query: JournalQuery): Promise<JournalEntry[]>;
}

export function firestoreJournal(firestore: Firestore, days: number): Journal {
  const journal = firestore.collection(COLLECTIONS.journal);
  return {
    add(batch, entries = []) {
      for (const [place, entry] of entries.entries()) {
        const { at, kind, by = null } = entry;
        const expireAt = Timestamp.fromMillis(at + days * DAY);
        const subject = keyOfSubject(entry) ?? null;
        batch.create(journal.doc(), { at, subject, by, kind, place, expireAt, entry: JSON.stringify(entry) });
      }
      return batch;
    },

    async read({ subject, by, kind, since, until, limit }) {
      let query: Query = journal;
      if (subject !== undefined) query = query.where("subject", "==", subject);
      if (by !== undefined) query = query.where("by", "==", by);
      if (kind !== undefined) query = query.where("kind", "==", kind);
      if (since !== undefined) query = query.where("at", ">=", since);
      if (until !== undefined) query = query.where("at", "<", until);
      const { docs } = await withDeadline(query.orderBy("at", "desc").limit(limit).get());
      // Within a millisecond, commits go by their order, and entries by their place in the commit.
      const rows = docs.map((doc) => ({
        entry: JSON.parse(doc.get("entry")) as JournalEntry,
        commit: doc.createTime.valueOf(),
        place: doc.get("place") as number,
      }));
      rows.sort((a, b) => a.entry.at - b.entry.at || a.commit.localeCompare(b.commit) || a.place - b.place);
      return rows.map(({ entry }) => entry);
    },
  };
}
