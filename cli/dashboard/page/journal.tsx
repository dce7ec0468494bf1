import type { JSX } from "preact";
import type { JournalEntry } from "../../../shared/model/journal.ts";
import type { Journal } from "../replies.ts";
import { linkTo, param, setParams } from "./address.ts";
import { Badge } from "./parts.tsx";
import { search } from "./search.ts";
import { Shell, Trouble } from "./shell.tsx";
import { type Columns, Filter, Table } from "./table.tsx";
import { type Times, timesFor } from "./times.ts";
import { type Live, useLive } from "./use-live.ts";

const CHANGES_SHOWN = 5;

function useJournal(subject?: string): Live<Journal> {
  return useLive<Journal>(
    `api/journal?${new URLSearchParams({ ...(subject && { subject }), until: param("until") ?? "" })}`,
  );
}

export function JournalPage(): JSX.Element {
  const live = useJournal();
  return (
    <Shell title="Journal" live={live}>
      <h1>Journal</h1>
      {live.reply && <Entries {...live.reply} columns={{ About: about, ...columnsIn(timesFor()) }} />}
    </Shell>
  );
}

interface JournalProps {
  subject: string;
  times: Times;
  /** Makes it an excerpt within another view. */
  only?(entry: JournalEntry): boolean;
}

export function JournalOf({ subject, times, only }: JournalProps): JSX.Element {
  const live = useJournal(subject);
  const excerpt = only && live.reply?.entries.filter(only);
  return (
    <>
      <Trouble live={live} />
      {excerpt
        ? excerpt.length > 0 && (
            <Table
              label="What happened"
              name="happened"
              rows={excerpt}
              columns={columnsIn(times)}
              keyOf={(_, index) => index}
            />
          )
        : live.reply && <Entries {...live.reply} columns={columnsIn(times)} />}
    </>
  );
}

function Entries({ entries, isCut, columns }: Journal & { columns: Columns<JournalEntry> }): JSX.Element {
  const { found, problem } = search(entries, param("q") ?? "", (entry) => ({
    texts: [
      entry.group,
      entry.pipeline,
      entry.kind,
      entry.type,
      entry.message,
      entry.by,
      entry.via,
      entry.note,
      entry.accepted === false ? "refused" : "",
      ...linesOf(entry),
    ],
  }));
  const oldest = entries.at(-1);
  const turn = (words: string, until?: number): JSX.Element => (
    <button type="button" onClick={() => setParams({ until, from: undefined })}>
      {words}
    </button>
  );
  return (
    <>
      <div class="heading">
        <div class="title">
          <span class="muted">{isCut ? `These ${entries.length} entries are not all.` : "Newest first."}</span>
          {param("until") && turn("Newest")}
          {isCut && oldest && turn("Older", oldest.at + 1)}
        </div>
        <Filter label="Filter these entries" />
      </div>
      <Table
        label="Journal"
        rows={found}
        columns={columns}
        keyOf={(_, index) => index}
        empty={problem ?? "The journal has no such entries."}
      />
    </>
  );
}

function about({ group, pipeline }: JournalEntry): JSX.Element | undefined {
  const path = group ? `${group}/journal` : pipeline;
  return path ? <a href={linkTo(path)}>{group ?? `pipeline ${pipeline}`}</a> : undefined;
}

function linesOf({ kind, options = {}, changes = [], moreChanges = 0 }: JournalEntry): string[] {
  const flags = Object.entries(options).map(([name, value]) => (value === true ? name : `${name}=${value}`));
  const shown = (kind === "drift" ? [] : changes).slice(0, CHANGES_SHOWN).map(({ path, from, to }) => {
    const values = [from, to].map((value) => JSON.stringify(value) ?? "unset").join(" → ");
    return from === undefined && to === undefined ? path : `${path}: ${values}`;
  });
  const more = kind === "drift" ? 0 : changes.length + moreChanges - shown.length;
  return [
    ...(flags.length > 0 ? [`With ${flags.join(" ")}`] : []),
    ...shown,
    ...(more > 0 ? [`And ${more} more, which drover log shows`] : []),
  ];
}

function columnsIn(times: Times): Columns<JournalEntry> {
  return {
    When: ({ at }) => <span class="nowrap">{times.full(at)}</span>,
    What: (entry) => (
      <div>
        {entry.kind === "command" ? <b>{entry.type}</b> : <span class="muted">{entry.type}</span>}{" "}
        {entry.accepted === false && <Badge tone="bad">Refused</Badge>} {entry.message}
        {linesOf(entry).map((line) => (
          <small key={line}>{line}</small>
        ))}
      </div>
    ),
    Who: ({ via, by, note }) =>
      via && (
        <div>
          <small>Via {via}</small>
          {by && (
            <small>
              Claims to be <q>{by}</q>
            </small>
          )}
          {note && <q>{note}</q>}
        </div>
      ),
  };
}
