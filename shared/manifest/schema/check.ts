import type * as z from "zod";
import { formatCount, MAX_ENTRIES, MAX_NESTING, MAX_PROBLEMS, MAX_VALUES } from "../limits.ts";
import type { Path } from "../problems.ts";
import type { Problem } from "../types.ts";

export type Checked<Value> = { value: Value } | { problems: Problem[] };

function issueProblems(issue: z.core.$ZodIssue): Problem[] {
  const path = issue.path.map((part) => (typeof part === "number" ? part : String(part)));
  if (issue.code !== "unrecognized_keys") return [{ path, message: issue.message }];
  const messages = issue.message.split("\n");
  return issue.keys.map((key, index) => ({ path: [...path, key], message: messages[index] ?? "is not a field" }));
}

const TOO_LONG = `has too many entries; the limit is ${formatCount(MAX_ENTRIES)}`;
const TOO_LARGE = `has more than ${MAX_VALUES} values, which is the limit`;

/** Counts the values, and finds blocks that are too long and the `__proto__` keys that zod would drop in silence. */
function survey(root: unknown): { values: number; overlong: Problem[]; reserved: Problem[] } {
  const found = { values: 0, overlong: [] as Problem[], reserved: [] as Problem[] };
  const walk = (value: object, path: Path): void => {
    if (Object.hasOwn(value, "__proto__")) {
      found.reserved.push({ path: [...path, "__proto__"], message: "is a reserved name; choose another" });
    }
    const { length } = Array.isArray(value) ? value : Object.keys(value);
    if (length > MAX_ENTRIES) found.overlong.push({ path, message: TOO_LONG });
    for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      if (++found.values > MAX_VALUES) return;
      if (typeof child === "object" && child !== null && path.length < MAX_NESTING) walk(child, [...path, key]);
    }
  };
  if (typeof root === "object" && root !== null) walk(root, []);
  return found;
}

function shortened(problems: Problem[]): Problem[] {
  if (problems.length <= MAX_PROBLEMS) return problems;
  const rest = `has ${formatCount(problems.length - MAX_PROBLEMS)} more problems than are listed`;
  return [...problems.slice(0, MAX_PROBLEMS), { path: [], message: rest }];
}

/** The clean value, or everything that the schema finds wrong with it. */
export function checkSchema<Value>(schema: z.ZodType<Value>, typed: unknown): Checked<Value> {
  const { values, overlong, reserved } = survey(typed);
  if (values > MAX_VALUES) return { problems: [{ path: [], message: TOO_LARGE }] };
  if (overlong.length > 0) return { problems: overlong };
  try {
    // Compiling a parser costs more than it saves on one input.
    const result = schema.safeParse(typed, { jitless: true });
    const issues = result.error?.issues.flatMap(issueProblems) ?? [];
    const problems = [...reserved, ...issues.filter(({ path }) => !path.includes("__proto__"))];
    return result.success && problems.length === 0 ? { value: result.data } : { problems: shortened(problems) };
  } catch (error) {
    // zod passes its issues as arguments, which overflows the stack at about a hundred thousand.
    if (!(error instanceof RangeError)) throw error;
    return { problems: [{ path: [], message: "has too many problems to list; try a small part of it first" }] };
  }
}
