import type { ComponentChildren, JSX } from "preact";
import { param, setParams } from "./address.ts";
import { whole } from "./format.ts";

/** In a narrow window each row is a card, and several times as tall. */
const PAGE_ROWS = { wide: 50, narrow: 10 };

export function Filter({ label }: { label: string }): JSX.Element {
  return (
    <label class="filter">
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={param("q") ?? ""}
        onInput={(event) => setParams({ q: event.currentTarget.value, from: undefined })}
      />
      <kbd>/</kbd>
    </label>
  );
}

export type Columns<Row> = Record<string, (row: Row) => ComponentChildren>;

interface TableProps<Row> {
  label: string;
  rows: Row[];
  /** Each column's cell, by its heading. */
  columns: Columns<Row>;
  keyOf(row: Row, index: number): string | number;
  /** Where the address holds its first row. Each table of a view needs its own. */
  name?: string;
  /** Said in place of no rows. */
  empty?: string;
}

/** Draws one page of rows, so that thousands stay quick. */
export function Table<Row>({
  label,
  rows,
  columns,
  keyOf,
  name = "from",
  empty = "Nothing matches.",
}: TableProps<Row>): JSX.Element {
  const size = PAGE_ROWS[matchMedia("(max-width: 760px)").matches ? "narrow" : "wide"];
  const wanted = Math.max(0, Math.floor(Number(param(name)) || 0));
  const first = wanted < rows.length ? wanted : Math.max(0, rows.length - size);
  const shown = rows.slice(first, first + size);
  if (rows.length === 0) return <p class="card empty">{empty}</p>;

  const turn = (words: string, to: number, isPossible: boolean): JSX.Element => (
    <button type="button" aria-disabled={!isPossible} onClick={() => isPossible && setParams({ [name]: to })}>
      {words}
    </button>
  );
  return (
    <div class="card flush">
      {shown.length < rows.length && (
        <div class="pager">
          <span role="status">
            {whole(first + 1)}–{whole(first + shown.length)} of {whole(rows.length)}
          </span>
          {turn("Previous", Math.max(0, first - size), first > 0)}
          {turn("Next", first + size, first + size < rows.length)}
        </div>
      )}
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
          {shown.map((row, index) => (
            <tr key={keyOf(row, first + index)}>
              {Object.entries(columns).map(([heading, cell]) => (
                <td key={heading} data-heading={heading}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
