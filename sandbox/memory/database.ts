import type { Heartbeat, Store } from "../../shared/engine/ports.ts";
import { packedBytes } from "../../shared/google/firestore/record-parts.ts";
import type { GroupKey } from "../../shared/manifest/group-id.ts";
import type { JournalEntry } from "../../shared/model/journal.ts";
import { type Receipt, receiptKey } from "../../shared/model/receipt.ts";
import type { Summary } from "../../shared/model/summary.ts";
import { copy } from "./copy.ts";
import { DueIndex } from "./due-index.ts";
import { MemoryJournal } from "./journal.ts";
import { memoryPipelines } from "./pipelines.ts";

export interface GroupDocument {
  json: string;
  summary: Summary;
}

type Saved = GroupDocument & { version: string };

/** Firestore's part of a store. It holds records as text, in whichever format they were written. */
export interface MemoryDatabase extends Omit<Store, "load" | "save" | "listGroups"> {
  read(group: GroupKey): Readonly<Saved> | undefined;
  /** Those that were written after so many saves, and how many there have now been. */
  writtenAfter(saves: number): { documents: Readonly<Saved>[]; saves: number };
  /** On the terms of `Store.save`. */
  write(
    document: GroupDocument,
    expected: string | undefined,
    receipt?: Receipt,
    entries?: JournalEntry[],
  ): string | undefined;
}

const addressOf = (topic: string, key: string): string => `${topic}/${key}`;

export function memoryDatabase(): MemoryDatabase {
  const records = new Map<GroupKey, Saved>();
  const receipts = new Map<string, Receipt>();
  const journal = new MemoryJournal();
  const dueIndex = new DueIndex();
  let heartbeat: Heartbeat | undefined;
  let saves = 0;

  /** The rest of a commit. False if the receipt exists, and then nothing is written. */
  function append(receipt?: Receipt, entries?: JournalEntry[]): boolean {
    if (receipt) {
      const key = addressOf(receipt.topic, receiptKey(receipt));
      if (receipts.has(key)) return false;
      receipts.set(key, copy(receipt));
    }
    journal.add(entries);
    return true;
  }

  return {
    pipelines: memoryPipelines(append),
    read: (group) => records.get(group),
    writtenAfter: (count) => ({
      documents: [...records.values()].filter(({ version }) => Number(version) > count),
      saves,
    }),

    write({ json, summary }, expected, receipt, entries) {
      const before = records.get(summary.group);
      if (before?.version !== expected) return undefined;
      if (!append(receipt, entries)) return undefined;
      const after = { json, version: String(++saves), summary: copy(summary) };
      records.set(summary.group, after);
      dueIndex.replace(before?.summary, after.summary);
      return after.version;
    },

    async summaries(project) {
      const all = Array.from(records.values(), ({ summary }) => summary);
      return copy(project === undefined ? all : all.filter((summary) => summary.project === project));
    },

    async setHeartbeat(latest) {
      heartbeat = copy(latest);
    },

    addReceipt: async (receipt, entries) => append(receipt, entries),
    readJournal: async (query) => journal.read(query),
    getReceipt: async (topic, key) => copy(receipts.get(addressOf(topic, key))),
    packedBytes,
    due: async (now) => copy(dueIndex.due(now)),
    countDue: async (quota, now) => dueIndex.count(quota, now),
    getHeartbeat: async () => copy(heartbeat),
  };
}
