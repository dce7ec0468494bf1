import { expect, test } from "vitest";
import { dbGroup, group, REGION, webGroup, ZONE } from "../../support/cloud.ts";
import {
  CAUGHT_UP,
  DESTROY,
  DRAIN,
  describeBothWays,
  namesIn,
  statuses,
  story,
  withInstances,
} from "../../support/stateful.ts";

// Each story begins at noon.
const nap = (settings = { standby: "stop" }) => [{ name: "nap", start: "10 12 * * *", duration: "30m", ...settings }];
const schedules = nap();
const at = (cloud, time) => cloud.advanceTo(`2027-01-04T${time}:00Z`);
const each = (kind, ...indexes) => indexes.map((index) => `${kind} db-${index}`);
const statefulPolicy = { preservedState: { disks: { data: {} }, internalIPs: { nic0: {} } } };
const override = (cloud, settings) => cloud.send({ type: "schedule.override", group: "db", for: "10m", ...settings });

describeBothWays("standby", (start) => {
  test.each([ZONE, REGION])("stops a VM in %s from 19:00 to 08:00, and keeps all that it has", async (location) => {
    const nights = [{ name: "nights", start: "0 19 * * *", end: "0 8 * * *", standby: "stop" }];
    const manifest = dbGroup({ location, instances: { db: {} }, manager: { statefulPolicy }, schedules: nights });
    const cloud = await start(manifest, { startTime: "2027-01-04T18:50:00Z" });
    const { id, disks, addresses } = cloud.vm("db", "db");

    await cloud.advanceTo("2027-01-05T07:59:00Z");
    expect(cloud.managerOf("db")).toMatchObject({ targetSize: 0, targetStoppedSize: 1 });
    expect(cloud.statusOf("db").activity).toBe("settled");
    await cloud.advanceTo("2027-01-05T08:05:00Z");

    expect(story(cloud, "db")).toEqual(["stopped db", "started db"]);
    expect(cloud.writes.map(({ verb }) => verb)).toEqual(["stopInstances", "startInstances"]);
    expect(cloud.vm("db", "db")).toMatchObject({ id, disks, addresses, healthy: true });
  });

  test.each([
    [{ standby: "suspend" }, [...each("suspended", 1, 2, 0), ...each("resumed", 0, 2, 1)]],
    [{ size: 0 }, [...each("stopped", 1, 2, 0), ...each("started", 0, 2, 1)]],
    [{ size: 1 }, [...each("stopped", 1, 2), ...each("started", 2, 1)]],
    [{ size: 5 }, []],
  ])("with %o takes a stateful group down in order and back in reverse", async (settings, events) => {
    const cloud = await start(dbGroup({ schedules: nap(settings), disruption: { order: ["db-1", "db-2"] } }));
    const changing = cloud.track("db", (vms) => vms.filter(({ status }) => /STOPPING|SUSPENDING/.test(status)).length);

    await at(cloud, "12:45");

    expect(story(cloud, "db")).toEqual(events);
    expect(changing.max).toBeLessThanOrEqual(1);
  });

  test.each([
    ["targetSize", { size: 3 }],
    ["an autoscaler", { autoscaler: { autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas: 6 } } }],
  ])("keeps the VMs of a stateless group with %s", async (_, options) => {
    const cloud = await start(group({ template: "v1", schedules: nap({ standby: "suspend", size: 1 }), ...options }));
    const names = namesIn(cloud, "web");

    await at(cloud, "12:15");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 1, SUSPENDED: 2 });
    await at(cloud, "12:45");
    expect(statuses(cloud, "web")).toEqual({ RUNNING: 3 });
    expect(namesIn(cloud, "web")).toEqual(names);
  });

  test.each(["MANUAL", "SCALE_OUT_POOL"])("leaves the manifest's own %s pool as it is", async (mode) => {
    const manager = { standbyPolicy: { mode }, targetStoppedSize: 2 };
    const cloud = await start(group({ template: "v1", size: 3, manager, schedules }));
    const before = cloud.vms("web").map(({ name, status }) => [name, status]);

    await at(cloud, "12:15");
    expect(statuses(cloud, "web")).toEqual({ TERMINATED: 5 });
    await at(cloud, "12:45");
    expect(cloud.vms("web").map(({ name, status }) => [name, status])).toEqual(before);
    expect(cloud.managerOf("web")).toMatchObject({ targetSize: 3, targetStoppedSize: 2 });
  });

  test("drains each VM before it stops, and asks after it when it is back", async () => {
    const disruption = { before: { webhook: DRAIN }, after: { webhook: CAUGHT_UP } };
    const cloud = await start(dbGroup({ size: 2, schedules, disruption }));
    cloud.onWebhook(DRAIN, 200);
    cloud.onWebhook(CAUGHT_UP, 200);

    await at(cloud, "12:45");

    const asked = cloud.webhookCalls.map(({ phase, instances }) => `${phase} ${instances}`);
    expect(asked).toEqual([...each("before", 1, 0), ...each("after", 0, 1)]);
  });

  test.each([
    ["named VMs", dbGroup({ schedules })],
    ["named VMs and a targetSize", dbGroup({ schedules, manager: { targetSize: 3 } })],
    ["a stateful policy", dbGroup({ size: 0, schedules, manager: { targetSize: 3, statefulPolicy } })],
  ])("makes and deletes nothing in a group with %s, though reads are stale and calls fail", async (_, manifest) => {
    const cloud = await start(manifest);
    cloud.addFault({ type: "stale-read", count: 100 });
    cloud.addFault({ type: "api-error", path: "stopInstances", when: "after" });
    cloud.addFault({ type: "operation-error", path: "startInstances" });

    await at(cloud, "12:30");
    expect(statuses(cloud, "db")).toEqual({ TERMINATED: 3 });
    await at(cloud, "12:50");
    expect(statuses(cloud, "db")).toEqual({ RUNNING: 3 });
    expect(cloud.vmLog("db")).toHaveLength(6);
  });

  test("wakes a group that someone has given more stateful VMs than it may delete", async () => {
    const cloud = await start(dbGroup({ size: 0, schedules, manager: { targetSize: 2, statefulPolicy } }));
    await at(cloud, "12:15");

    cloud.edit("db", "resize?size=1");
    await at(cloud, "12:50");

    expect(statuses(cloud, "db")).toEqual({ RUNNING: 3 });
    expect(cloud.vmLog("db", "deleted")).toEqual([]);
  });

  test("deletes only the VM that is removed while the group sleeps", async () => {
    const manifest = (targetSize) =>
      dbGroup({
        each: { onRemove: "deleteInstance" },
        size: targetSize - 1,
        schedules,
        manager: { targetSize, statefulPolicy },
      });
    const cloud = await start(manifest(3));
    await at(cloud, "12:15");

    await cloud.apply(manifest(2), DESTROY);
    await at(cloud, "12:50");

    expect(cloud.vmLog("db", "deleted", "created").map(({ vm }) => vm)).toEqual(["db-1"]);
    expect(statuses(cloud, "db")).toEqual({ RUNNING: 2 });
  });

  test("takes in a VM that is added while the group sleeps, and applies a config on waking", async () => {
    const cloud = await start(dbGroup({ schedules }));
    await at(cloud, "12:15");

    await cloud.apply(withInstances(dbGroup({ schedules, metadata: { role: "new" } }), { "db-3": {} }));
    await at(cloud, "12:30");
    expect(statuses(cloud, "db")).toEqual({ TERMINATED: 4 });
    expect(cloud.statusOf("db").activity).toBe("held");
    await at(cloud, "12:50");

    expect(statuses(cloud, "db")).toEqual({ RUNNING: 4 });
    expect(cloud.vms("db").filter(({ metadata }) => metadata.role === "new")).toHaveLength(3);
  });

  test("holds a restart of the VMs left running until the others are back", async () => {
    const manifest = (role) =>
      dbGroup({ schedules: nap({ size: 2 }), each: { minimalAction: "RESTART" }, metadata: { role } });
    const cloud = await start(manifest("old"));
    await at(cloud, "12:12");

    await cloud.apply(manifest("new"));
    await at(cloud, "12:39");
    expect(story(cloud, "db")).toEqual(["stopped db-2"]);
    expect(cloud.statusOf("db").activity).toBe("held");
    await at(cloud, "12:55");

    expect(cloud.vms("db").map(({ metadata }) => metadata.role)).toEqual(["new", "new", "new"]);
  });

  test("starts a VM when its zone has room again", async () => {
    const cloud = await start(dbGroup({ schedules, manager: { targetSize: 3 } }));
    await at(cloud, "12:39");
    cloud.addFault({ type: "stock-out" });

    await at(cloud, "12:50");
    expect(cloud.conditionOf("db", "Ready").reason).toBe("NoCapacity");
    cloud.clearFaults();
    await at(cloud, "12:55");

    expect(statuses(cloud, "db")).toEqual({ RUNNING: 3 });
    expect(cloud.vmLog("db", "created", "deleted")).toEqual([]);
  });

  test.each([
    [{ wake: true }, { RUNNING: 3 }],
    [{ size: 2 }, { RUNNING: 2, TERMINATED: 1 }],
    [{ min: 1 }, { RUNNING: 1, TERMINATED: 2 }],
    [{ size: 9 }, { RUNNING: 3 }],
  ])("yields to an override of %o, with or without state", async (settings, expected) => {
    const stateless = settings.size === 9 ? [] : [group({ name: "db", template: "v1", size: 3, schedules })];
    for (const manifest of [dbGroup({ schedules }), ...stateless]) {
      const cloud = await start(manifest);
      await at(cloud, "12:15");

      await override(cloud, settings);
      await at(cloud, "12:20");
      expect(statuses(cloud, "db")).toEqual(expected);
      await at(cloud, "12:30");
      expect(statuses(cloud, "db")).toEqual({ TERMINATED: 3 });
      expect(cloud.vmLog("db", "created", "deleted")).toEqual([]);
    }
  });

  test("is refused for a live group that cannot stop its VMs", async () => {
    const cloud = await start(webGroup());

    const receipt = await cloud.apply(group({ location: REGION, schedules }));

    expect(receipt).toMatchObject({ accepted: false, reason: "StandbyRefused" });
  });
});

describeBothWays("a release", (start) => {
  const rollout = { steps: [{ canary: 1 }, { bake: "15m" }] };
  const groups = [
    ["stopped VMs with state", (template) => dbGroup({ template, rollout, schedules })],
    ["stopped VMs", (template) => webGroup({ name: "db", location: ZONE, template, rollout, schedules })],
    ["no VMs", (template) => webGroup({ name: "db", template, rollout, schedules: nap({ size: 0 }) })],
  ];

  test.each(groups)("to a group with %s is held, and runs from its first step on waking", async (_, manifest) => {
    const cloud = await start(manifest("v1"));
    await at(cloud, "12:15");

    await cloud.apply(manifest("v2"));
    await at(cloud, "12:39");
    expect(cloud.rolloutOf("db").phase).toBe("Asleep");
    await at(cloud, "12:48");
    expect(cloud.templatesOf("db")).toEqual({ v1: 2, v2: 1 });
    await at(cloud, "13:10");
    expect(cloud.templatesOf("db")).toEqual({ v2: 3 });
    expect(cloud.rolloutOf("db").phase).toBe("Succeeded");
  });

  test.each(groups)("that is baking when the group comes to have %s goes on afterwards", async (_, manifest) => {
    const cloud = await start(manifest("v1"));

    await cloud.apply(manifest("v2"));
    await at(cloud, "12:39");
    expect(statuses(cloud, "db").RUNNING).toBeUndefined();
    expect(cloud.rolloutOf("db").phase).toBe("Asleep");
    await at(cloud, "13:10");
    expect(cloud.templatesOf("db")).toEqual({ v2: 3 });
  });
});
