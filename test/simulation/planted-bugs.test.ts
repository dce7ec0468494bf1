import { expect, test } from "vitest";
import { PLANTED_BUGS } from "./planted-bugs.ts";
import { simulate } from "./simulate.ts";

const MAX_SEEDS = 300;

/** The first seed that breaks an invariant with the bug, and none without it. */
async function seedThatCatches(plant) {
  for (let seed = 1; seed <= MAX_SEEDS; seed++) {
    if ((await simulate({ seed, plant })).violation && !(await simulate({ seed })).violation) return seed;
  }
  return undefined;
}

test.each(Object.keys(PLANTED_BUGS))("the planted bug %s is caught", { timeout: 900_000 }, async (name) => {
  expect(await seedThatCatches(PLANTED_BUGS[name])).toBeDefined();
});
