import { type Heartbeat, NewerFormatError, type Store } from "../../shared/engine/ports.ts";
import type { GroupKey } from "../../shared/manifest/group-id.ts";
import type { Receipt } from "../../shared/model/receipt.ts";
import { type GroupRecord, RECORD_FORMAT } from "../../shared/model/record.ts";
import { type Summary, summarize } from "../../shared/model/summary.ts";
import { copy } from "../copy.ts";
import { DueIndex } from "./due-index.ts";

interface Saved {
  json: string;
  version: string;
  summary: Summary;
}

const receiptKey = (topic: string, id: string): string => `${topic}/${id}`;

export function memoryStore(): Store {
  const records = new Map<GroupKey, Saved>();
  const receipts = new Map<string, Receipt>();
  const dueIndex = new DueIndex();
  let heartbeat: Heartbeat | undefined;
  let saves = 0;

  function createReceipt(receipt: Receipt): boolean {
    const key = receiptKey(receipt.topic, receipt.id);
    if (receipts.has(key)) return false;
    receipts.set(key, copy(receipt));
    return true;
  }

  return {
    async load(group) {
      const saved = records.get(group);
      if (!saved) return undefined;
      const record: GroupRecord = JSON.parse(saved.json);
      if (record.format > RECORD_FORMAT) {
        throw new NewerFormatError(`${group} is stored in format ${record.format}, which needs a newer Drover`);
      }
      return { record, version: saved.version };
    },

    async save(record, expected, receipt) {
      const before = records.get(record.group);
      if (before?.version !== expected) return undefined;
      if (receipt && !createReceipt(receipt)) return undefined;
      const json = JSON.stringify(record);
      // Firestore keeps the update time when a write changes nothing.
      if (before?.json === json) return before.version;
      const after = { json, version: String(++saves), summary: copy(summarize(record)) };
      records.set(record.group, after);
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

    addReceipt: async (receipt) => createReceipt(receipt),
    getReceipt: async (topic, id) => copy(receipts.get(receiptKey(topic, id))),
    due: async (now) => copy(dueIndex.due(now)),
    countDue: async (quota, now) => dueIndex.count(quota, now),
    getHeartbeat: async () => copy(heartbeat),
  };
}
