import type { DocumentReference, Firestore, Timestamp } from "@google-cloud/firestore";
import type { Heartbeat, Store } from "../../engine/ports.ts";
import type { GroupKey } from "../../manifest/group-id.ts";
import { DEFAULT_JOURNAL_DAYS } from "../../model/journal.ts";
import { RECORD_FORMAT } from "../../model/record.ts";
import { summarize } from "../../model/summary.ts";
import { refuseNewerFormat, stamped, upgrade } from "../../model/upgrade.ts";
import {
  addReceipt,
  CREATE_LOST,
  commit,
  commitRecord,
  documentId,
  fromVersion,
  receiptRef,
  summariesOf,
  summaryFields,
  toVersion,
  withDeadline,
} from "./calls.ts";
import { firestoreJournal } from "./journal.ts";
import { COLLECTIONS, SUMMARY_FIELDS } from "./layout.ts";
import { listedFields, listGroups } from "./listing.ts";
import { firestorePipelines } from "./pipelines.ts";
import { type PackedRecord, packedBytes, packRecord, partNames, unpackRecord } from "./record-parts.ts";

export function firestoreStore(firestore: Firestore, journalDays = DEFAULT_JOURNAL_DAYS): Store {
  const journal = firestoreJournal(firestore, journalDays);
  const groups = firestore.collection(COLLECTIONS.groups);
  const heartbeat = firestore.collection(COLLECTIONS.system).doc("heartbeat");

  /** No two groups share a part, so a group can delete its own without asking who else uses them. */
  function partRef(group: GroupKey, name: string): DocumentReference {
    return firestore.collection(COLLECTIONS.parts).doc(`${documentId(group)}~${name}`);
  }

  /** Reads as of the moment the record was read, since a save in between may have deleted them. */
  async function readParts(group: GroupKey, names: string[], readTime: Timestamp): Promise<Map<string, Uint8Array>> {
    if (names.length === 0) return new Map();
    const refs = names.map((name) => partRef(group, name));
    const parts = await withDeadline(
      firestore.runTransaction((past) => past.getAll(...refs), { readOnly: true, readTime }),
    );
    return new Map(names.map((name, index) => [name, parts[index]?.get("data")]));
  }

  return {
    pipelines: firestorePipelines(firestore, journal),
    readJournal: journal.read,

    async load(group) {
      const snapshot = await withDeadline(groups.doc(documentId(group)).get());
      const document = snapshot.data() as (PackedRecord & { format: number }) | undefined;
      if (!document || !snapshot.updateTime) return undefined;
      // A later format may be packed in another way, so it is refused before it is unpacked.
      refuseNewerFormat(group, document.format);
      const names = partNames(document);
      const parts = await readParts(group, names, snapshot.readTime);
      const json = unpackRecord(document, (name) => {
        const part = parts.get(name);
        if (!part) throw new Error(`the record of ${group} lacks its part ${name}: restore the database from a backup`);
        return part;
      });
      return { record: upgrade(json), version: toVersion(snapshot.updateTime, names) };
    },

    async save(record, expected, receipt, entries) {
      const previous = expected === undefined ? undefined : fromVersion(expected);
      const stored = previous?.parts ?? [];
      const { added, ...packed } = packRecord(stamped(record), stored);
      const names = partNames(packed);
      const document = {
        ...summaryFields(summarize(record), SUMMARY_FIELDS),
        format: RECORD_FORMAT,
        ...packed,
        ...listedFields(record),
      };
      const ref = groups.doc(documentId(record.group));

      const updateTime = await commitRecord(ref, document, previous?.updateTime, (batch) => {
        for (const [name, data] of added) batch.set(partRef(record.group, name), { data });
        for (const name of stored) if (!names.includes(name)) batch.delete(partRef(record.group, name));
        if (receipt) addReceipt(firestore, batch, receipt);
        journal.add(batch, entries);
      });
      return updateTime && toVersion(updateTime, names);
    },

    async addReceipt(receipt, entries) {
      const batch = addReceipt(firestore, firestore.batch(), receipt);
      return (await commit(journal.add(batch, entries), CREATE_LOST)) !== undefined;
    },

    async getReceipt(topic, key) {
      const snapshot = await withDeadline(receiptRef(firestore, topic, key).get());
      return snapshot.exists ? JSON.parse(snapshot.get("receipt")) : undefined;
    },

    packedBytes,
    listGroups: (cursor) => listGroups(groups, cursor),
    summaries: (project) =>
      summariesOf(project === undefined ? groups : groups.where("project", "==", project), SUMMARY_FIELDS),
    due: (now) => summariesOf(groups.where("dueAt", "<=", now).orderBy("dueAt"), SUMMARY_FIELDS),

    async countDue(quota, now) {
      const snapshot = await withDeadline(groups.where("quota", "==", quota).where("dueAt", "<=", now).count().get());
      return snapshot.data().count;
    },

    getHeartbeat: async () => (await withDeadline(heartbeat.get())).data() as Heartbeat | undefined,

    async setHeartbeat(value) {
      await withDeadline(heartbeat.set(value));
    },
  };
}
