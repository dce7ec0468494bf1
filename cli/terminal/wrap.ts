import { stripVTControlCharacters } from "node:util";

/** Breaks long lines at spaces, so that the caller can indent what follows. Colours take no room. */
export function wrap(text: string, columns: number): string {
  return text
    .split("\n")
    .flatMap((line) => wrapLine(line, columns))
    .join("\n");
}

function wrapLine(line: string, columns: number): string[] {
  if (line.length <= columns) return [line];
  const rows: string[] = [];
  for (const word of line.split(" ")) {
    const joined = `${rows.at(-1)} ${word}`;
    if (rows.length > 0 && stripVTControlCharacters(joined).length <= columns) rows[rows.length - 1] = joined;
    else rows.push(word);
  }
  return rows;
}
