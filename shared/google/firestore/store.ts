import { createHash } from "node:crypto";
import {
  type DocumentData,
  type DocumentReference,
  type Firestore,
  type Query,
  Timestamp,
  type WriteBatch,
} from "@google-cloud/firestore";
import type { Heartbeat, Store } from "../../engine/ports.ts";
import type { GroupKey } from "../../manifest/group-id.ts";
import { CALL_DEADLINE_MS } from "../../model/compute.ts";
import { RECEIPT_LIFETIME_MS, type Receipt, receiptKey } from "../../model/receipt.ts";
import { RECORD_FORMAT } from "../../model/record.ts";
import { type Summary, summarize } from "../../model/summary.ts";
import { refuseNewerFormat, stamped, upgrade } from "../../model/upgrade.ts";
import { within } from "../runtime/within.ts";
import { COLLECTIONS, SUMMARY_FIELDS } from "./layout.ts";
import { type PackedRecord, packedBytes, packRecord, partNames, unpackRecord } from "./record-parts.ts";

const GRPC = { notFound: 5, alreadyExists: 6, failedPrecondition: 9 };
/** How a write's precondition fails. For a create, `notFound` would mean that there is no database. */
const CREATE_LOST = [GRPC.alreadyExists];
const UPDATE_LOST = Object.values(GRPC);

export function firestoreStore(firestore: Firestore): Store {
  const groups = firestore.collection(COLLECTIONS.groups);
  const heartbeat = firestore.collection(COLLECTIONS.system).doc("heartbeat");

  /** No two groups share a part, so a group can delete its own without asking who else uses them. */
  function partRef(group: GroupKey, name: string): DocumentReference {
    return firestore.collection(COLLECTIONS.parts).doc(`${documentId(group)}~${name}`);
  }

  /** A command's id is the sender's own text, which may not be a legal document id. */
  function receiptRef(topic: string, key: string): DocumentReference {
    const hash = createHash("sha256").update(key).digest("hex");
    return firestore.collection(COLLECTIONS.receipts).doc(`${topic}~${hash}`);
  }

  function addReceipt(batch: WriteBatch, receipt: Receipt): WriteBatch {
    const expireAt = Timestamp.fromMillis(receipt.at + RECEIPT_LIFETIME_MS);
    return batch.create(receiptRef(receipt.topic, receiptKey(receipt)), { receipt: JSON.stringify(receipt), expireAt });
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
    async load(group) {
      const snapshot = await withDeadline(groups.doc(documentId(group)).get());
      const document = snapshot.data() as (PackedRecord & { format: number }) | undefined;
      if (!document || !snapshot.updateTime) return undefined;
      // A later format may be packed in another way, so it is refused before it is unpacked.
      refuseNewerFormat({ group, format: document.format });
      const names = partNames(document);
      const parts = await readParts(group, names, snapshot.readTime);
      const json = unpackRecord(document, (name) => {
        const part = parts.get(name);
        if (!part) throw new Error(`the record of ${group} lacks its part ${name}: restore the database from a backup`);
        return part;
      });
      return { record: upgrade(json), version: toVersion(snapshot.updateTime, names) };
    },

    async save(record, expected, receipt) {
      const previous = expected === undefined ? undefined : fromVersion(expected);
      const stored = previous?.parts ?? [];
      const { added, ...packed } = packRecord(stamped(record), stored);
      const names = partNames(packed);
      const document = { ...summaryFields(summarize(record)), format: RECORD_FORMAT, ...packed };
      const ref = groups.doc(documentId(record.group));

      const batch = firestore.batch();
      if (previous) batch.update(ref, document, { lastUpdateTime: previous.updateTime });
      else batch.create(ref, document);
      for (const [name, data] of added) batch.set(partRef(record.group, name), { data });
      for (const name of stored) if (!names.includes(name)) batch.delete(partRef(record.group, name));
      if (receipt) addReceipt(batch, receipt);
      const updateTime = await commit(batch, previous ? UPDATE_LOST : CREATE_LOST);
      return updateTime && toVersion(updateTime, names);
    },

    async addReceipt(receipt) {
      return (await commit(addReceipt(firestore.batch(), receipt), CREATE_LOST)) !== undefined;
    },

    async getReceipt(topic, key) {
      const snapshot = await withDeadline(receiptRef(topic, key).get());
      return snapshot.exists ? JSON.parse(snapshot.get("receipt")) : undefined;
    },

    packedBytes,
    summaries: (project) => summariesOf(project === undefined ? groups : groups.where("project", "==", project)),
    due: (now) => summariesOf(groups.where("dueAt", "<=", now).orderBy("dueAt")),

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

/** Left alone, the library would retry for longer than a function may run. */
function withDeadline<Result>(call: Promise<Result>): Promise<Result> {
  return within(CALL_DEADLINE_MS, call);
}

function documentId(group: GroupKey): string {
  return group.replaceAll("/", "~");
}

/** The update time of the batch's first document. Undefined if a precondition failed, and nothing was written. */
async function commit(batch: WriteBatch, lostRace: number[]): Promise<Timestamp | undefined> {
  try {
    const [first] = await withDeadline(batch.commit());
    return first?.writeTime;
  } catch (error) {
    if (lostRace.includes((error as { code: number }).code)) return undefined;
    throw error;
  }
}

/** A version also names its parts, so that a save knows what to add and delete without another read. */
function toVersion({ seconds, nanoseconds }: Timestamp, parts: string[]): string {
  return [seconds, nanoseconds, ...parts].join(" ");
}

function fromVersion(version: string): { updateTime: Timestamp; parts: string[] } {
  const [seconds, nanoseconds, ...parts] = version.split(" ");
  return { updateTime: new Timestamp(Number(seconds), Number(nanoseconds)), parts };
}

/** An update keeps the fields it does not name, so an absent one is written as null. No range query matches that. */
function summaryFields(summary: Summary): DocumentData {
  return Object.fromEntries(SUMMARY_FIELDS.map((field) => [field, summary[field] ?? null]));
}

async function summariesOf(query: Query): Promise<Summary[]> {
  const { docs } = await withDeadline(query.select(...SUMMARY_FIELDS).get());
  return docs.map((doc) => {
    const present: DocumentData = Object.fromEntries(Object.entries(doc.data()).filter(([, value]) => value !== null));
    return present as Summary;
  });
}
