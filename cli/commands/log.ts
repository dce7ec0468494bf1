import pMap from "p-map";
import type { JournalEntry } from "../../shared/model/journal.ts";
import { isoTime } from "../../shared/model/wording.ts";
import { FLEET_CONCURRENCY } from "../backend/concurrency.ts";
import type { Context } from "../context/context.ts";
import { EXIT, type ExitCode, InputError } from "../errors/errors.ts";
import { findSubjects } from "../groups/journal-subjects.ts";
import { renderJournal } from "../views/journal.ts";

const MAX_LIMIT = 100_000;

/** An age counts back from the backend's clock, which is not known while flags are parsed. */
export type InstantOrAge = { at: number } | { ageMs: number };

interface LogOptions {
  selector?: string;
  since?: InstantOrAge;
  until?: InstantOrAge;
  by?: string;
  limit: number;
}

export async function log(context: Context, typed: string | undefined, options: LogOptions): Promise<ExitCode> {
  const { by, limit } = options;
  if (limit < 1 || limit > MAX_LIMIT) throw new InputError(`--limit must be from 1 to ${MAX_LIMIT}.`);
  const { backend, subjects = [undefined] } = await findSubjects(context, typed, options.selector);
  const now = await backend.now();
  const [since, until] = [options.since, options.until].map(
    (time) => time && ("at" in time ? time.at : now - time.ageMs),
  );
  if (since !== undefined && until !== undefined && since >= until) {
    throw new InputError(`--since (${isoTime(since)}) must be before --until (${isoTime(until)}).`);
  }

  // One more than is wanted shows whether there are others.
  const read = (subject?: string): Promise<JournalEntry[]> =>
    backend.store.readJournal({ subject, by, since, until, limit: limit + 1 });
  const found = (await pMap(subjects, read, FLEET_CONCURRENCY)).flat().sort((a, b) => a.at - b.at);
  const entries = found.slice(-limit).map((entry) => ({
    ...entry,
    at: isoTime(entry.at),
    saving: entry.saving && { ...entry.saving, from: isoTime(entry.saving.from) },
  }));
  const truncated = found.length > limit || undefined;
  context.output.result({ entries, truncated }, (shown, style) => renderJournal(shown.entries, style));
  if (truncated) {
    context.output.note(`note: these are only the newest ${limit}; give --until, or a higher --limit`);
  }
  return EXIT.ok;
}
