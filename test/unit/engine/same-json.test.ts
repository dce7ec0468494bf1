import fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalJson, sameJson } from "../../../shared/model/digest.ts";

// Few keys and few values, so that many pairs are equal or nearly so.
const value = fc.anything({
  key: fc.constantFrom("a", "b", "constructor"),
  values: [fc.constantFrom(null, undefined, 0, "0", Infinity)],
  maxDepth: 2,
  maxKeys: 2,
});

test("two values are the same exactly when their canonical JSON is", () => {
  const agrees = (first, second) => sameJson(first, second) === (canonicalJson(first) === canonicalJson(second));
  fc.assert(fc.property(value, value, agrees), { seed: 1, numRuns: 5000 });
});

test("a value is the same as what a store gives back for it", () => {
  const survives = (saved) => sameJson(saved, JSON.parse(canonicalJson(saved)));
  fc.assert(fc.property(value, survives), { seed: 1, numRuns: 1000 });
});

test("an absent field is not a null one, and the order of fields means nothing", () => {
  expect(sameJson({ a: null }, { b: null })).toBe(false);
  expect(sameJson({ a: 1, b: 2, c: undefined }, { b: 2, a: 1 })).toBe(true);
});
