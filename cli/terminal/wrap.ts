import wrapAnsi from "wrap-ansi";

/** Breaks long lines at spaces. A line that fits is left alone, because the library would trim its indentation. */
export function wrap(text: string, columns: number): string {
  return text.replace(/.+/g, (line) => (line.length <= columns ? line : wrapAnsi(line, columns)));
}
