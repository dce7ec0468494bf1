import { expect, test } from "vitest";
import { PLANTED_BUGS } from "./planted-bugs.ts";
import { type Outcome, replayCommand, simulate } from "./simulate.ts";

const SEEDS = 200;
const BATCH = 50;

test.each(Array.from({ length: SEEDS / BATCH }, (_, index) => index * BATCH + 1))(
  `${BATCH} seeds from %i break no invariant`,
  async (first) => {
    const failures = [];
    for (let seed = first; seed < first + BATCH; seed++) {
      const { violation } = await simulate({ seed });
      if (violation) failures.push(`${violation.message}\n${replayCommand(seed)}`);
    }
    expect(failures).toEqual([]);
  },
);

test("a seed replays exactly", async () => {
  const traces = [[], []];
  for (const lines of traces) await simulate({ seed: 7, trace: (line) => lines.push(line) });

  expect(traces[0].length).toBeGreaterThan(20);
  expect(traces[1]).toEqual(traces[0]);
});

test.each(Object.entries(PLANTED_BUGS))("the planted bug %s is caught", async (_name, plant) => {
  let seed = 0;
  let violation: Outcome["violation"];
  while (!violation && seed < 1000) ({ violation } = await simulate({ seed: ++seed, plant }));

  expect(violation).toBeDefined();
  expect((await simulate({ seed })).violation).toBeUndefined();
});
