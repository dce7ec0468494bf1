import type { Subject } from "./receipt.ts";
import type { FieldChange, Saving } from "./status.ts";

export const DEFAULT_JOURNAL_DAYS = 400;
export const MAX_BY_LENGTH = 200;
export const MAX_NOTE_LENGTH = 500;

/** What a sender says of themselves and their reasons. Pub/Sub does not say who published, so this is only a claim. */
export interface Signature {
  by?: string;
  note?: string;
}

/** One thing that happened. It is written once, in the same commit as what it tells of. */
export interface JournalEntry extends Subject, Signature {
  at: number;
  kind: "command" | "drift" | "event" | "saving";
  /** A command's or an event's. It is `unknown` for a message that could not be read. */
  type: string;
  message: string;
  reason: string;
  /** The topic that a command came on. */
  via?: string;
  id?: string;
  accepted?: boolean;
  /** A command's fields that are one number, word or flag each. */
  options?: Record<string, string | number | boolean>;
  /** A change with neither `from` nor `to` is to a value that is kept out of the journal. */
  changes?: FieldChange[];
  /** How many more there were. */
  moreChanges?: number;
  /** It ended at `at`. */
  saving?: Saving;
}

/** The newest `limit` entries from `since` up to, but not including, `until`. */
export interface JournalQuery {
  /** The key of a group or a pipeline. */
  subject?: string;
  by?: string;
  /** Only with `subject`, and not with `by`. */
  kind?: JournalEntry["kind"];
  since?: number;
  until?: number;
  limit: number;
}
