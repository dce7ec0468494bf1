import type { BaseRecord } from "../../model/base-record.ts";
import type { Cause } from "../../model/cause.ts";
import type { JournalEntry } from "../../model/journal.ts";
import { keptChanges } from "../../model/journal-changes.ts";
import { NewerFormatError } from "../../model/upgrade.ts";
import type { Ports } from "../ports.ts";
import type { CommandHandling, Kind } from "./kind.ts";
import { commandEntry, type Guard, type Letter } from "./letter.ts";
import { findReceipt, type Heading } from "./receipts.ts";
import { isDue, reconcile } from "./reconcile.ts";
import { saveWithJournal, withEvent } from "./save.ts";

const MAX_COMMITS = 8;

/** Gives the command a refusal for its receipt, unless it has one already. `shown` overrides parts of its journal entry. */
export async function refuse(
  { store, log, now }: Ports,
  letter: Letter,
  { reason, message }: Cause,
  command?: unknown,
  shown?: Partial<JournalEntry>,
): Promise<void> {
  async function add(heading: Heading): Promise<boolean> {
    const receipt = { ...heading, accepted: false, reason, message, at: now() };
    const isNew = await store.addReceipt(receipt, [{ ...commandEntry(letter, receipt, command), ...shown }]);
    const { topic: _topic, type, ...about } = heading;
    if (isNew) log.warn({ ...about, command: type, reason }, `refused: ${message}`);
    return isNew;
  }
  if (await add(letter.heading)) return;
  const found = await findReceipt(store, letter.heading);
  if ("free" in found) await add(found.free);
}

/** Saves the command's change in one commit with its receipt and its journal entry, and then acts on it. */
export async function commitCommand<Saved extends BaseRecord, Command>(
  ports: Ports,
  kind: Kind<Saved> & CommandHandling<Saved, Command>,
  command: Command,
  letter: Letter,
  guard?: Guard<Saved>,
): Promise<void> {
  const barred = kind.refusal(command, ports.settings);
  if (barred) return refuse(ports, letter, barred, command);
  try {
    for (let tries = 0; tries < MAX_COMMITS; tries += 1) {
      if ((await tryToCommit(ports, kind, command, letter, guard)) === "answered") return;
    }
  } catch (error) {
    if (!(error instanceof NewerFormatError)) throw error;
    return refuse(ports, letter, { reason: "NewerFormat", message: error.message }, command);
  }
  throw new Error(`${kind.targetOf(command)} kept changing while ${letter.heading.type} was being recorded`);
}

async function tryToCommit<Saved extends BaseRecord, Command>(
  ports: Ports,
  kind: Kind<Saved> & CommandHandling<Saved, Command>,
  command: Command,
  letter: Letter,
  guard?: Guard<Saved>,
): Promise<"answered" | "lostRace"> {
  const { store, now } = ports;
  const { heading, at } = letter;
  const key = kind.targetOf(command);
  // In this order, a repeat is never judged against a record that already holds it.
  const stored = await kind.records(ports).load(key);
  const found = await findReceipt(store, heading);
  if ("receipt" in found) {
    if (stored && isDue(stored.record, now())) await reconcile(ports, kind, stored);
    return "answered";
  }
  const refused = (cause: Cause) => refuse(ports, letter, cause, command).then(() => "answered" as const);
  const previous = stored?.record;
  const { record: next, verdict } = kind.change(previous, command, { at, now: now() });
  const reviewed = verdict.accepted ? await kind.review(ports, command, { previous, next }) : verdict;
  const passed = reviewed && "reason" in reviewed ? undefined : reviewed;
  const { record = next, answer = verdict, caveat } = passed ?? {};
  // The guard sees the very records that the save is conditional on.
  const barred = await guard?.(previous ? [previous, record] : [record]);
  if (barred) return refused(barred);
  if (reviewed && "reason" in reviewed) return refused(reviewed);

  const message = caveat ? `${answer.message}; ${caveat}` : answer.message;
  const receipt = {
    ...found.free,
    ...verdict,
    ...answer,
    message,
    reason: "Accepted",
    at: now(),
    generation: record.generation,
  };
  const entry = { ...commandEntry(letter, receipt, command), ...keptChanges(kind.changes(previous, record)) };
  const warned = withEvent(record, receipt.at, kind.warning(command, message, record));
  const saved = await saveWithJournal(ports, kind, stored, warned, { receipt, entry });
  if (!saved) return "lostRace";
  ports.log.info({ ...kind.subject(key), command: heading.type, id: heading.id, reason: "Accepted" }, message);
  await reconcile(ports, kind, saved);
  return "answered";
}
