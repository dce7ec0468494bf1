import type { GroupKey } from "../manifest/group-id.ts";
import { type Format1, fromFormat1 } from "./format-1.ts";
import { type GroupRecord, RECORD_FORMAT } from "./record.ts";

/** A record as some release stored it. These two fields are in every format. */
export interface StoredJson {
  format: number;
  group: GroupKey;
}

/** By the format that each one reads. It gives the next format's fields, and `upgrade` sets the number. */
const MIGRATIONS: Record<number, (json: StoredJson) => StoredJson> = {
  1: (json) => fromFormat1(json as Format1),
};

/** The record was written by a later release. It is never overwritten. */
export class NewerFormatError extends Error {
  override readonly name = "NewerFormatError";
}

export function refuseNewerFormat(key: string, format: number): void {
  if (format <= RECORD_FORMAT) return;
  throw new NewerFormatError(
    `${key} is stored in format ${format}, and this Drover reads up to ${RECORD_FORMAT}: upgrade it`,
  );
}

/** Every record that is loaded comes through here, so no other code meets an older format. */
export function upgrade(json: StoredJson): GroupRecord {
  refuseNewerFormat(json.group, json.format);
  if (json.format === RECORD_FORMAT) return json as GroupRecord;
  const migrate = MIGRATIONS[json.format];
  if (!migrate) {
    throw new Error(
      `${json.group} is stored in format ${json.format}, which no release wrote: restore the database from a backup`,
    );
  }
  return upgrade({ ...migrate(json), format: json.format + 1 });
}

/** What a store writes: the record has today's shape, whatever number it came with. */
export function stamped(record: GroupRecord): GroupRecord {
  return { ...record, format: RECORD_FORMAT };
}
