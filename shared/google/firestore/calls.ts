import { createHash } from "node:crypto";
import {
  type DocumentData,
  type DocumentReference,
  type Firestore,
  type Query,
  Timestamp,
  type WriteBatch,
} from "@google-cloud/firestore";
import { CALL_DEADLINE_MS } from "../../model/compute.ts";
import { RECEIPT_LIFETIME_MS, type Receipt, receiptKey } from "../../model/receipt.ts";
import { within } from "../runtime/within.ts";
import { COLLECTIONS } from "./layout.ts";

// What the records of every kind share.

const GRPC = { notFound: 5, alreadyExists: 6, failedPrecondition: 9 };
/** How a write's precondition fails. For a create, `notFound` would mean that there is no database. */
export const CREATE_LOST = [GRPC.alreadyExists];
const UPDATE_LOST = Object.values(GRPC);

/** Left alone, the library would retry for longer than a function may run. */
export function withDeadline<Result>(call: Promise<Result>): Promise<Result> {
  return within(CALL_DEADLINE_MS, call);
}

export function documentId(key: string): string {
  return key.replaceAll("/", "~");
}

/** A command's id is the sender's own text, which may not be a legal document id. */
export function receiptRef(firestore: Firestore, topic: string, key: string): DocumentReference {
  const hash = createHash("sha256").update(key).digest("hex");
  return firestore.collection(COLLECTIONS.receipts).doc(`${topic}~${hash}`);
}

export function addReceipt(firestore: Firestore, batch: WriteBatch, receipt: Receipt): WriteBatch {
  const expireAt = Timestamp.fromMillis(receipt.at + RECEIPT_LIFETIME_MS);
  const ref = receiptRef(firestore, receipt.topic, receiptKey(receipt));
  return batch.create(ref, { receipt: JSON.stringify(receipt), expireAt });
}

/** The update time of the batch's first document. Undefined if a precondition failed, and nothing was written. */
export async function commit(batch: WriteBatch, lostRace: number[]): Promise<Timestamp | undefined> {
  try {
    const [first] = await withDeadline(batch.commit());
    return first?.writeTime;
  } catch (error) {
    if (lostRace.includes((error as { code: number }).code)) return undefined;
    throw error;
  }
}

/** Compare-and-swap of a record's document, in one commit with the writes that `alongside` adds. */
export function commitRecord(
  ref: DocumentReference,
  document: DocumentData,
  lastUpdateTime: Timestamp | undefined,
  alongside: (batch: WriteBatch) => void,
): Promise<Timestamp | undefined> {
  const batch = ref.firestore.batch();
  if (lastUpdateTime) batch.update(ref, document, { lastUpdateTime });
  else batch.create(ref, document);
  alongside(batch);
  return commit(batch, lastUpdateTime ? UPDATE_LOST : CREATE_LOST);
}

/** A version also names its parts, so that a save knows what to add and delete without another read. */
export function toVersion({ seconds, nanoseconds }: Timestamp, parts: string[] = []): string {
  return [seconds, nanoseconds, ...parts].join(" ");
}

export function fromVersion(version: string): { updateTime: Timestamp; parts: string[] } {
  const [seconds, nanoseconds, ...parts] = version.split(" ");
  return { updateTime: new Timestamp(Number(seconds), Number(nanoseconds)), parts };
}

/** An update keeps the fields it does not name, so an absent one is written as null. No range query matches that. */
export function summaryFields<Summary>(summary: Summary, fields: readonly (keyof Summary)[]): DocumentData {
  return Object.fromEntries(fields.map((field) => [field, summary[field] ?? null]));
}

export async function summariesOf<Summary>(query: Query, fields: readonly string[]): Promise<Summary[]> {
  const { docs } = await withDeadline(query.select(...fields).get());
  return docs.map(
    (doc) => Object.fromEntries(Object.entries(doc.data()).filter(([, value]) => value !== null)) as Summary,
  );
}
