import type * as z from "zod";
import type { Answer } from "../compute/core/types.ts";

const STATUS_NAMES = {
  400: "INVALID_ARGUMENT",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  409: "ALREADY_EXISTS",
  413: "INVALID_ARGUMENT",
  500: "INTERNAL",
} as const;

/** A request that the sandbox turns down, in the form that Google's APIs share. */
export class Refusal extends Error {
  readonly code: keyof typeof STATUS_NAMES;

  constructor(code: keyof typeof STATUS_NAMES, message: string) {
    super(message);
    this.code = code;
  }

  toAnswer(): Answer {
    const { code, message } = this;
    return { status: code, body: { error: { code, message, status: STATUS_NAMES[code] } } };
  }
}

export function parseOrRefuse<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => `${path.join(".") || "body"}: ${message}`);
  throw new Refusal(400, problems.slice(0, 10).join("; "));
}
