import { type Command, subjectOf } from "../../../shared/model/commands.ts";
import { keyOfSubject } from "../../../shared/model/receipt.ts";
import type { Run } from "../run.ts";
import { Violation } from "../violation.ts";

const INVARIANT = "the journal has everything once";

/** At rest: each command that was sent has one entry, with its signature, and so has each event that was published. */
export async function checkJournal(run: Run): Promise<void> {
  if (!run.enforces(INVARIANT)) return;
  const entries = await run.database.readJournal({ limit: Infinity });
  const fail = (what: string, count: number): never => {
    throw new Violation(INVARIANT, `${what} has ${count} entries`);
  };
  const nameOf = (about: object, id?: string, via?: string): string => `${via} ${id} ${keyOfSubject(about)}`;
  const commands = tally(entries.flatMap((one) => (one.kind === "command" ? nameOf(one, one.id, one.via) : [])));
  for (const [name, count] of commands) if (count > 1) fail(name, count);

  // The operator may have sent one just as the run ended.
  for (const { topic, messageId, command } of run.commandsSent.filter(({ at }) => at < run.scheduler.now)) {
    const { id = messageId, by, note } = command as Command;
    const name = nameOf(subjectOf(command), id, topic);
    const entry = entries.find((one) => one.kind === "command" && nameOf(one, one.id, one.via) === name);
    const hasTwin = run.commandsSent.some((other) => other.command !== command && other.command.id === id);
    if (!entry || (!hasTwin && (entry.by !== by || entry.note !== note))) fail(`${name}, as it was signed,`, 0);
  }

  const told = tally(
    entries.flatMap((one) =>
      one.kind === "command" || one.kind === "saving" ? [] : `${keyOfSubject(one)} drover.${one.type}`,
    ),
  );
  const published = tally(run.checker.events.all().map(({ subject, type }) => `${subject} ${type}`));
  for (const name of new Set([...told.keys(), ...published.keys()])) {
    if (told.get(name) !== published.get(name))
      fail(`${name}, published ${published.get(name) ?? 0} times,`, told.get(name) ?? 0);
  }
}

function tally(names: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return counts;
}
