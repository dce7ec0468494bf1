/** Control characters other than a line feed, and the marks that reorder text on screen. */
const UNPRINTABLE = /(?!\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Text that a terminal will show and not obey. It keeps its lines. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, escaped);
}

/** A copy of plain data in which every string, keys included, is printable and on one line. */
export function printableData<Data>(data: Data): Data {
  if (typeof data === "string") return printable(data.replace(/\r?\n/g, "; ").replaceAll("\t", " ")) as Data;
  if (Array.isArray(data)) return data.map(printableData) as Data;
  if (typeof data !== "object" || data === null) return data;
  return Object.fromEntries(Object.entries(data).map(printableData)) as Data;
}
