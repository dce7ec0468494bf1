import type { JournalEntry } from "./journal.ts";
import type { FieldChange } from "./status.ts";

const MAX_CHANGES = 100;
const MAX_VALUE_LENGTH = 1000;

/** Per-instance metadata often holds credentials, so no message or journal entry has its values. */
export function isSecretPath(path: string): boolean {
  return /^instances\.[^.]+\.preservedState\.metadata(\.|$)/.test(path);
}

/** As much as an entry keeps. */
export function keptChanges(all: readonly FieldChange[]): Pick<JournalEntry, "changes" | "moreChanges"> {
  if (all.length === 0) return {};
  const changes = all
    .slice(0, MAX_CHANGES)
    .map(({ path, from, to }) => (isSecretPath(path) ? { path } : { path, from: shortened(from), to: shortened(to) }));
  return { changes, moreChanges: all.length - changes.length || undefined };
}

function shortened(value: unknown): unknown {
  const text = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  return text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}...` : value;
}
