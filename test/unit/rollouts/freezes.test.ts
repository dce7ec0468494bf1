import { describe, expect, test } from "vitest";
import { BAKED, given, STRATEGIES } from "./support.ts";

const rollout = { ...BAKED, freeze: [{ start: "10 12 * * MON", duration: "15m" }] };
const at = (time: string) => `2027-01-04T${time}:00Z`;

describe.each(STRATEGIES)("a freeze, %s", (strategy) => {
  test("holds a release until it ends", async () => {
    const { cloud, start, reach, templates, stateOf } = await given({ strategy, rollout });
    await cloud.advanceTo(at("12:11"));

    const receipt = await start("v2");
    await cloud.advanceTo(at("12:24"));
    expect(stateOf(receipt)).toBe("held");
    expect(cloud.writes).toEqual([]);

    await reach("Succeeded");
    expect(templates()).toEqual({ v2: 4 });
  });

  test("halts a release under way, but not a hotfix or an undo", async () => {
    const { cloud, start, tell, reach, templates } = await given({ strategy, rollout, size: 2 });
    await cloud.advanceTo(at("12:05"));
    await start("v2");
    await cloud.advanceTo(at("12:15"));
    expect(cloud.rolloutOf("web").phase).toBe("Frozen");
    expect(templates()).toEqual({ v1: 1, v2: 1 });

    await start("v2", { ignoreFreeze: true });
    await reach("Succeeded", "4m");
    await tell("undo");
    await reach("RolledBack", "4m");
    expect(templates()).toEqual({ v1: 2 });
  });

  test("does not protect a bad release", async () => {
    const { cloud, start, reach, templates } = await given({ strategy, rollout });
    await cloud.advanceTo(at("12:09"));

    await start("bad");
    await reach("RolledBack", "12m");
    expect(templates()).toEqual({ v1: 4 });
  });
});

test.each(STRATEGIES)("a release waits while the group sleeps, and runs on waking, %s", async (strategy) => {
  const schedules = [{ name: "lunch", start: "5 12 * * *", duration: "10m", size: 0 }];
  const { cloud, start, reach, templates, stateOf } = await given({ strategy, size: 2, schedules });
  await cloud.advanceTo(at("12:10"));

  const receipt = await start("v2");
  await cloud.advanceTo(at("12:14"));
  expect([cloud.rolloutOf("web").phase, stateOf(receipt)]).toEqual(["Asleep", "held"]);

  await reach("Succeeded");
  await cloud.settle();
  expect(templates()).toEqual({ v2: 2 });
});
