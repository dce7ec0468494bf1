import { parser } from "@prometheus-io/lezer-promql";
import { show } from "../../shared/manifest/problems.ts";

type Node = ReturnType<typeof parser.parse>["topNode"];

const TAKES_RANGE = /^(?:i?rate|increase|i?delta|deriv|changes|resets|predict_linear|\w+_over_time)$/;
const ESCAPE = /\\./gs;
const KNOWN_ESCAPE = /\\[abfnrtv\\"'xuU0-7]/;
const EXCERPT_LENGTH = 30;

/** The first mistake that Prometheus's grammar shows. Placeholders stand inside strings, so they need no filling in. */
export function promqlFault(query: string): string | undefined {
  const cursor = parser.parse(query).cursor();
  const nodes = [cursor.node];
  while (cursor.next()) nodes.push(cursor.node);
  const broken = nodes.find(({ type }) => type.isError);
  if (broken) return unexpected(query, broken.from);
  return nodes.map((node) => missingRange(query, node) ?? unknownEscape(query, node)).find(Boolean);
}

function unexpected(query: string, at: number): string {
  const rest = query.slice(at).trim();
  if (rest === "") return "it ends too soon; look for an open bracket or quote";
  return `it goes wrong at character ${at + 1}, ${show(rest.slice(0, EXCERPT_LENGTH))}`;
}

// The grammar knows neither types nor escapes. These are the two commonest slips that it lets through.

function missingRange(query: string, node: Node): string | undefined {
  const identifier = node.getChild("FunctionIdentifier");
  const name = identifier ? query.slice(identifier.from, identifier.to) : "";
  const isMissing = TAKES_RANGE.test(name) && node.getChild("FunctionCallBody")?.getChild("VectorSelector");
  return isMissing ? `${name} needs a range after its selector, such as [2m]` : undefined;
}

function unknownEscape(query: string, { name, from, to }: Node): string | undefined {
  if (name !== "StringLiteral" || query[from] === "`") return undefined;
  const unknown = query
    .slice(from, to)
    .match(ESCAPE)
    ?.find((sequence) => !KNOWN_ESCAPE.test(sequence));
  return unknown && `a string cannot hold ${unknown}; double the backslash`;
}
