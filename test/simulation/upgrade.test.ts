import { describe, expect, test } from "vitest";
import { missingHistory } from "../support/last-release.ts";
import { lastRelease } from "./releases.ts";
import { simulate } from "./simulate.ts";

const missing = missingHistory();

describe.skipIf(missing)(`an upgrade from the last release${missing ? ` (skipped: ${missing})` : ""}`, () => {
  test("in the middle of 20 seeds breaks no invariant", { timeout: 900_000 }, async () => {
    const upgradeFrom = await lastRelease();
    const outcomes = [];
    for (let seed = 1; seed <= 20; seed++) outcomes.push(await simulate({ seed, upgradeFrom }));

    expect(outcomes.filter(({ violation }) => violation)).toEqual([]);
    for (const { tally } of outcomes) {
      expect(tally["invocation of the last release"]).toBeGreaterThan(0);
      expect(tally.invocation).toBeGreaterThan(tally["invocation of the last release"]);
    }
    expect(outcomes.some(({ tally }) => tally["upgrade with a mutation in flight"])).toBe(true);
  });
});
