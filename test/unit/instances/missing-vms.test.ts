import { expect, test } from "vitest";
import { dbGroup, ZONE } from "../../support/cloud.ts";
import { describeBothWays, trackHealthy } from "../../support/stateful.ts";

const rollout = { steps: [{ canary: 1 }, { bake: "2m" }] };
const management = { drift: "report" };
const disruption = { order: ["db-2", "db-1", "db-0"] };
const statefulPolicy = { preservedState: { disks: { data: { autoDelete: "NEVER" } } } };

const deleteByHand = (cloud, vm) =>
  cloud.edit("db", "deleteInstances", { instances: [`zones/${ZONE}/instances/${vm}`] });

describeBothWays("a VM that someone deleted counts as down", (start) => {
  test.each([
    ["named", { disruption }],
    ["unnamed", { size: 0, manager: { statefulPolicy, targetSize: 3 } }],
  ])("so a %s one is made again before a release takes another", async (_, options) => {
    const manifest = (template) => dbGroup({ template, rollout, management, ...options });
    const cloud = await start(manifest("v1"));
    deleteByHand(cloud, cloud.vms("db")[0].name);
    await cloud.advance("5m");
    const healthy = trackHealthy(cloud, "db");

    await cloud.apply(manifest("v2"));
    await cloud.advance("40m");

    expect(healthy.min).toBe(2);
    expect(cloud.templatesOf("db")).toEqual({ v2: 3 });
  });

  test("and a window makes no unnamed VM in its place", async () => {
    const schedules = [{ name: "night", start: "0 13 * * *", duration: "1h", standby: "stop" }];
    const cloud = await start(dbGroup({ manager: { targetSize: 3 }, management, schedules }));
    deleteByHand(cloud, "db-1");

    await cloud.advance("3h");

    expect(cloud.vmLog("db", "created")).toEqual([]);
    expect(cloud.vms("db")).toMatchObject([{ healthy: true }, { healthy: true }]);
  });

  test("so a config change restarts nothing while it cannot be made again", async () => {
    const manifest = (role) => dbGroup({ metadata: { role }, each: { minimalAction: "RESTART" }, disruption });
    const cloud = await start(manifest("old"));
    deleteByHand(cloud, "db-0");
    cloud.addFault({ type: "api-error", path: "createInstances", status: 400, reason: "invalid", count: 100 });
    await cloud.advance("5m");

    await cloud.apply(manifest("new"));
    await cloud.advance("15m");

    expect(cloud.vmLog("db", "restarted")).toEqual([]);
  });
});

describeBothWays("a VM that the group never had is not down", (start) => {
  test.each(["is paused", "cannot be resized"])("so an abort goes through in a growing group that %s", async (why) => {
    const gated = { steps: [{ canary: 1 }, { approve: true }] };
    const manifest = (template, targetSize) =>
      dbGroup({ template, rollout: gated, size: 0, manager: { statefulPolicy, targetSize } });
    const cloud = await start(manifest("v1", 3));
    await cloud.apply(manifest("v2", 3));
    await cloud.advance("10m");
    if (why === "is paused") await cloud.send({ type: "group.pause", group: "db" });
    else cloud.addFault({ type: "api-error", path: "resize", status: 400, reason: "invalid", count: 100 });
    await cloud.apply(manifest("v2", 4));

    await cloud.send({ type: "rollout.abort", group: "db" });
    await cloud.advance("15m");

    expect(cloud.templatesOf("db")).toEqual({ v1: 3 });
  });
});
