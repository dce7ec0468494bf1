import { expect, test } from "vitest";
import { playSeeds } from "./play-seeds.ts";

test("200 seeds break no invariant", { timeout: 900_000 }, async () => {
  expect(await playSeeds(200)).toEqual({ played: 200, violations: [], code: 0 });
});
