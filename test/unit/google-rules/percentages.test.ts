import { describe, expect, test } from "vitest";
import { defaultSwitches, flippedSwitches } from "../../../sandbox/compute/core/switches.ts";
import { dbGroup, group, REGION, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";

const SWITCHES = {
  "refuses them below ten VMs, in any patch": defaultSwitches,
  "refuses only new ones": { ...defaultSwitches, patchRechecksPercentages: false, versionPercentRoundsUp: false },
  "takes them at any size": flippedSwitches,
};
const SURGE = { maxSurge: { percent: 20 } };
const NIGHT = { name: "night", start: "0 20 * * *", end: "0 6 * * *", size: 0 };
const HALVES = [{ instanceTemplate: "v1" }, { instanceTemplate: "v2", targetSize: { percent: 50 } }];
const scaled = { autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas: 50 } };
const policyOf = (cloud, name = "web") => cloud.managerOf(name).updatePolicy;
const driftEvents = (cloud) => cloud.events.filter(({ type }) => type.includes("drift"));

async function expectAtRest(cloud, name = "web") {
  await cloud.settle();
  expect(cloud.events.filter(({ type }) => type.includes("failed"))).toEqual([]);
  expect(cloud.conditionOf(name, "Synced")).toMatchObject({ status: "True" });
  expect(driftEvents(cloud)).toEqual([]);
  cloud.forget();
  await cloud.advance("25m");
  expect(cloud.writes).toEqual([]);
}

describe.each(Object.keys(SWITCHES))("percentages, where Compute %s", (way) => {
  const start = (manifest) => sandboxWith(manifest, { switches: SWITCHES[way] });
  const { percentNeedsTenVms: refuses, patchRechecksPercentages: rechecks } = SWITCHES[way];

  test.each([
    [ZONE, 3, { maxSurge: { percent: 20 }, maxUnavailable: { percent: 20 } }, [1, 0]],
    [ZONE, 8, { maxSurge: { percent: 30 }, maxUnavailable: { percent: 30 } }, [3, 2]],
    [ZONE, 3, { replacementMethod: "RECREATE", maxUnavailable: { percent: 10 } }, [0, 1]],
    [ZONE, 3, { minimalAction: "RESTART", maxUnavailable: { percent: 10 } }, [1, 1]],
    [REGION, 2, { maxSurge: { percent: 20 }, maxUnavailable: { percent: 0 } }, [3, 0]],
    [REGION, 4, { maxSurge: { percent: 20 }, maxUnavailable: { percent: 50 } }, [3, 0]],
    [REGION, 6, { maxSurge: { percent: 0 }, maxUnavailable: { percent: 50 } }, [0, 3]],
  ])("in %s, %i VMs with %j are made", async (location, size, updatePolicy, limits) => {
    const cloud = await start(group({ location, template: "v1", size, manager: { updatePolicy } }));

    expect(cloud.vms("web")).toHaveLength(size);
    const counts = { maxSurge: { fixed: limits[0] }, maxUnavailable: { fixed: limits[1] } };
    expect(policyOf(cloud)).toMatchObject(refuses ? counts : updatePolicy);
    await expectAtRest(cloud);
  });

  test("the limit follows an autoscaler up, even where drift is only reported", async () => {
    const management = { drift: "report" };
    const cloud = await start(
      group({ template: "v1", autoscaler: scaled, management, manager: { updatePolicy: SURGE } }),
    );
    expect(cloud.vms("web")).toHaveLength(3);

    for (const [load, maxSurge] of [
      [7, refuses ? { fixed: 2 } : { percent: 20 }],
      [30, { percent: 20 }],
    ]) {
      cloud.setLoad("web", load);
      await cloud.advance("30m");
      expect(cloud.vms("web")).toHaveLength(load);
      expect(policyOf(cloud).maxSurge).toMatchObject(maxSurge);
      await expectAtRest(cloud);
    }
  });

  test("an outside edit of the count is drift", async () => {
    const management = { drift: "report" };
    const cloud = await start(group({ template: "v1", size: 3, management, manager: { updatePolicy: SURGE } }));

    cloud.edit("web", { updatePolicy: { maxSurge: { fixed: 2, percent: null } } });
    await cloud.advance("20m");

    expect(policyOf(cloud).maxSurge.fixed).toBe(2);
    expect(driftEvents(cloud)).toHaveLength(1);
  });

  test("twelve named VMs are made, and end with the percentage", async () => {
    const cloud = await start(dbGroup({ size: 12, manager: { updatePolicy: SURGE } }));

    expect(cloud.vms("db")).toHaveLength(12);
    expect(policyOf(cloud, "db").maxSurge).toMatchObject({ percent: 20 });
    await expectAtRest(cloud, "db");
  });

  test.each(["proportional", "ordered"])("a group that has shrunk takes a release (%s)", async (strategy) => {
    const updatePolicy = { ...SURGE, maxUnavailable: { percent: 10 } };
    const disruption = strategy === "ordered" ? { minReady: "10s" } : undefined;
    const web = (size, template) => webGroup({ location: ZONE, size, template, disruption, manager: { updatePolicy } });
    const cloud = await start(web(12, "v1"));
    await cloud.apply(web(4, "v1"));
    await expectAtRest(cloud);
    expect(policyOf(cloud).maxSurge).toMatchObject({ percent: 20 });

    await cloud.apply(web(4, "v2"));
    await cloud.advance("2h");

    expect(cloud.rolloutOf("web")).toMatchObject({ phase: "Succeeded", strategy });
    expect(cloud.templatesOf("web")).toEqual({ v2: 4 });
    // An ordered rollout borrows the surge, and has to put it back.
    const maxSurge = refuses && (rechecks || strategy === "ordered") ? { fixed: 1 } : { percent: 20 };
    expect(policyOf(cloud)).toMatchObject({ type: "OPPORTUNISTIC", maxSurge });
    await expectAtRest(cloud);
  });

  test("a percentage that the manifest does not name holds up no release, and is given back", async () => {
    const web = (size, template) => webGroup({ location: ZONE, size, template });
    const cloud = await start(web(12, "v1"));
    cloud.edit("web", {
      updatePolicy: { maxSurge: { fixed: null, percent: 20 }, maxUnavailable: { fixed: null, percent: 30 } },
    });
    await cloud.advance("1m");
    await cloud.apply(web(4, "v1"));
    await cloud.settle();

    await cloud.apply(web(4, "v2"));
    await cloud.advance("2h");
    expect(cloud.templatesOf("web")).toEqual({ v2: 4 });
    await expectAtRest(cloud);
    await cloud.apply(web(10, "v2"));
    await expectAtRest(cloud);

    expect(policyOf(cloud)).toMatchObject({ maxSurge: { percent: 20 }, maxUnavailable: { percent: 30 } });
    expect(cloud.recordOf("web").live.manager.borrowed).toEqual({});
  });

  test.each([undefined, "stop"])("a group is patched at night (standby %s), and wakes whole", async (standby) => {
    const manager = { updatePolicy: SURGE, versions: HALVES };
    const web = (description) =>
      group({ size: 12, schedules: [{ ...NIGHT, standby }], manager: { ...manager, description } });
    const cloud = await start(web("day"));
    await cloud.advanceTo("2027-01-04T22:00:00Z");

    await cloud.apply(web("night"));
    await cloud.settle();
    expect(cloud.managerOf("web")).toMatchObject({ description: "night", targetSize: 0 });
    await cloud.advanceTo("2027-01-05T07:00:00Z");

    expect(cloud.templatesOf("web")).toEqual({ v1: 6, v2: 6 });
    expect(policyOf(cloud).maxSurge).toMatchObject({ percent: 20 });
    await expectAtRest(cloud);
  });

  test.each(["OPPORTUNISTIC", "PROACTIVE"])("an even split has half the VMs at each size (%s)", async (type) => {
    const web = (size) => group({ size, manager: { versions: HALVES, updatePolicy: { type } } });
    const cloud = await start([]);

    for (const size of [4, 8, 2, 14, 6]) {
      await cloud.apply(web(size));
      await expectAtRest(cloud);
      expect(cloud.templatesOf("web")).toEqual({ v1: size / 2, v2: size / 2 });
    }
  });
});
