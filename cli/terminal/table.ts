import { stripVTControlCharacters } from "node:util";
import Table from "cli-table3";
import type { Style } from "./style.ts";

const BORDERS = ["top", "bottom", "left", "right", "mid"].flatMap((side) => [
  side,
  `${side}-mid`,
  `${side}-left`,
  `${side}-right`,
]);
const CHARS = { ...Object.fromEntries(BORDERS.map((border) => [border, ""])), middle: "  " };

/** The library takes time in the square of the rows, so a long table is drawn in batches. */
const BATCH_ROWS = 100;

/** Aligned columns without borders, so that each row is one line for `grep` and `awk`. */
export function table(head: string[], rows: string[][], style: Style): string {
  const all = head.length > 0 ? [head.map(style.dim), ...rows] : rows;
  const widths: number[] = [];
  for (const row of all) {
    for (const [column, cell] of row.entries()) {
      widths[column] = Math.max(widths[column] ?? 1, stripVTControlCharacters(cell).length);
    }
  }
  const lines: string[] = [];
  for (let start = 0; start < all.length; start += BATCH_ROWS) {
    lines.push(...draw(all.slice(start, start + BATCH_ROWS), widths));
  }
  return lines.map((line) => line.trimEnd()).join("\n");
}

/** A first row of dashes, dropped again, holds the columns open. Fixed widths would cut wide characters off. */
function draw(rows: string[][], widths: number[]): string[] {
  const drawn = new Table({
    chars: CHARS,
    style: { head: [], border: [], "padding-left": 0, "padding-right": 0, compact: true },
  });
  drawn.push(
    widths.map((width) => "-".repeat(width)),
    ...rows,
  );
  return drawn.toString().split("\n").slice(1);
}
