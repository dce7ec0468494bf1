import { type DocumentData, FieldValue, type Query, Timestamp } from "@google-cloud/firestore";
import { describeRow } from "../../decide/views/row.ts";
import { type GroupRecord, RECORD_FORMAT } from "../../model/record.ts";
import type { Listing } from "../../model/row.ts";
import { SECOND } from "../../time/duration.ts";
import { toVersion, withDeadline } from "./calls.ts";

/** A write is stamped a little before it commits. */
const OVERLAP_MS = 3 * SECOND;

export function listedFields(record: GroupRecord): DocumentData {
  return { row: JSON.stringify(describeRow(record)), savedAt: FieldValue.serverTimestamp() };
}

export async function listGroups(groups: Query, cursor?: string): Promise<Listing> {
  const query =
    cursor === undefined ? groups : groups.where("savedAt", ">", Timestamp.fromMillis(Number(cursor) - OVERLAP_MS));
  const { docs, readTime } = await withDeadline(query.select("group", "deleted", "format", "row").get());
  return {
    groups: docs.map((doc) => {
      const { group, deleted, format, row } = doc.data();
      return {
        group,
        deleted,
        version: toVersion(doc.updateTime),
        row: format === RECORD_FORMAT && row ? JSON.parse(row) : undefined,
      };
    }),
    cursor: String(readTime.toMillis()),
  };
}
