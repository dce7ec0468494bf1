/** The labels that say which VM a series is about. */
const VM_LABELS = ["instance_name", "instance_id"] as const;
type VmLabel = (typeof VM_LABELS)[number];
export type VmLabels = Record<VmLabel, string>;

/** The little of a PromQL query that the simulator heeds. */
export interface Query {
  matches(vm: VmLabels): boolean;
  /** Those that the result has. */
  labels: VmLabel[];
  /** Set if the query folds all VMs into one series. */
  aggregation: string | undefined;
}

const STRING = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|${"`[^`]*`"}`;
// Other strings are matched too, so that nothing inside one is taken for a matcher.
const MATCHER_OR_STRING = new RegExp(
  String.raw`\b(${VM_LABELS.join("|")})\s*(=~|!~|!=|=)\s*(${STRING})|${STRING}`,
  "g",
);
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
  const matchers = [...promql.matchAll(MATCHER_OR_STRING)].flatMap(([, label, operator, literal]) =>
    operator && literal ? [{ label: label as VmLabel, matches: matcher(operator, unquote(literal)) }] : [],
  );
  const code = promql.replace(new RegExp(STRING, "g"), "0");
  checkBrackets(code);
  const groupings = [...code.matchAll(GROUPING)];
  const isKept = (label: VmLabel): boolean =>
    groupings.every(([, word, listed = ""]) => listed.split(/\W+/).includes(label) === (word === "by"));
  // A metric that is selected by id is taken to be one of the Ops Agent's, which have no name.
  const isById = matchers.some(({ label }) => label === "instance_id");
  const labels = VM_LABELS.filter((label) => !(isById && label === "instance_name") && isKept(label));
  const perVm = groupings.length > 0 && labels.length > 0;
  return {
    matches: (vm) => matchers.every(({ label, matches }) => matches(vm[label])),
    labels,
    aggregation: perVm ? undefined : AGGREGATION.exec(code)?.[1],
  };
}
