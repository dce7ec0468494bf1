import type * as z from "zod";
import { MAX_NESTING, MAX_VALUES } from "../limits.ts";
import type { Path } from "../problems.ts";
import type { Problem } from "../types.ts";

export type Checked<Value> = { value: Value } | { problems: Problem[] };

function issueProblems(issue: z.core.$ZodIssue): Problem[] {
  const path = issue.path.map((part) => (typeof part === "number" ? part : String(part)));
  if (issue.code !== "unrecognized_keys") return [{ path, message: issue.message }];
  const messages = issue.message.split("\n");
  return issue.keys.map((key, index) => ({ path: [...path, key], message: messages[index] ?? "is not a field" }));
}

const TOO_LARGE = `has more than ${MAX_VALUES} values, which is the limit`;

/** Counts the values, and finds the `__proto__` keys that zod would drop in silence. */
function survey(root: unknown): { values: number; reserved: Problem[] } {
  const found = { values: 0, reserved: [] as Problem[] };
  const walk = (value: object, path: Path): void => {
    if (Object.hasOwn(value, "__proto__")) {
      found.reserved.push({ path: [...path, "__proto__"], message: "is a reserved name; choose another" });
    }
    for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      if (++found.values > MAX_VALUES) return;
      if (typeof child === "object" && child !== null && path.length < MAX_NESTING) walk(child, [...path, key]);
    }
  };
  if (typeof root === "object" && root !== null) walk(root, []);
  return found;
}

/** The clean value, or everything that the schema finds wrong with it. */
export function checkSchema<Value>(schema: z.ZodType<Value>, typed: unknown): Checked<Value> {
  const { values, reserved } = survey(typed);
  if (values > MAX_VALUES) return { problems: [{ path: [], message: TOO_LARGE }] };
  try {
    // Compiling a parser costs more than it saves on one input.
    const result = schema.safeParse(typed, { jitless: true });
    const issues = result.error?.issues.flatMap(issueProblems) ?? [];
    const problems = [...reserved, ...issues.filter(({ path }) => !path.includes("__proto__"))];
    return result.success && problems.length === 0 ? { value: result.data } : { problems };
  } catch (error) {
    // zod passes its issues as arguments, which overflows the stack at about a hundred thousand.
    if (!(error instanceof RangeError)) throw error;
    return { problems: [{ path: [], message: "has too many problems to list; try a small part of it first" }] };
  }
}
