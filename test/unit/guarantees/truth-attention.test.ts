import { describe, expect, test } from "vitest";
import { describeGroup } from "../../../shared/decide/views/describe.ts";
import { upgrade } from "../../../shared/model/upgrade.ts";
import { dbGroup, sandboxWith, webGroup } from "../../support/cloud.ts";
import { storedGroups } from "../../support/format-1.ts";

const WEB = "shop-prod/us-central1/web";
const nights = { name: "nights", start: "0 19 * * *", duration: "12h", size: 0 };
const scaled = (policy = {}, options = {}) =>
  webGroup({ autoscaler: { autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas: 12, ...policy } }, ...options });

const attention = (cloud, name = "web") => cloud.statusOf(name).attention;
const notices = (cloud) => cloud.events.filter(({ type }) => type === "drover.group.needsAttention");
const start = (cloud, template) => cloud.send({ type: "rollout.start", group: "web", template });

test.each([
  ["a good release", "v3"],
  ["a release of the template that runs", "v1"],
])("a rolled-back release stays through other commands, until %s", async (_next, template) => {
  const cloud = await sandboxWith(webGroup());
  cloud.addTemplate("v2", { health: "failing" });
  await start(cloud, "v2");
  await cloud.advance("2d");
  await cloud.apply(webGroup({ size: 4 }));
  await cloud.settle();
  expect(cloud.templatesOf("web")).toEqual({ v1: 4 });
  expect(attention(cloud)).toMatchObject({
    level: "warning",
    reason: "RolledBack",
    message: expect.stringContaining("v2 failed"),
  });

  await start(cloud, template);
  await cloud.settle();

  expect(cloud.templatesOf("web")).toEqual({ [template]: 4 });
  expect(attention(cloud)).toBeUndefined();
});

test("a freeze and a paused group need nobody", async () => {
  const freeze = [{ start: "0 11 * * *", duration: "6h" }];
  const cloud = await sandboxWith(webGroup({ rollout: { steps: [{ canary: 1 }], freeze } }));

  await start(cloud, "v2");
  await cloud.advance("1h");
  expect([cloud.rolloutOf("web").phase, attention(cloud)]).toEqual(["Frozen", undefined]);

  await cloud.send({ type: "group.pause", group: "web" });
  await cloud.advance("1h");
  expect(attention(cloud)).toBeUndefined();
});

test("a call that the gate holds for a freeze needs nobody", async () => {
  const rollout = { steps: [{ canary: 1 }], freeze: [{ start: "0 13 * * *", duration: "6h" }] };
  const proactive = (manager) => webGroup({ rollout, manager: { updatePolicy: { type: "PROACTIVE" }, ...manager } });
  const cloud = await sandboxWith(proactive({}));
  await cloud.advance("1h");

  await cloud.apply(proactive({ allInstancesConfig: { properties: { labels: { tier: "front" } } } }));
  await cloud.advance("1h");

  expect(cloud.statusOf("web")).toMatchObject({ activity: "held", attention: undefined });
  expect(notices(cloud)).toEqual([]);
});

test("a change that waits for sleeping VMs needs nobody", async () => {
  const schedules = [{ name: "nights", start: "0 19 * * *", duration: "12h", standby: "stop", size: 1 }];
  const cloud = await sandboxWith(dbGroup({ schedules }));
  await cloud.advanceTo("2027-01-04T20:00:00Z");

  await cloud.send({ type: "rollout.restart", group: "db" });
  await cloud.advance("2h");

  expect(cloud.statusOf("db")).toMatchObject({ activity: "held", attention: undefined });
});

test("a refused call raises it with one event, however often it is tried, and success clears it", async () => {
  const cloud = await sandboxWith(webGroup());
  cloud.addFault({ type: "api-error", path: "resize", status: 403, count: 1000 });

  await cloud.apply(webGroup({ size: 5 }));
  for (let look = 0; look < 180; look++) {
    await cloud.advance("1m");
    expect(attention(cloud)).toMatchObject({ level: "critical", reason: "CallFailed" });
  }
  expect(cloud.events.map(({ type }) => type)).toEqual(["drover.group.failed", "drover.incident.opened"]);

  cloud.clearFaults();
  await cloud.advance("20m");
  expect([cloud.vms("web").length, attention(cloud)]).toEqual([5, undefined]);
});

test.each([
  [
    "a named VM",
    "VmsMissing",
    (cloud) => cloud.edit("db", "deleteInstances", { instances: ["zones/us-central1-a/instances/db-0"] }),
  ],
  ["the group", "NotFound", (cloud) => cloud.request("DELETE", cloud.managerPath("db"))],
])("%s that is deleted where drift is only reported raises it", async (_what, reason, remove) => {
  const cloud = await sandboxWith(dbGroup({ management: { drift: "report" } }));

  remove(cloud);
  await cloud.advance("3h");

  expect(attention(cloud, "db")).toMatchObject({ level: "critical", reason });
  expect(notices(cloud)).toHaveLength(1);
});

describe("an autoscaler that is off and below its minimum", () => {
  test("raises it in a group that was orphaned asleep and adopted again, until the manifest turns it on", async () => {
    const cloud = await sandboxWith(scaled({}, { schedules: [nights] }));
    await cloud.advanceTo("2027-01-04T20:00:00Z");
    await cloud.send({ type: "group.delete", group: "web", orphan: true });
    await cloud.advanceTo("2027-01-05T09:00:00Z");

    await cloud.apply(scaled({}, { schedules: [nights] }));
    await cloud.advance("3h");
    expect(cloud.vms("web")).toEqual([]);
    expect(attention(cloud)).toMatchObject({ level: "critical", reason: "AutoscalerOff" });
    expect(notices(cloud)).toHaveLength(1);

    await cloud.apply(scaled({ mode: "ON" }, { schedules: [nights] }));
    await cloud.advance("30m");
    expect([cloud.vms("web").length, attention(cloud)]).toEqual([3, undefined]);
  });

  test("raises it when a pause outlasts the window", async () => {
    const cloud = await sandboxWith(scaled({}, { schedules: [nights] }));
    await cloud.advanceTo("2027-01-04T20:00:00Z");
    await cloud.send({ type: "group.pause", group: "web" });
    expect(attention(cloud)).toBeUndefined();

    await cloud.advanceTo("2027-01-05T09:00:00Z");

    expect(attention(cloud).next[0]).toBe(`drover resume ${WEB}`);
  });

  test("does not while a window or an override holds it off, nor as they end", async () => {
    const cloud = await sandboxWith(scaled({}, { schedules: [nights] }));
    const fewest = cloud.track("web", (vms) => vms.length);

    await cloud.send({ type: "schedule.override", group: "web", size: 1, for: "2h" });
    await cloud.advance("1d");

    expect([fewest.min, cloud.vms("web").length]).toEqual([0, 3]);
    expect(notices(cloud)).toEqual([]);
  });

  test("does not where the manifest says OFF", async () => {
    const cloud = await sandboxWith(scaled({ mode: "OFF" }));

    cloud.edit("web", "resize?size=1");
    await cloud.advance("1h");

    expect([cloud.vms("web").length, attention(cloud)]).toEqual([1, undefined]);
  });
});

describe("a record that an earlier release saved", () => {
  const stored = (key) => structuredClone(storedGroups().find(({ record }) => record.group === key).record);
  const statusOf = (json) => describeGroup(upgrade(json)).status;

  test("shows its gate, and claims no time for its VMs", () => {
    expect(statusOf(stored(WEB))).toMatchObject({
      observedAt: undefined,
      attention: {
        reason: "AwaitingApproval",
        next: expect.arrayContaining([`drover rollout promote ${WEB} --rollout 2`]),
      },
    });
  });

  test("shows a release that it paused as bad", () => {
    const json = stored(WEB);
    const hold = { reason: "CheckFailed", message: "check errors failed" };
    Object.assign(json.rollout, { phase: "Paused", hold, ...hold });

    const { attention, rollout } = statusOf(json);

    expect([rollout.releaseFailed, attention.next[0]]).toEqual([true, `drover rollout abort ${WEB} --rollout 2`]);
  });

  test("shows VMs that it saw failing, and nothing for a healthy group", () => {
    const json = stored("shop-prod/us-central1-a/db");
    expect(statusOf(json).attention).toBeUndefined();

    Object.assign(json.status.instances[0], { ready: false, health: "UNHEALTHY" });
    Object.assign(json.status.conditions[0], { status: "False", reason: "VmsNotReady" });

    expect(statusOf(json).attention).toMatchObject({ level: "warning", reason: "VmsNotReady" });
  });
});
