import type { Store } from "../../shared/engine/ports.ts";

export interface StoreCounts {
  /** Documents, as Firestore bills them: a query costs one for each result, and at least one. */
  storeReads: number;
  /** Documents written: records, receipts, journal entries and the heartbeat. */
  storeWrites: number;
  journalWrites: number;
  /** The writes that were to a group's record. */
  recordWrites: number;
}

const INDEX_ENTRIES_PER_READ = 1000;

export function meteredStore(store: Store, counts: StoreCounts): Store {
  async function read<Result>(query: Promise<Result>, cost: (result: Result) => number = () => 1): Promise<Result> {
    const result = await query;
    counts.storeReads += Math.max(1, cost(result));
    return result;
  }

  function write(documents: number, entries: unknown[] = []): void {
    counts.storeWrites += documents + entries.length;
    counts.journalWrites += entries.length;
  }

  return {
    listGroups: (cursor) => read(store.listGroups(cursor), ({ groups }) => groups.length),
    readJournal: (query) => read(store.readJournal(query), (found) => found.length),
    pipelines: {
      load: (pipeline) => read(store.pipelines.load(pipeline)),
      summaries: () => read(store.pipelines.summaries(), (found) => found.length),
      due: (now) => read(store.pipelines.due(now), (found) => found.length),
      save(record, expected, receipt, entries) {
        write(receipt ? 2 : 1, entries);
        return store.pipelines.save(record, expected, receipt, entries);
      },
    },

    load: (group) => read(store.load(group)),
    getReceipt: (topic, id) => read(store.getReceipt(topic, id)),
    packedBytes: (json) => store.packedBytes(json),
    getHeartbeat: () => read(store.getHeartbeat()),
    summaries: (project) => read(store.summaries(project), (found) => found.length),
    due: (now) => read(store.due(now), (found) => found.length),
    countDue: (quota, now) => read(store.countDue(quota, now), (count) => Math.ceil(count / INDEX_ENTRIES_PER_READ)),

    save(record, expected, receipt, entries) {
      counts.recordWrites += 1;
      write(receipt ? 2 : 1, entries);
      return store.save(record, expected, receipt, entries);
    },

    addReceipt(receipt, entries) {
      write(1, entries);
      return store.addReceipt(receipt, entries);
    },

    setHeartbeat(heartbeat) {
      counts.storeWrites += 1;
      return store.setHeartbeat(heartbeat);
    },
  };
}
