import { expect, test } from "vitest";
import { group, webGroup } from "../../support/cloud.ts";
import { DRAIN, describeBothWays, namesIn, statuses, story } from "../../support/stateful.ts";

// Each story begins at noon.
const lunch = (settings) => ({ name: "lunch", start: "10 12 * * *", duration: "30m", ...settings });
const at = (cloud, time) => cloud.advanceTo(`2027-01-04T${time}:00Z`);
const autoscaler = { autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas: 6, stabilizationPeriodSec: 60 } };
const policyOf = (cloud) => cloud.autoscalerOf("web").autoscalingPolicy;
const sizeOf = (cloud) => cloud.vms("web").length;
const fixed = (...schedules) => group({ template: "v1", size: 3, schedules });

/** Gives the group an autoscaler that is not in its manifest. */
async function addForeignAutoscaler(cloud) {
  const body = { name: "theirs", target: cloud.managerPath("web"), ...autoscaler };
  expect(cloud.request("POST", `${cloud.locationPath("web")}/autoscalers`, body).status).toBe(200);
  await cloud.advance("2m");
}

describeBothWays("a window", (start) => {
  test.each([0, 1, 6])("sets size %i, and then targetSize returns", async (size) => {
    const cloud = await start(fixed(lunch({ size })));

    await at(cloud, "12:09");
    expect(cloud.writes).toEqual([]);
    await at(cloud, "12:12");
    expect(sizeOf(cloud)).toBe(size);
    await at(cloud, "12:45");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 3 });
    expect(cloud.writes.map(({ verb }) => verb)).toEqual(["resize", "resize"]);
  });

  test("with a lead has its VMs serving by the start", async () => {
    const cloud = await start(fixed(lunch({ size: 6, lead: "3m" })));

    await at(cloud, "12:10");

    expect(cloud.vms("web").filter(({ healthy }) => healthy)).toHaveLength(6);
  });

  test.each([{ disabled: true }, { except: ["2027-01-04"] }])("with %o does nothing", async (settings) => {
    const cloud = await start(fixed(lunch({ size: 0, ...settings })));

    await at(cloud, "12:45");

    expect(cloud.writes).toEqual([]);
  });

  test("loses to one that keeps more VMs running, and status names the owner and the next change", async () => {
    const launch = { name: "launch", start: "20 12 * * *", duration: "10m", size: 5 };
    const cloud = await start(fixed(lunch({ size: 1 }), launch));
    const seen = [];

    for (const time of ["12:05", "12:15", "12:25", "12:35", "12:45"]) {
      await at(cloud, time);
      const { owner, schedule, next } = cloud.statusOf("web").size;
      seen.push([sizeOf(cloud), schedule ?? owner, next.at.slice(8, 16), next.description]);
    }

    expect(seen).toEqual([
      [3, "targetSize", "04T12:10", "schedule lunch: size 1"],
      [1, "lunch", "04T12:20", "schedule launch: size 5"],
      [5, "launch", "04T12:30", "schedule lunch: size 1"],
      [1, "lunch", "04T12:40", "the manifest's own settings"],
      [3, "targetSize", "05T12:10", "schedule lunch: size 1"],
    ]);
  });

  test("holds against an outside resize, and hands back to a targetSize that changed meanwhile", async () => {
    const cloud = await start(fixed(lunch({ size: 1 })));
    await at(cloud, "12:15");

    cloud.edit("web", "resize?size=4");
    await cloud.apply(group({ template: "v1", size: 5, schedules: [lunch({ size: 1 })] }));
    await at(cloud, "12:30");
    expect(sizeOf(cloud)).toBe(1);
    await at(cloud, "12:45");
    expect(sizeOf(cloud)).toBe(5);
  });

  test("with a size turns the autoscaler off, and gives it back at least its minimum", async () => {
    const cloud = await start(webGroup({ autoscaler, schedules: [lunch({ size: 0 })] }));

    await at(cloud, "12:15");
    expect([sizeOf(cloud), policyOf(cloud).mode]).toEqual([0, "OFF"]);
    await at(cloud, "12:45");
    expect([sizeOf(cloud), policyOf(cloud).mode]).toEqual([3, "ON"]);
    expect(cloud.writes.map(({ verb }) => verb)).toEqual(["patch", "resize", "resize", "patch"]);
    expect(cloud.statusOf("web").size.owner).toBe("autoscaler");
  });

  test.each([
    [{ min: 5 }, [5, 6], 5],
    [{ min: 9 }, [9, 9], 9],
    [{ max: 2 }, [2, 2], 2],
    [{ min: 1, max: 3 }, [1, 3], 3],
  ])("with %o bounds the autoscaler to %j, and then its own bounds return", async (bounds, expected, size) => {
    const cloud = await start(webGroup({ autoscaler, schedules: [lunch(bounds)] }));
    const boundsNow = () => [policyOf(cloud).minNumReplicas, policyOf(cloud).maxNumReplicas];
    cloud.setLoad("web", 4);

    await at(cloud, "12:20");
    expect([boundsNow(), sizeOf(cloud)]).toEqual([expected, size]);
    await at(cloud, "12:50");
    expect([boundsNow(), sizeOf(cloud)]).toEqual([[3, 6], 4]);
  });

  test("that is taken out of the manifest gives the autoscaler back at once", async () => {
    const cloud = await start(webGroup({ autoscaler, schedules: [lunch({ size: 0 })] }));
    await at(cloud, "12:15");

    await cloud.apply(webGroup({ autoscaler }));
    await at(cloud, "12:20");

    expect([sizeOf(cloud), policyOf(cloud).mode]).toEqual([3, "ON"]);
  });

  test("gives back the size that it found when the autoscaler is removed meanwhile", async () => {
    const schedules = [lunch({ size: 0 })];
    const cloud = await start(group({ template: "v1", autoscaler, schedules }));
    await at(cloud, "12:20");

    await cloud.apply(group({ template: "v1", schedules }));
    await at(cloud, "12:45");

    expect(statuses(cloud, "web")).toEqual({ RUNNING: 3 });
  });

  test("that gives way to a new autoscaler wakes its VMs first", async () => {
    const cloud = await start(fixed(lunch({ standby: "stop" })));
    await at(cloud, "12:20");

    await cloud.apply(group({ template: "v1", autoscaler }));
    await at(cloud, "12:45");

    expect(statuses(cloud, "web")).toEqual({ RUNNING: 3 });
    expect(policyOf(cloud).mode).toBe("ON");
  });

  test.each([{ size: 0 }, { standby: "stop" }])("of %o leaves alone a group made without Update", async (settings) => {
    const cloud = await start();
    await at(cloud, "12:15");

    const management = { policies: ["Observe", "Create"] };
    await cloud.apply(group({ template: "v1", size: 3, schedules: [lunch(settings)], management }));
    await at(cloud, "12:45");

    expect(statuses(cloud, "web")).toEqual({ RUNNING: 3 });
  });

  test("that is open when the group is made holds from the start", async () => {
    const cloud = await start([], { startTime: "2027-01-04T12:15:00Z" });

    await cloud.apply(webGroup({ autoscaler, schedules: [lunch({ size: 0 })] }));
    await at(cloud, "12:30");
    expect(story(cloud, "web")).toEqual([]);
    await at(cloud, "12:45");
    expect([sizeOf(cloud), policyOf(cloud).mode]).toEqual([3, "ON"]);
  });

  test("restores a size that someone else owns, across windows that follow each other", async () => {
    const next = { name: "next", start: "40 12 * * *", duration: "10m", size: 1 };
    const cloud = await start(group({ template: "v1", schedules: [lunch({ size: 0 }), next] }));
    cloud.edit("web", "resize?size=7");

    await at(cloud, "12:45");
    expect(sizeOf(cloud)).toBe(1);
    await at(cloud, "12:55");
    expect(sizeOf(cloud)).toBe(7);
    cloud.edit("web", "resize?size=2");
    await at(cloud, "13:15");
    expect(sizeOf(cloud)).toBe(2);
  });

  test("that passes while the group is paused restores nothing", async () => {
    const cloud = await start(group({ template: "v1", schedules: [lunch({ size: 0 })] }));
    cloud.edit("web", "resize?size=2");
    await cloud.send({ type: "group.pause", group: "web" });
    await at(cloud, "12:15");
    cloud.edit("web", "resize?size=5");

    await at(cloud, "12:45");
    await cloud.send({ type: "group.resume", group: "web" });
    await at(cloud, "12:50");

    expect(cloud.writes).toEqual([]);
  });

  test.each([{ size: 0 }, { min: 9 }, { max: 1 }, { standby: "stop" }])(
    "with %o restores an autoscaler that someone else owns",
    async (settings) => {
      const cloud = await start(group({ template: "v1", schedules: [lunch(settings)] }));
      await addForeignAutoscaler(cloud);
      const theirs = policyOf(cloud);

      await at(cloud, "12:20");
      expect(statuses(cloud, "web").RUNNING ?? 0).toBe(settings.min ?? settings.max ?? 0);
      await at(cloud, "12:50");
      expect(policyOf(cloud)).toEqual(theirs);
      expect(statuses(cloud, "web")).toEqual({ RUNNING: 3 });
    },
  );

  test("follows the clock alone when ticks are lost, repeated or stale", async () => {
    const cloud = await start(fixed(lunch({ size: 1 })));
    await at(cloud, "12:09");
    cloud.addFault({ type: "lost-events" });
    await at(cloud, "12:14");
    expect(sizeOf(cloud)).toBe(3);

    cloud.clearFaults();
    cloud.addFault({ type: "repeated-events", sources: ["tick"], count: 1 });
    cloud.addFault({ type: "repeated-events", sources: ["tick", "sweep"], count: 4, after: "35m" });
    await at(cloud, "12:17");
    expect(sizeOf(cloud)).toBe(1);
    await at(cloud, "13:00");

    expect(cloud.writes.map(({ query }) => query.size)).toEqual(["1", "3"]);
  });

  test.each([202, 409])("deletes only VMs whose hook passed, when two busy ones answer %i", async (answer) => {
    const disruption = { before: { webhook: DRAIN } };
    const cloud = await start(group({ template: "v1", size: 5, disruption, schedules: [lunch({ size: 3 })] }));
    // The first two that are asked are the busy ones.
    const busy = new Set();
    cloud.onWebhook(DRAIN, ({ instances: [name] }) => {
      if (busy.size < 2) busy.add(name);
      return busy.has(name) ? answer : 200;
    });

    await at(cloud, "12:39");

    expect(namesIn(cloud, "web")).toEqual(expect.arrayContaining([...busy]));
    expect(sizeOf(cloud)).toBe(3);
  });
});

describeBothWays("an override", (start) => {
  const override = (cloud, settings) =>
    cloud.send({ type: "schedule.override", group: "web", for: "10m", ...settings });

  test("outranks a window until it expires, and survives an apply", async () => {
    const cloud = await start(fixed(lunch({ size: 1 })));
    await at(cloud, "12:15");

    await override(cloud, { size: 5 });
    await cloud.apply(fixed(lunch({ size: 1 })));
    await at(cloud, "12:20");
    expect(sizeOf(cloud)).toBe(5);
    expect(cloud.statusOf("web").size).toMatchObject({ owner: "override", next: { at: "2027-01-04T12:25:00Z" } });
    await at(cloud, "12:27");
    expect(sizeOf(cloud)).toBe(1);
  });

  test("that has ended lets no window into a paused group, though an autoscaler change is waiting", async () => {
    const schedules = [lunch({ size: 0 })];
    const cloud = await start(group({ template: "v1", autoscaler, schedules }));
    await cloud.send({ type: "group.pause", group: "web" });
    await override(cloud, { min: 4, for: "3m" });
    const autoscalingPolicy = { ...autoscaler.autoscalingPolicy, coolDownPeriodSec: 90 };

    await cloud.apply(group({ template: "v1", autoscaler: { autoscalingPolicy }, schedules }));
    await at(cloud, "12:30");

    expect(sizeOf(cloud)).toBeGreaterThanOrEqual(3);
    expect(policyOf(cloud)).toMatchObject({ mode: "ON", minNumReplicas: 3 });
  });

  test.each([{ size: 3 }, { min: 3 }])("of %o brings back the usual size in a paused group", async (settings) => {
    const cloud = await start(fixed(lunch({ size: 1 })));
    await cloud.send({ type: "group.pause", group: "web" });
    cloud.edit("web", "resize?size=1");
    await cloud.advance("2m");

    await override(cloud, settings);
    await cloud.advance("5m");

    expect(statuses(cloud, "web")).toEqual({ RUNNING: 3 });
  });

  test("with min raises the autoscaler's floor until it is cleared", async () => {
    const cloud = await start(webGroup({ autoscaler }));

    await override(cloud, { min: 8, for: "2h" });
    await cloud.advance("5m");
    expect(sizeOf(cloud)).toBe(8);
    await cloud.send({ type: "schedule.clear", group: "web" });
    await cloud.advance("5m");
    expect([sizeOf(cloud), policyOf(cloud).minNumReplicas, policyOf(cloud).maxNumReplicas]).toEqual([3, 3, 6]);
  });

  test.each([
    ["targetSize", fixed(lunch({ size: 8 }))],
    ["an autoscaler", webGroup({ autoscaler, schedules: [lunch({ size: 8 })] })],
    ["an autoscaler with a floor", webGroup({ autoscaler, schedules: [lunch({ min: 8 })] })],
  ])("with min 4, in a window of 8 over %s, keeps the 8", async (_, manifest) => {
    const cloud = await start(manifest);
    await at(cloud, "12:15");

    await override(cloud, { min: 4 });
    await at(cloud, "12:24");

    expect(sizeOf(cloud)).toBe(8);
  });

  test("with wake gives the manifest's settings back for a while", async () => {
    const cloud = await start(webGroup({ autoscaler, schedules: [lunch({ size: 0 })] }));
    await at(cloud, "12:15");

    await override(cloud, { wake: true });
    await at(cloud, "12:20");
    expect([sizeOf(cloud), policyOf(cloud).mode]).toEqual([3, "ON"]);
    await at(cloud, "12:30");
    expect(sizeOf(cloud)).toBe(0);
  });

  test.each([
    ["targetSize", fixed()],
    ["an autoscaler", webGroup({ autoscaler })],
  ])("begins and ends in a paused group with %s", async (_, manifest) => {
    const cloud = await start(manifest);
    await cloud.send({ type: "group.pause", group: "web" });

    await override(cloud, { size: 5 });
    await cloud.advance("5m");
    expect(sizeOf(cloud)).toBe(5);
    await cloud.advance("15m");
    expect(sizeOf(cloud)).toBe(3);

    cloud.forget();
    await cloud.apply(group({ template: "v1", location: manifest.metadata.location, size: 1 }));
    await cloud.advance("5m");
    expect(cloud.writes).toEqual([]);
  });

  test("that arrives after a newer clear does nothing", async () => {
    const cloud = await start(fixed());
    cloud.addFault({ type: "late-events", sources: ["command"], count: 1, by: "2m" });
    const late = { type: "schedule.override", group: cloud.keyOf("web"), size: 9, for: "1h" };
    cloud.world.publishJson("drover-schedules", late);
    await cloud.advance("1s");

    await cloud.send({ type: "schedule.clear", group: "web" });
    await cloud.advance("10m");

    expect(cloud.writes).toEqual([]);
  });
});
