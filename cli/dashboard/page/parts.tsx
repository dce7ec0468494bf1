import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { GroupRow } from "../replies.ts";
import { inWords, whole } from "./format.ts";
import { ACTIVITY_TONES, type Tone, templateClass, templatesOldestFirst } from "./tones.ts";

const PAGE_ROWS = 50;

const GLYPHS: Record<Tone, string> = {
  good: "M3.5 8.5l3 3 6-7",
  busy: "M13 8a5 5 0 1 1-1.6-3.7M12 1.8v3H9",
  held: "M5.5 4v8M10.5 4v8",
  warn: "M8 3v6M8 12.5v0",
  bad: "M4.5 4.5l7 7M11.5 4.5l-7 7",
  idle: "M4.5 8h7",
};

interface Parent {
  children: ComponentChildren;
}

export function Glyph({ tone }: { tone: Tone }): JSX.Element {
  return (
    <svg class="glyph" viewBox="0 0 16 16" aria-hidden="true">
      <path d={GLYPHS[tone]} />
    </svg>
  );
}

export function Badge({ tone, children }: Parent & { tone: Tone }): JSX.Element {
  return (
    <span class={`badge ${tone}`}>
      <Glyph tone={tone} />
      {children}
    </span>
  );
}

export function ActivityBadge({ row }: { row: GroupRow }): JSX.Element {
  if (row.paused) return <Badge tone="held">Paused</Badge>;
  return <Badge tone={ACTIVITY_TONES[row.activity]}>{inWords(row.activity)}</Badge>;
}

export function Notice({ tone, children }: Parent & { tone: Tone }): JSX.Element {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "note"}>
      <Glyph tone={tone} />
      <div>{children}</div>
    </div>
  );
}

export function Empty({ title, children }: Parent & { title: string }): JSX.Element {
  return (
    <section class="card empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </section>
  );
}

export function TemplateBar({ row }: { row: GroupRow }): JSX.Element {
  const templates = templatesOldestFirst(row);
  if (templates.length === 0) return <span class="muted">No VMs</span>;
  return (
    <div>
      <div class="bar" aria-hidden="true">
        {templates.map((name) => (
          <span key={name} class={templateClass(row, name)} style={{ flexGrow: row.templatesInUse[name] }} />
        ))}
      </div>
      <ul class="legend">
        {templates.map((name) => (
          <li key={name}>
            <span class={`swatch ${templateClass(row, name)}`} />
            {name} <b>{whole(row.templatesInUse[name] ?? 0)}</b>
          </li>
        ))}
      </ul>
    </div>
  );
}

interface FilterProps {
  label: string;
  query: string;
  onChange(query: string): void;
}

export function Filter({ label, query, onChange }: FilterProps): JSX.Element {
  return (
    <label class="filter">
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={query}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
      <kbd>/</kbd>
    </label>
  );
}

interface TableProps<Row> {
  label: string;
  rows: Row[];
  /** Each column's cell, by its heading. */
  columns: Record<string, (row: Row) => ComponentChildren>;
  keyOf(row: Row): string | number;
}

/** Draws one page of rows, so that thousands stay quick. In a narrow window each row becomes a card. */
export function Table<Row>({ label, rows, columns, keyOf }: TableProps<Row>): JSX.Element {
  const [wanted, setPage] = useState(0);
  const lastPage = Math.max(0, Math.ceil(rows.length / PAGE_ROWS) - 1);
  const page = Math.min(wanted, lastPage);
  const first = page * PAGE_ROWS;
  const shown = rows.slice(first, first + PAGE_ROWS);
  if (rows.length === 0) return <p class="card empty">Nothing matches.</p>;

  return (
    <div class="card flush">
      <table aria-label={label}>
        <thead>
          <tr>
            {Object.keys(columns).map((heading) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <tr key={keyOf(row)}>
              {Object.entries(columns).map(([heading, cell]) => (
                <td key={heading} data-heading={heading}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {lastPage > 0 && (
        <div class="pager">
          <span role="status">
            {whole(first + 1)}–{whole(first + shown.length)} of {whole(rows.length)}
          </span>
          <button type="button" aria-disabled={page === 0} onClick={() => setPage(Math.max(0, page - 1))}>
            Previous
          </button>
          <button type="button" aria-disabled={page === lastPage} onClick={() => setPage(page + 1)}>
            Next
          </button>
        </div>
      )}
    </div>
  );
}
