import Table from "cli-table3";
import type { Style } from "./style.ts";

const BORDERS = ["top", "bottom", "left", "right", "mid"].flatMap((side) => [
  side,
  `${side}-mid`,
  `${side}-left`,
  `${side}-right`,
]);
const CHARS = { ...Object.fromEntries(BORDERS.map((border) => [border, ""])), middle: "  " };

/** Aligned columns without borders, so that each row is one line for `grep` and `awk`. */
export function table(head: string[], rows: string[][], style: Style): string {
  const drawn = new Table({
    head: head.map(style.dim),
    chars: CHARS,
    style: { head: [], border: [], "padding-left": 0, "padding-right": 0, compact: true },
  });
  drawn.push(...rows);
  return drawn
    .toString()
    .split("\n")
    .map((line) => line.trimEnd())
    .join("\n");
}
