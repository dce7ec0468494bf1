import * as z from "zod";
import { inWords } from "./problems.ts";
import { mustBe } from "./scalars.ts";
import { unknownFieldMessage } from "./unknown-field.ts";
import { isFields } from "./values.ts";

/** Blocks that have no empty form, so that naming one with nothing under it means there is none. */
const NONE_WHEN_EMPTY = ["autoscaler", "before", "after"];

/** Guessing what an unknown field was meant to be is slow, so only the first few in a block get a guess. */
const MAX_GUESSES = 10;

function tidyBlock(typed: unknown): unknown {
  if (typed === null) return {};
  if (!isFields(typed)) return typed;
  const given = Object.entries(typed).filter(
    ([field, value]) => value !== undefined && !(value === null && NONE_WHEN_EMPTY.includes(field)),
  );
  return Object.fromEntries(given);
}

/** Named fields, and no others. */
export function block<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = Object.keys(shape);
  const error: z.core.$ZodErrorMap = (issue) => {
    // zod makes one issue of all unknown fields, so its message has a line for each.
    if (issue.code === "unrecognized_keys") {
      return issue.keys
        .slice(0, MAX_GUESSES)
        .map((key) => unknownFieldMessage(key, known))
        .join("\n");
    }
    return mustBe(`a block with a field such as ${inWords(known.slice(0, 3))}`, issue.input);
  };
  return z.preprocess(tidyBlock, z.strictObject(shape, { error }));
}

/** A block whose fields may all be left out. */
export function options<Shape extends Record<string, z.ZodType>>(shape: Shape) {
  const optional = Object.entries(shape).map(([field, schema]) => [field, schema.optional()]);
  return block(Object.fromEntries(optional) as { [Field in keyof Shape]: z.ZodOptional<Shape[Field]> });
}

/** A block of a merge patch: any field may be left out, or be null to remove it. */
export function patchOf<Shape extends Record<string, z.ZodType>>(shape: Shape) {
  const nullable = Object.entries(shape).map(([field, schema]) => [field, schema.nullable()]);
  return options(Object.fromEntries(nullable) as { [Field in keyof Shape]: z.ZodNullable<Shape[Field]> });
}

export function list<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  const items = z.array(item, {
    error: (issue) => mustBe('a list, in [ ] or with "- " before each item', issue.input),
  });
  return z.preprocess((typed) => (typed === null ? [] : typed), items);
}

export interface KeyRule {
  /** Such as "VM name". */
  noun: string;
  pattern: RegExp;
  /** Completes "use ...". */
  rule: string;
}

/** Entries under names that the user picks. */
export function map<Entry>(
  { noun, pattern, rule }: KeyRule,
  entry: z.ZodType<Entry>,
): z.ZodType<Record<string, Entry>> {
  const error: z.core.$ZodErrorMap = (issue) =>
    issue.code === "invalid_key" ? `is not a valid ${noun}; use ${rule}` : mustBe(`a map by ${noun}`, issue.input);
  return z.preprocess((typed) => (typed === null ? {} : typed), z.record(z.string().regex(pattern), entry, { error }));
}
