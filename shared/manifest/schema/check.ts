import type * as z from "zod";
import { MAX_NESTING } from "../limits.ts";
import type { Path } from "../problems.ts";
import type { Problem } from "../types.ts";

export type Checked<Value> = { value: Value } | { problems: Problem[] };

function issueProblems(issue: z.core.$ZodIssue): Problem[] {
  const path = issue.path.map((part) => (typeof part === "number" ? part : String(part)));
  if (issue.code !== "unrecognized_keys") return [{ path, message: issue.message }];
  const messages = issue.message.split("\n");
  return issue.keys.map((key, index) => ({ path: [...path, key], message: messages[index] ?? "is not a field" }));
}

/** zod drops this key in silence, and an entry must never vanish unannounced. */
function* prototypeKeys(value: unknown, path: Path): Generator<Problem> {
  if (typeof value !== "object" || value === null || path.length > MAX_NESTING) return;
  if (Object.hasOwn(value, "__proto__")) {
    yield { path: [...path, "__proto__"], message: "is a reserved name; choose another" };
  }
  for (const [key, child] of Object.entries(value)) {
    if (typeof child === "object") yield* prototypeKeys(child, [...path, Array.isArray(value) ? Number(key) : key]);
  }
}

/** The clean value, or everything that the schema finds wrong with it. */
export function checkSchema<Value>(schema: z.ZodType<Value>, typed: unknown): Checked<Value> {
  // Compiling a parser costs more than it saves on one input.
  const result = schema.safeParse(typed, { jitless: true });
  const issues = result.error?.issues.flatMap(issueProblems) ?? [];
  const problems = [...prototypeKeys(typed, []), ...issues.filter(({ path }) => !path.includes("__proto__"))];
  return result.success && problems.length === 0 ? { value: result.data } : { problems };
}
