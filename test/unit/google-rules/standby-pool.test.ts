import { expect, test } from "vitest";
import { dbGroup, webGroup, ZONE } from "../../support/cloud.ts";
import { describeBothWays, statuses, trackHealthy } from "../../support/stateful.ts";

const standbyPolicy = { mode: "MANUAL", initialDelaySec: 300 };
const web = (template, pool) =>
  webGroup({
    location: ZONE,
    template,
    manager: { ...pool, standbyPolicy },
    rollout: { steps: [{ canary: 1 }, { bake: "2m" }] },
  });

describeBothWays("a standby pool", (start) => {
  test.each([
    [{ targetStoppedSize: 2 }, "TERMINATED"],
    [{ targetSuspendedSize: 2 }, "SUSPENDED"],
  ])("%j: its warming VMs are not judged as canaries", async (pool, asleep) => {
    const cloud = await start(web("v1", pool));
    await cloud.apply(web("v2", pool));
    await cloud.advance("1h");

    expect(cloud.templatesOf("web")).toEqual({ v2: 5 });
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 3, [asleep]: 2 });
    expect(cloud.rolloutOf("web").phase).toBe("Succeeded");
  });

  test("its warming VMs are neither updated nor counted as down by a rollout that goes by name", async () => {
    const db = (template, targetStoppedSize) =>
      dbGroup({ template, manager: { targetStoppedSize, standbyPolicy: { initialDelaySec: 3600 } }, rollout: {} });
    const cloud = await start(db("v1", 0));
    await cloud.apply(db("v1", 2));
    await cloud.advance("2m");
    const healthy = trackHealthy(cloud, "db");
    await cloud.apply(db("v2", 2));
    await cloud.advance("15m");

    expect(cloud.vmLog("db", "recreated").map(({ vm }) => vm)).toEqual(["db-0", "db-1", "db-2"]);
    expect(healthy.min).toBe(4);
    expect(cloud.rolloutOf("db").phase).toBe("Succeeded");
  });
});
