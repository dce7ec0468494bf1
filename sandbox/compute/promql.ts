/** The little of a PromQL query that the simulator heeds. */
export interface Query {
  matches(instanceName: string): boolean;
  /** Set if the query folds all VMs into one series. */
  aggregation: string | undefined;
}

const STRING = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|${"`[^`]*`"}`;
// Other strings are matched too, so that nothing inside one is taken for a matcher.
const MATCHER_OR_STRING = new RegExp(String.raw`\binstance_name\s*(=~|!~|!=|=)\s*(${STRING})|${STRING}`, "g");
const AGGREGATION = /\b(sum|avg|min|max|count|quantile|stddev)\s*(?:by\b|without\b|\()/;
const GROUPING = /\b(by|without)\s*\(([^)]*)\)/g;
const escapes: Record<string, string> = { "\\": "\\", '"': '"', "'": "'", n: "\n", r: "\r", t: "\t" };

function unquote(literal: string): string {
  const text = literal.slice(1, -1);
  if (literal.startsWith("`")) return text;
  return text.replace(/\\(.)/g, (sequence, character: string) => {
    const meaning = escapes[character];
    if (meaning === undefined) throw new SyntaxError(`unknown escape sequence ${sequence}`);
    return meaning;
  });
}

function matcher(operator: string, value: string): (name: string) => boolean {
  const pattern = operator.endsWith("~") ? new RegExp(`^(?:${value})$`) : undefined;
  return (name) => (pattern?.test(name) ?? name === value) !== operator.startsWith("!");
}

function checkBrackets(code: string): void {
  const count = (character: string): number => code.split(character).length;
  if (code.trim() === "") throw new SyntaxError("no expression found in input");
  if (/["'`]/.test(code)) throw new SyntaxError("unterminated quoted string");
  if (count("(") !== count(")") || count("{") !== count("}")) throw new SyntaxError("unclosed bracket");
}

/** Throws a SyntaxError where Prometheus would refuse the strings, patterns or brackets. */
export function parseQuery(promql: string): Query {
  const matchers = [...promql.matchAll(MATCHER_OR_STRING)].flatMap(([, operator, literal]) =>
    operator && literal ? [matcher(operator, unquote(literal))] : [],
  );
  const code = promql.replace(new RegExp(STRING, "g"), "0");
  checkBrackets(code);
  const groupings = [...code.matchAll(GROUPING)];
  const keepsName = ([, word, labels = ""]: RegExpMatchArray): boolean =>
    /\binstance_name\b/.test(labels) === (word === "by");
  const perVm = groupings.length > 0 && groupings.every(keepsName);
  return {
    matches: (name) => matchers.every((matches) => matches(name)),
    aggregation: perVm ? undefined : AGGREGATION.exec(code)?.[1],
  };
}
