import { InputError } from "../errors/errors.ts";

type Labels = Record<string, string>;

const COMPARISON = /^([^\s=!]+)\s*(!=|==?)\s*([^\s=!]*)$/;
const PRESENCE = /^(!?)([^\s=!]+)$/;

/** Terms are separated by commas, and all must hold. */
export function parseSelector(text: string): (labels: Labels) => boolean {
  const terms = text.split(",").map((term) => parseTerm(term.trim()));
  return (labels) => terms.every((holds) => holds(labels));
}

function parseTerm(term: string): (labels: Labels) => boolean {
  const [, key, operator, value] = COMPARISON.exec(term) ?? [];
  if (key) return (labels) => (labels[key] === value) === (operator !== "!=");
  const [, not, name] = PRESENCE.exec(term) ?? [];
  if (name) return (labels) => Object.hasOwn(labels, name) === !not;
  throw new InputError(`--selector has "${term}", but each term must be key=value, key!=value, key or !key.`);
}
