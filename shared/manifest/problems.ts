import type { Problem } from "./types.ts";

export type Path = Problem["path"];

const MAX_VALUE_LENGTH = 80;
const MAX_MESSAGE_LENGTH = 1000;
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]|[^\S ]/gu;

/** Text that is safe for a terminal or a log: cut short, with invisible characters spelled out. */
export function printable(text: string, maxLength: number = MAX_VALUE_LENGTH): string {
  const short = text.length > maxLength ? `${text.slice(0, maxLength)}...` : text;
  return short.replace(UNPRINTABLE, (character) => `\\u${character.codePointAt(0)?.toString(16).padStart(4, "0")}`);
}

/** How a message names a value that someone typed. */
export function show(value: unknown): string {
  if (value === undefined) return "missing";
  if (value === null) return "empty";
  if (typeof value === "string") return `"${printable(value)}"`;
  if (Array.isArray(value)) return "a list";
  return typeof value === "object" ? "a block of fields" : String(value);
}

/** "a, b or c". */
export function inWords(items: readonly string[], conjunction: "or" | "and" = "or"): string {
  if (items.length < 2) return items.join("");
  return `${items.slice(0, -1).join(", ")} ${conjunction} ${items.at(-1)}`;
}

export function formatPath(path: Path): string {
  const parts = path.map((part) => {
    if (typeof part === "number") return `[${part}]`;
    return /^[\w-]+$/.test(part) ? `.${printable(part)}` : `[${show(part)}]`;
  });
  return parts.join("").replace(/^\./, "");
}

export function formatProblem({ path, message }: Problem): string {
  return `${formatPath(path) || "the input"} ${printable(message, MAX_MESSAGE_LENGTH)}`;
}

/** Moves problems found in a part to where that part sits in the whole. */
export function under<Found extends Problem>(prefix: Path, problems: Iterable<Found>): Found[] {
  return Array.from(problems, (problem) => ({ ...problem, path: [...prefix, ...problem.path] }));
}
