import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { jsonSchemas } from "../../../scripts/json-schemas.ts";

const SCHEMAS = Object.entries(jsonSchemas());

function* fieldsIn(node) {
  if (typeof node !== "object" || node === null) return;
  if (node.additionalProperties === false) yield* Object.entries(node.properties);
  for (const child of Object.values(node)) yield* fieldsIn(child);
}

test.each(SCHEMAS)("schemas/%s is up to date (npm run schemas)", (name, text) => {
  expect(JSON.parse(readFileSync(new URL(`../../../schemas/${name}`, import.meta.url), "utf8"))).toEqual(
    JSON.parse(text),
  );
});

test.each(SCHEMAS)("every field in %s has a description and a type for editors to show", (_name, text) => {
  const fields = [...fieldsIn(JSON.parse(text))];
  const bare = fields.filter(([, field]) => !field.description || !(field.type || field.enum || field.const));

  expect(fields.length).toBeGreaterThan(15);
  expect(bare).toEqual([]);
});
