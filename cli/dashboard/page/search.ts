import { type Labels, readSelector, SELECTOR_RULE } from "../../../shared/manifest/selector.ts";

/** What can be searched for in one row. */
export interface Searchable {
  texts: (string | undefined)[];
  labels?: Labels;
}

/**
 * Every term must hold. One with `=` or `!` is a selector, as in `drover get -l`. Any other is looked for as a whole word,
 * and only if no row has that, as part of one.
 */
export function search<Row>(
  rows: Row[],
  query: string,
  read: (row: Row) => Searchable,
): { found: Row[]; problem?: string } {
  const terms = query
    .replace(/\s*(!=|==?)\s*/g, "$1")
    .split(/[\s,]+/)
    .filter(Boolean);
  const all = terms.length === 0 ? [] : rows.map((row) => wordsOf(read(row)));
  let kept = rows.map((_, index) => index);
  for (const term of terms) {
    const word = term.toLowerCase();
    const selector = /[=!]/.test(term) ? readSelector(term) : undefined;
    if (selector && "badTerm" in selector) return { found: [], problem: `"${term}" is no selector: ${SELECTOR_RULE}.` };
    const isWhole = all.some(({ words }) => words.has(word));
    kept = kept.filter((index) => {
      const { words, text, labels } = all[index] ?? wordsOf({ texts: [] });
      return selector ? selector.selects(labels) : isWhole ? words.has(word) : text.includes(word);
    });
  }
  return { found: kept.map((index) => rows[index] as Row) };
}

function wordsOf({ texts, labels = {} }: Searchable): { words: Set<string>; text: string; labels: Labels } {
  const text = [...texts, ...Object.entries(labels).flat()].join(" ").toLowerCase();
  return { words: new Set(text.split(/[\s,;:/()]+/)), text, labels };
}
