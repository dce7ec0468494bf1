import { describe, expect, test } from "vitest";
import { ZONE } from "../../support/cloud.ts";
import { BAKED, given, WAYS } from "../rollouts/support.ts";

describe.each(WAYS)("a rollout that paused at its deadline: $strategy, $switches switches", (way) => {
  test("carries on when a group with no VMs scales out", async () => {
    const { cloud, manifest, start, reach, rollout, templates } = await given({ ...way, size: 0 });
    await start("v2");
    await reach("Paused");
    expect(rollout().reason).toBe("NoCanaryVms");

    await cloud.apply(manifest({ size: 4 }));
    await reach("Succeeded");

    expect(templates()).toEqual({ v2: 4 });
  });

  test("stays paused on scaling out if a person has paused it since", async () => {
    const { cloud, manifest, start, tell, reach, rollout, templates } = await given({ ...way, size: 0 });
    await start("v2");
    await reach("Paused");
    await tell("pause");

    await cloud.apply(manifest({ size: 4 }));
    await cloud.advance("1h");

    expect([templates(), rollout().reason]).toEqual([{ v1: 4 }, "PausedByUser"]);
  });

  test("stops blaming a stock-out that is over, and waits for resume", async () => {
    const { cloud, start, tell, reach, rollout, templates } = await given({ ...way, location: ZONE });
    cloud.addFault({ type: "stock-out" });
    await start("v2");
    await reach("Paused");
    expect(rollout().reason).toBe("NoCapacity");

    await cloud.advance("1h");
    cloud.clearFaults();
    await cloud.advance("30m");
    expect(rollout()).toMatchObject({ phase: "Paused", reason: "NoCapacity" });
    expect(rollout().message).toContain("that is over");

    await tell("resume");
    await reach("Succeeded");
    expect(templates()).toEqual({ v2: 4 });
  });

  test("stops blaming a check that has data again", async () => {
    const webhook = "https://checks.example.com/web";
    const checks = [{ name: "smoke", webhook }];
    const { cloud, start, reach, rollout, templates } = await given({ ...way, rollout: { ...BAKED, checks } });
    await start("v2");
    await reach("Paused");
    await cloud.advance("1h");
    expect(rollout().reason).toBe("NoData");

    cloud.onWebhook(webhook, 200);
    await cloud.advance("10m");

    expect(rollout()).toMatchObject({ phase: "Paused", reason: "NoData" });
    expect(rollout().message).toContain("that is over");
    expect(templates()).toEqual({ v1: 3, v2: 1 });
  });
});
