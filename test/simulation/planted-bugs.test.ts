import { expect, test } from "vitest";
import { PLANTED_BUGS } from "./planted-bugs.ts";
import { PLANTED_HISTORIES } from "./planted-histories.ts";
import { replay } from "./simulate.ts";

/** A history's seed decides which calls its faults strike, and any change to the engine moves those. */
const MAX_TRIES = 60;

test.each(Object.keys(PLANTED_BUGS))("the planted bug %s is caught", { timeout: 600_000 }, async (name) => {
  const history = PLANTED_HISTORIES[name];
  for (let seed = history.seed; seed < history.seed + MAX_TRIES; seed++) {
    if (!(await replay({ ...history, seed }, { plant: PLANTED_BUGS[name] })).violation) continue;

    expect((await replay({ ...history, seed })).violation).toBeUndefined();
    return;
  }
  expect.fail("no invariant was broken");
});
