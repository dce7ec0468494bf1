import type { BaseRecord } from "../../model/base-record.ts";
import type { Cause } from "../../model/cause.ts";
import { NewerFormatError } from "../../model/upgrade.ts";
import type { Ports } from "../ports.ts";
import type { CommandHandling, Kind } from "./kind.ts";
import { findReceipt, type Heading } from "./receipts.ts";
import { isDue, reconcile } from "./reconcile.ts";

const MAX_COMMITS = 8;

/** Gives the command a refusal for its receipt, unless it has one already. */
export async function refuse(ports: Ports, heading: Heading, cause: Cause): Promise<void> {
  if (await addRefusal(ports, heading, cause)) return;
  const found = await findReceipt(ports.store, heading);
  if ("free" in found) await addRefusal(ports, found.free, cause);
}

async function addRefusal({ store, log, now }: Ports, heading: Heading, { reason, message }: Cause): Promise<boolean> {
  const isNew = await store.addReceipt({ ...heading, accepted: false, reason, message, at: now() });
  const { topic: _topic, type, ...about } = heading;
  if (isNew) log.warn({ ...about, command: type, reason }, `refused: ${message}`);
  return isNew;
}

/** Saves the command's change in one commit with its receipt, and then acts on it. `at` is its publish time. */
export async function commitCommand<Saved extends BaseRecord, Command>(
  ports: Ports,
  kind: Kind<Saved> & CommandHandling<Saved, Command>,
  command: Command,
  heading: Heading,
  at: number,
): Promise<void> {
  const barred = kind.refusal(command, ports.settings);
  if (barred) return refuse(ports, heading, barred);
  try {
    for (let tries = 0; tries < MAX_COMMITS; tries += 1) {
      if ((await tryToCommit(ports, kind, command, heading, at)) === "answered") return;
    }
  } catch (error) {
    if (!(error instanceof NewerFormatError)) throw error;
    return refuse(ports, heading, { reason: "NewerFormat", message: error.message });
  }
  throw new Error(`${kind.targetOf(command)} kept changing while ${heading.type} was being recorded`);
}

async function tryToCommit<Saved extends BaseRecord, Command>(
  ports: Ports,
  kind: Kind<Saved> & CommandHandling<Saved, Command>,
  command: Command,
  heading: Heading,
  at: number,
): Promise<"answered" | "lostRace"> {
  const { store, now } = ports;
  const key = kind.targetOf(command);
  const records = kind.records(ports);
  // In this order, a repeat is never judged against a record that already holds it.
  const stored = await records.load(key);
  const found = await findReceipt(store, heading);
  if ("receipt" in found) {
    if (stored && isDue(stored.record, now())) await reconcile(ports, kind, stored);
    return "answered";
  }
  const previous = stored?.record;
  const { record: next, verdict } = kind.change(previous, command, { at, now: now() });
  const reviewed = verdict.accepted ? await kind.review(ports, command, { previous, next }) : verdict;
  if (reviewed && "reason" in reviewed) {
    await refuse(ports, heading, reviewed);
    return "answered";
  }

  const { record = next, answer = verdict, caveat } = reviewed ?? {};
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
  const version = await records.save(record, stored?.version, receipt);
  if (!version) return "lostRace";
  ports.log.info({ ...kind.subject(key), command: heading.type, id: heading.id, reason: "Accepted" }, message);
  await reconcile(ports, kind, { record, version });
  return "answered";
}
