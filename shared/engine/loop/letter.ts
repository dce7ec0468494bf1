import type { Cause } from "../../model/cause.ts";
import type { JournalEntry, Signature } from "../../model/journal.ts";
import type { Receipt } from "../../model/receipt.ts";
import type { Heading } from "./receipts.ts";

/** A command's message, apart from the command. */
export interface Letter extends Signature {
  heading: Heading;
  /** When it was published. */
  at: number;
  /** The topic that it came on. */
  via: string;
}

/** Why the sender may not make a change that touches these records. */
export type Guard<Saved> = (records: Saved[]) => Promise<Cause | undefined>;

const NOT_OPTIONS = ["type", "id", "group", "pipeline", "by", "note", "serial", "savedAt", "since"];

export function commandEntry({ by, note, via }: Letter, receipt: Receipt, command: unknown): JournalEntry {
  const { at, group, pipeline, type = "unknown", id, accepted, reason, message } = receipt;
  const given = Object.entries(command ?? {}).filter(
    ([name, value]) => !NOT_OPTIONS.includes(name) && typeof value !== "object" && value !== false,
  );
  const options = given.length > 0 ? Object.fromEntries(given) : undefined;
  return { at, group, pipeline, kind: "command", type, id, accepted, reason, message, by, via, note, options };
}
