import type { Attention } from "../../model/attention.ts";
import type { BaseRecord } from "../../model/base-record.ts";
import type { Cause } from "../../model/cause.ts";
import type { WakeCause, Wakeup } from "../../model/commands.ts";
import type { CloudEvent, Happening, SavedEvent } from "../../model/events.ts";
import type { JournalEntry } from "../../model/journal.ts";
import type { Subject } from "../../model/receipt.ts";
import type { Settings } from "../../model/settings.ts";
import type { FieldChange } from "../../model/status.ts";
import type { Schedulable } from "../../model/summary.ts";
import type { Times, Verdict } from "../../model/verdict.ts";
import type { Ports, Records, Stored } from "../ports.ts";

/**
 * One kind of thing that Drover manages. The loop gives it receipts, compare-and-swap, timers, an outbox and the tick,
 * and knows nothing else about it. `Hint` is what a pass may be told of why it runs.
 */
export interface Kind<Saved extends BaseRecord, Hint = never> extends Swept {
  records(ports: Ports): Records<Saved>;
  keyOf(record: Saved): string;
  /** How receipts and logs name a record. */
  subject(key: string): Subject;
  summarize(record: Saved): Schedulable;
  attention(record: Saved): Attention | undefined;
  /** Work is under way, which can hide a trouble that is not over. */
  isWorking?(record: Saved): boolean;
  /** The command to run after an event, if nothing needs attention. */
  lookCommand(record: Saved): string;
  /** The drift that a pass has just announced. */
  drift?(record: Saved): Pick<JournalEntry, "by"> & { fields: FieldChange[] };
  /** What a change of the record adds to the journal, beside its events and its command. */
  entries?(previous: Saved, next: Saved, at: number): JournalEntry[];
  toCloudEvent(key: string, event: SavedEvent): CloudEvent;
  /** Reads, and decides. It changes nothing of its subject. Undefined when what it read is too old to act on. */
  pass(ports: Ports, stored: Stored<Saved>, hint?: Hint): Promise<PassResult<Saved> | undefined>;
}

export interface PassResult<Saved> {
  record: Saved;
  /** `record` without what merely looking has changed. It is saved only if this differs from what is stored. */
  substance?: Saved;
  /** Runs only once `record` has been saved, and gives the record as it then stands. */
  act?(saved: Stored<Saved>): Promise<Stored<Saved>>;
}

/** What the tick needs of a kind. */
export interface Swept {
  /** Those that are due by then, earliest first. */
  due(ports: Ports, by: number): Promise<(Schedulable & { key: string })[]>;
  wakeup(key: string, cause: WakeCause): Wakeup;
  /** What to send every ten minutes, to find changes that no hint told of. */
  scans?(ports: Ports, round: number): Promise<Wakeup[]>;
}

/** How a kind's commands change its records. */
export interface CommandHandling<Saved, Command> {
  targetOf(command: Command): string;
  /** Why this deployment takes no such command, whatever the record holds. */
  refusal(command: Command, settings: Settings): Cause | undefined;
  /** The record as the command would leave it. It is pure, since a lost race runs it again. */
  change(previous: Saved | undefined, command: Command, times: Times): { record: Saved; verdict: Verdict };
  /** Why the world as it is rules out a change that the record allows, or else what the receipt should add. */
  review(
    ports: Ports,
    command: Command,
    records: { previous?: Saved; next: Saved },
  ): Promise<Cause | Passed<Saved> | undefined>;
  /** For the journal. */
  changes(previous: Saved | undefined, next: Saved): FieldChange[];
  /** The event for a command that sets a safeguard aside. */
  warning(command: Command, answer: string, next: Saved): Happening | undefined;
}

/** A review that lets the command through. */
export interface Passed<Saved> {
  /** The record to save. */
  record: Saved;
  /** In place of the verdict's, where it took the review to work them out. */
  answer?: { message: string; revision?: number };
  caveat?: string;
}
