import type { JournalEntry } from "../../shared/model/journal.ts";
import type { Style } from "../terminal/style.ts";
import { indent } from "../terminal/words.ts";
import { renderField } from "./fields.ts";

type Shown = Omit<JournalEntry, "at" | "saving"> & { at: string };

export function renderJournal(entries: Shown[], style: Style): string {
  if (entries.length === 0) return "The journal has no such entries.";
  return entries
    .map((entry) => [headline(entry, style), ...details(entry, style).map((line) => indent(line, "    "))].join("\n"))
    .join("\n");
}

function headline({ at, group, pipeline, kind, type, accepted, reason, message }: Shown, style: Style): string {
  const subject = group ?? (pipeline ? `pipeline/${pipeline}` : "-");
  const what = kind === "command" ? style.bold(type) : kind === "drift" ? style.yellow(type) : type;
  const answer = accepted === false ? `${style.red(`refused (${reason}):`)} ${message}` : message;
  return [style.dim(`${at.slice(0, 10)} ${at.slice(11, 19)}Z`), subject, what, answer].join("  ");
}

/** A sender's text is quoted, so that it cannot pass for the topic, which is the one thing that is certain. */
function details({ kind, by, via, note, options = {}, changes = [], moreChanges }: Shown, style: Style): string[] {
  const sender = by === undefined ? "" : `, claims to be ${JSON.stringify(by)}`;
  const flags = Object.entries(options).map(([name, value]) => (value === true ? name : `${name}=${value}`));
  const lines = [
    kind === "command" && style.dim(`via ${via}${sender}`),
    note && `note: ${JSON.stringify(note)}`,
    flags.length > 0 && `with ${flags.join(" ")}`,
    // A drift's message already has its fields.
    ...(kind === "drift" ? [] : changes).map((change) =>
      change.from === undefined && change.to === undefined
        ? `${style.yellow("~")} ${change.path}`
        : renderField(change, style),
    ),
    moreChanges && `and ${moreChanges} more changes`,
  ];
  return lines.filter((line): line is string => Boolean(line));
}
