import * as z from "zod";
import { block, map } from "../blocks.ts";
import { choice, text } from "../scalars.ts";
import { isFields } from "../values.ts";

// What manifests of every kind share.

export const apiVersion = choice("drover/v1").describe("The version of this format.");

export const labels = map(
  {
    noun: "label key",
    pattern: /^[a-zA-Z0-9][-\w./]{0,252}$/,
    rule: "letters, digits and - _ . /, starting with a letter or digit",
  },
  text(256),
);

/** `drover get` adds a status, and editors add `$schema`. */
function withoutAnnotations(typed: unknown): unknown {
  return isFields(typed) ? { ...typed, status: undefined, $schema: undefined } : typed;
}

export function documentOf<Shape extends z.ZodRawShape>(shape: Shape) {
  return z
    .preprocess(withoutAnnotations, block(shape))
    .meta({ patternProperties: { "^(status|\\$schema)$": { description: "Ignored." } } });
}
