import { describe, expect, test } from "vitest";
import { MINUTE } from "../../shared/time/duration.ts";
import { missingHistory } from "../support/last-release.ts";
import { lastRelease } from "./releases.ts";
import { replay, simulate } from "./simulate.ts";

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

  test("keeps a config that left the manifest before it, and is put back after it", async () => {
    const [group, wait] = ["us-central1-a/app", 30 * MINUTE];
    const put = { "app-1": { preservedState: { metadata: { role: "replica" } } } };
    const moves = [
      { group, apply: { manager: { instanceTemplate: "good-0" }, instances: { "app-0": {}, "app-1": {} } }, wait },
      { apply: { instances: { "app-1": null } }, wait },
      { upgrade: "soon", wait },
      { send: { type: "instance.put", instances: put }, wait },
      { apply: {}, wait },
    ];

    const { violation, tally } = await replay({ seed: 1, moves }, { upgradeFrom: await lastRelease() });

    expect(violation).toBeUndefined();
    expect(tally["upgrade with another call in flight"]).toBe(1);
  });
});
