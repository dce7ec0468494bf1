import { describe, expect, test } from "vitest";
import { defaultSwitches } from "../../../sandbox/compute/core/switches.ts";
import { dbGroup, group, REGION, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";
import { trackHealthy } from "../../support/stateful.ts";

const SETTINGS = [true, false].flatMap((percentNeedsTenVms) =>
  [true, false].map((patchRechecksPercentages) => ({ percentNeedsTenVms, patchRechecksPercentages })),
);
const HALVES = [{ instanceTemplate: "v1" }, { instanceTemplate: "v2", targetSize: { percent: 50 } }];
const HEALING = { autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 120 }] };
const TENTH = { type: "PROACTIVE", maxSurge: { percent: 0 }, maxUnavailable: { percent: 10 } };
const HALF = { type: "PROACTIVE", maxSurge: { fixed: 0 }, maxUnavailable: { percent: 50 } };
const FIX = /set spec\.manager\.updatePolicy\.maxUnavailable to \{fixed: 3\}/;
const alarms = (cloud) =>
  cloud.events.filter(({ type }) => /failed|stuck|drift/.test(type)).map(({ data }) => data.message);
const running = (cloud) =>
  cloud
    .vms("web")
    .filter(({ status }) => status === "RUNNING")
    .map(({ template }) => template)
    .sort();

describe.each(SETTINGS)("needs ten VMs: $percentNeedsTenVms, rechecks: $patchRechecksPercentages", (setting) => {
  const refuses = setting.percentNeedsTenVms;
  const refusesKept = refuses && setting.patchRechecksPercentages;
  const start = (manifest) => sandboxWith(manifest, { switches: { ...defaultSwitches, ...setting } });

  describe("a quarter of a regional group that shrinks to six in a rollout", () => {
    const updatePolicy = { maxSurge: { fixed: 0 }, maxUnavailable: { percent: 25 } };
    const rollout = { steps: [{ canary: 3 }, { approve: true }] };
    const web = (size, template) =>
      group({ location: REGION, size, template, rollout, manager: { ...HEALING, updatePolicy } });

    test.each([
      ["rollout.abort", { v1: 6 }],
      ["rollout.promote", { v2: 6 }],
    ])("is one VM at a time after %s", async (type, templates) => {
      const cloud = await start(web(12, "v1"));
      await cloud.apply(web(12, "v2"));
      await cloud.settle();
      await cloud.apply(web(6, "v2"));
      await cloud.advance("20m");
      const healthy = trackHealthy(cloud, "web");

      await cloud.send({ type, group: "web" });
      await cloud.advance("1h");

      expect(cloud.templatesOf("web")).toEqual(templates);
      expect(healthy.min).toBe(5);
      expect(cloud.statusOf("web").activity).toBe("settled");
    });

    test("is one VM at a time in the undo that follows, where the manifest does not name it", async () => {
      const unnamed = (size, template) => group({ location: REGION, size, template, rollout, manager: HEALING });
      const cloud = await start(unnamed(12, "v1"));
      cloud.edit("web", {
        updatePolicy: { ...updatePolicy, replacementMethod: "RECREATE", maxUnavailable: { fixed: null, percent: 25 } },
      });
      await cloud.advance("1m");
      await cloud.apply(unnamed(12, "v2"));
      await cloud.settle();
      await cloud.apply(unnamed(6, "v2"));
      await cloud.advance("20m");
      await cloud.send({ type: "rollout.promote", group: "web" });
      await cloud.advance("1h");
      expect(cloud.templatesOf("web")).toEqual({ v2: 6 });
      const healthy = trackHealthy(cloud, "web");

      await cloud.send({ type: "rollout.undo", group: "web" });
      await cloud.advance("1h");

      expect(cloud.templatesOf("web")).toEqual({ v1: 6 });
      expect(healthy.min).toBe(5);
    });
  });

  describe("a tenth of three regional VMs", () => {
    const web = (size, template, updatePolicy = TENTH) =>
      group({ location: REGION, size, template, manager: { ...HEALING, updatePolicy } });

    test("is one VM at a time, or the group is not made", async () => {
      const cloud = await start([]);
      await cloud.apply(web(3, "v1"));
      await cloud.advance("10m");
      const healthy = trackHealthy(cloud, "web");
      await cloud.apply(web(3, "v2"));
      await cloud.advance("1h");

      if (refuses) {
        expect(cloud.vmLog("web")).toEqual([]);
        expect(cloud.conditionOf("web", "Synced").message).toMatch(FIX);
      } else {
        expect(healthy.min).toBe(2);
        expect(cloud.templatesOf("web")).toEqual({ v2: 3 });
      }
    });

    test("in a group that has shrunk is one VM at a time, or none until the manifest is put right", async () => {
      const cloud = await start(web(12, "v1"));
      await cloud.apply(web(3, "v1"));
      await cloud.settle();
      const healthy = trackHealthy(cloud, "web");
      await cloud.apply(web(3, "v2"));
      await cloud.advance("1h");

      expect(healthy.min).toBe(refusesKept ? 3 : 2);
      expect(cloud.templatesOf("web")).toEqual(refusesKept ? { v1: 3 } : { v2: 3 });
      expect(alarms(cloud)).toEqual(refusesKept ? [expect.stringMatching(FIX)] : []);

      await cloud.apply(web(3, "v2", { ...TENTH, maxSurge: { percent: 10 } }));
      await cloud.advance("1h");
      expect(cloud.templatesOf("web")).toEqual({ v2: 3 });
      expect(healthy.min).toBeGreaterThanOrEqual(2);
    });

    test("is not all of them in a rollout that restarts VMs", async () => {
      const updatePolicy = { minimalAction: "RESTART", maxUnavailable: { percent: 10 } };
      const restarted = (template) =>
        webGroup({ template, rollout: { steps: [{ canary: 1 }] }, manager: { updatePolicy } });
      const cloud = await start([]);
      const disks = [{ boot: true, initializeParams: { sourceImage: "projects/images/global/images/base" } }];
      for (const value of ["a", "b"]) {
        cloud.addTemplate(value, { properties: { disks, metadata: { items: [{ key: "release", value }] } } });
      }
      await cloud.apply(restarted("a"));
      await cloud.settle();
      const healthy = trackHealthy(cloud, "web");
      await cloud.apply(restarted("b"));
      await cloud.advance("1h");

      expect(healthy.min).toBeGreaterThanOrEqual(2);
      expect(cloud.templatesOf("web")).toEqual({ b: 3 });
      expect(cloud.rolloutOf("web").strategy).toBe(refuses ? "ordered" : "proportional");
    });
  });

  describe("an even split", () => {
    test.each(["OPPORTUNISTIC", "PROACTIVE"])("of twelve new named VMs is six and six (%s)", async (type) => {
      const manager = { versions: HALVES, updatePolicy: { type, replacementMethod: "RECREATE" } };
      const cloud = await start([]);
      await cloud.apply(dbGroup({ size: 12, template: undefined, manager }));
      await cloud.advance("1h");

      expect(cloud.templatesOf("db")).toEqual({ v1: 6, v2: 6 });
      expect(cloud.vmLog("db", "deleted")).toEqual([]);
      expect(alarms(cloud)).toEqual([]);
    });

    test.each(["OPPORTUNISTIC", "PROACTIVE"])("follows an autoscaler as far as Compute allows (%s)", async (type) => {
      const autoscaler = { autoscalingPolicy: { minNumReplicas: 2, maxNumReplicas: 50 } };
      const cloud = await start(group({ autoscaler, manager: { versions: HALVES, updatePolicy: { type } } }));
      cloud.setLoad("web", 20);
      await cloud.advance("2h");

      const isStuck = refuses && type === "OPPORTUNISTIC";
      expect(cloud.templatesOf("web")).toEqual(isStuck ? { v1: 19, v2: 1 } : { v1: 10, v2: 10 });
      if (!refuses) expect(cloud.vmLog("web", "deleted")).toEqual([]);
      expect(alarms(cloud)).toEqual([]);
    });

    test("that replaced an equal count follows an autoscaler", async () => {
      const autoscaler = { autoscalingPolicy: { minNumReplicas: 2, maxNumReplicas: 50 } };
      const web = (targetSize) =>
        group({ autoscaler, manager: { versions: [HALVES[0], { ...HALVES[1], targetSize }] } });
      const cloud = await start(web({ fixed: 1 }));
      await cloud.apply(web({ percent: 50 }));
      await cloud.settle();
      cloud.setLoad("web", 8);
      await cloud.advance("1h");

      expect(cloud.templatesOf("web")).toEqual(refuses ? { v1: 7, v2: 1 } : { v1: 4, v2: 4 });
      expect(alarms(cloud)).toEqual([]);
    });

    test("holds through a standby window", async () => {
      const schedules = [{ name: "night", start: "0 20 * * *", end: "0 6 * * *", size: 2, standby: "stop" }];
      const manager = { versions: HALVES, updatePolicy: { type: "PROACTIVE" } };
      const cloud = await start(group({ size: 8, schedules, manager }));

      await cloud.advanceTo("2027-01-04T23:00:00Z");
      expect(running(cloud)).toEqual(["v1", "v2"]);
      await cloud.advanceTo("2027-01-05T08:00:00Z");
      expect(cloud.templatesOf("web")).toEqual({ v1: 4, v2: 4 });
      expect(running(cloud)).toHaveLength(8);
      if (!refuses) expect(cloud.vmLog("web", "deleted")).toEqual([]);
      expect(alarms(cloud)).toEqual([]);
    });

    test("holds through an override in a paused group, which takes no other change", async () => {
      const web = (description) => group({ size: 8, manager: { versions: HALVES, description } });
      const cloud = await start(web("before"));
      await cloud.send({ type: "group.pause", group: "web" });
      await cloud.apply(web("after"));
      await cloud.send({ type: "schedule.override", group: "web", size: 3, for: "1h" });

      await cloud.advance("30m");
      expect(running(cloud)).toEqual(["v1", "v2", "v2"]);
      await cloud.advance("1h");
      expect(cloud.templatesOf("web")).toEqual({ v1: 4, v2: 4 });
      expect(cloud.managerOf("web").description).toBe("before");
    });
  });

  describe("a percentage that the manifest does not name", () => {
    const web = (size, template, description) => group({ size, template, manager: { description } });
    async function patchedWhileSmall() {
      const cloud = await start(web(12, "v1", "old"));
      cloud.edit("web", { updatePolicy: { maxSurge: { fixed: null, percent: 20 } } });
      await cloud.advance("1m");
      for (const manifest of [web(4, "v1", "old"), web(4, "v1", "new"), web(4, "v2", "new")]) {
        await cloud.apply(manifest);
        await cloud.advance("20m");
      }
      return cloud;
    }

    test("blocks no patch, and is given back", async () => {
      const cloud = await patchedWhileSmall();
      expect(cloud.managerOf("web").description).toBe("new");
      expect(cloud.managerOf("web").updatePolicy.maxSurge).toMatchObject(refusesKept ? { fixed: 1 } : { percent: 20 });

      await cloud.apply(web(10, "v2", "new"));
      await cloud.advance("20m");
      expect(cloud.templatesOf("web")).toEqual({ v1: 4, v2: 6 });
      expect(cloud.managerOf("web").updatePolicy.maxSurge).toMatchObject({ percent: 20 });
      expect(alarms(cloud)).toEqual([]);
    });

    test("stays its owner's to change", async () => {
      const cloud = await patchedWhileSmall();
      cloud.edit("web", { updatePolicy: { maxSurge: { fixed: 3, percent: null } } });
      await cloud.advance("30m");

      expect(cloud.managerOf("web").updatePolicy.maxSurge).toMatchObject({ fixed: 3 });
    });
  });

  describe("a shrink and a new template in one apply", () => {
    test.each([
      [ZONE, 9, 4, undefined],
      [ZONE, 12, 6, undefined],
      [REGION, 12, 6, undefined],
      [ZONE, 12, 6, { steps: [{ canary: 5 }] }],
    ])("in %s, from %i to %i with rollout %j, keep half of what stays", async (location, from, to, rollout) => {
      const web = (size, template) =>
        group({ location, size, template, rollout, manager: { ...HEALING, updatePolicy: HALF } });
      const cloud = await start(web(from, "v1"));
      const healthy = trackHealthy(cloud, "web");
      await cloud.apply(web(to, "v2"));
      await cloud.advance("1h");

      expect(healthy.min).toBeGreaterThanOrEqual(to / 2);
      expect(cloud.templatesOf("web")).toEqual({ v2: to });
      expect(alarms(cloud)).toEqual([]);
    });

    test("do not hold up a rollback", async () => {
      const rollout = { steps: [{ canary: 2 }, { approve: true }] };
      const web = (size, template) =>
        group({ location: ZONE, size, template, rollout, manager: { ...HEALING, updatePolicy: HALF } });
      const cloud = await start(web(12, "v1"));
      await cloud.apply(web(12, "v2"));
      await cloud.advance("15m");
      expect(cloud.templatesOf("web")).toEqual({ v1: 10, v2: 2 });
      cloud.addFault({ type: "api-error", status: 403, path: "resize", count: 1000 });

      await cloud.apply(web(6, "v2"));
      await cloud.send({ type: "rollout.abort", group: "web" });
      await cloud.advance("15m");

      expect(cloud.templatesOf("web")).toEqual({ v1: 12 });
    });

    test("do not hold up an undo", async () => {
      const web = (size, template) =>
        group({ location: ZONE, size, template, rollout: {}, manager: { ...HEALING, updatePolicy: HALF } });
      const cloud = await start(web(12, "v1"));
      await cloud.apply(web(12, "v2"));
      await cloud.settle();
      cloud.addFault({ type: "api-error", status: 403, path: "resize", count: 1000 });

      await cloud.apply(web(6, "v2"));
      await cloud.send({ type: "rollout.undo", group: "web" });
      await cloud.advance("15m");

      expect(cloud.templatesOf("web")).toEqual({ v1: 12 });
    });

    test("keep half of the named VMs that stay", async () => {
      const db = (size, template) => dbGroup({ size, template, manager: { targetSize: size, updatePolicy: HALF } });
      const cloud = await start(db(9, "v1"));
      const healthy = trackHealthy(cloud, "db");
      await cloud.apply(db(4, "v2"), { allowDestroy: true });
      await cloud.advance("2h");

      expect(healthy.min).toBeGreaterThanOrEqual(2);
      expect(cloud.templatesOf("db")).toEqual({ v2: 4 });
    });
  });
});
