export type Labels = Record<string, string>;
export type Selects = (labels: Labels) => boolean;

export const SELECTOR_RULE = "each term must be key=value, key!=value, key or !key";

const COMPARISON = /^([^\s=!]+)\s*(!=|==?)\s*([^\s=!]*)$/;
const PRESENCE = /^(!?)([^\s=!]+)$/;

/** Terms are separated by commas, and all must hold. */
export function readSelector(text: string): { selects: Selects } | { badTerm: string } {
  const terms: Selects[] = [];
  for (const typed of text.split(",")) {
    const term = readTerm(typed.trim());
    if (!term) return { badTerm: typed.trim() };
    terms.push(term);
  }
  return { selects: (labels) => terms.every((holds) => holds(labels)) };
}

function readTerm(term: string): Selects | undefined {
  const [, key, operator, value] = COMPARISON.exec(term) ?? [];
  if (key) return (labels) => (labels[key] === value) === (operator !== "!=");
  const [, not, name] = PRESENCE.exec(term) ?? [];
  return name ? (labels) => Object.hasOwn(labels, name) === !not : undefined;
}
