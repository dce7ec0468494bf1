import { expect, test } from "vitest";
import { Dice } from "./dice.ts";
import { leavesOfCommand } from "./histories/schema.ts";
import { pipelineLeavesToPlay } from "./histories/unplayed.ts";
import { drawPipelineCommand, settingFor } from "./pipelines/author.ts";
import { PLANTED_BUGS } from "./pipelines/planted-bugs.ts";
import { simulate } from "./pipelines/simulate.ts";
import { playSeeds } from "./play-seeds.ts";

test("every field, choice and flag of a pipeline and its commands is played", () => {
  const missing = new Set(pipelineLeavesToPlay());
  expect(missing.size).toBeGreaterThan(30);

  const setting = settingFor(new Dice(1), ["shop-prod/us-central1/a", "shop-prod/us-central1/b"]);
  for (let draws = 0; draws < 5000 && missing.size > 0; draws++) {
    for (const leaf of leavesOfCommand(drawPipelineCommand(setting, "web"))) missing.delete(leaf);
  }

  expect([...missing]).toEqual([]);
});

test("60 seeds of pipelines break no invariant", { timeout: 900_000 }, async () => {
  expect(await playSeeds(60, "--pipelines")).toEqual({ played: 60, violations: [], code: 0 });
});

/** Where the search for each bug begins. A change to the engine can move it to a later seed. */
const FIRST_SEEDS = { "undoing-other-peoples-rollouts": 144 };
const MAX_TRIES = 1000;

test.each(Object.entries(PLANTED_BUGS))("the planted bug %s is caught", { timeout: 900_000 }, async (name, plant) => {
  const first = FIRST_SEEDS[name] ?? 1;
  for (let seed = first; seed < first + MAX_TRIES; seed++) {
    if (!(await simulate({ seed, plant, only: plant.breaks })).violation) continue;

    expect((await simulate({ seed })).violation).toBeUndefined();
    return;
  }
  expect.fail(`nothing broke "${plant.breaks}"`);
});
