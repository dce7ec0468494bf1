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
  test("sleepers that swell it are not drift", async () => {
    const schedules = [{ name: "nap", start: "0 13 * * *", duration: "1h", standby: "stop" }];
    const cloud = await start(webGroup({ location: ZONE, manager: { targetStoppedSize: 2 }, schedules }));
    await cloud.advanceTo("2027-01-04T13:50:00Z");
    expect(statuses(cloud, "web")).toEqual({ TERMINATED: 5 });
    expect(cloud.conditionOf("web", "Synced").status).toBe("True");

    await cloud.advance("1h");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 3, TERMINATED: 2 });
    expect(cloud.events.filter(({ type }) => type === "drover.group.drifted")).toEqual([]);
  });

  test("a named canary that someone stopped is taken back once it is started", async () => {
    const rollout = { steps: [{ canary: 1 }, { approve: true }] };
    const db = (template) => dbGroup({ template, rollout });
    const cloud = await start(db("v1"));
    await cloud.apply(db("v2"));
    await cloud.settle();
    const instances = [`zones/${ZONE}/instances/${cloud.vms("db").find((vm) => vm.template === "v2").name}`];
    cloud.edit("db", "stopInstances", { instances });
    await cloud.advance("3m");

    await cloud.send({ type: "rollout.abort", group: "db" });
    await cloud.advance("10m");
    expect(cloud.rolloutOf("db").phase).toBe("Asleep");
    await cloud.apply(dbGroup({ template: "v2", rollout, metadata: { role: "new" } }));
    await cloud.advance("10m");
    const running = cloud.vms("db").filter(({ status }) => status === "RUNNING");
    expect(running.map(({ metadata }) => metadata.role)).toEqual(["new", "new"]);
    cloud.edit("db", "startInstances", { instances });
    await cloud.advance("20m");

    expect(cloud.vms("db")).toMatchObject(Array(3).fill({ template: "v1", healthy: true }));
    expect(cloud.rolloutOf("db").phase).toBe("RolledBack");
  });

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
