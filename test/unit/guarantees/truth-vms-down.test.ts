import { describe, expect, test } from "vitest";
import { TOPICS } from "../../../shared/model/commands.ts";
import { summarize } from "../../../shared/model/summary.ts";
import { dbGroup, group, PROJECT, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";

const NO_REPAIRS = { instanceLifecyclePolicy: { defaultActionOnFailure: "DO_NOTHING" } };
const NO_AUTOHEALING = { instanceLifecyclePolicy: { onFailedHealthCheck: "DO_NOTHING" } };
const autoscaler = { autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas: 12 } };

/** As a chat hears of it: incidents go only to a pager. */
const told = (cloud) =>
  cloud.events.flatMap(({ type }) => (type.includes("incident") ? [] : type.replace("drover.", "")));
const healthy = (cloud, name = "web") => cloud.vms(name).filter((vm) => vm.healthy).length;
const vmPath = ({ name }) => `projects/${PROJECT}/zones/${ZONE}/instances/${name}`;

function setHealth(cloud, name, vms, isHealthy) {
  for (const vm of vms) cloud.addFault({ type: "vm-health", group: name, vm: vm.name, healthy: isHealthy });
}

function dieInStockOut(cloud, name) {
  cloud.addFault({ type: "stock-out" });
  for (const vm of cloud.vms(name)) cloud.addFault({ type: "crash-vm", group: name, vm: vm.name });
}

const turnUnhealthy = (cloud, name) => setHealth(cloud, name, cloud.vms(name), false);

describe.each([
  ["die in a stock-out", dieInStockOut, "NoCapacity"],
  ["turn unhealthy", turnUnhealthy, "VmsDown"],
])("when all VMs %s", (_how, strike, reason) => {
  test.each([
    ["a regional group", webGroup()],
    ["an autoscaled group", webGroup({ autoscaler })],
    ["a stateful group", dbGroup()],
    ["a paused group", webGroup(), (cloud) => cloud.send({ type: "group.pause", group: "web" })],
    [
      "a group that is only observed",
      webGroup(),
      (cloud) => cloud.apply(webGroup({ management: { policies: ["Observe"] } })),
    ],
  ])("%s is failed, with attention and one event, until they are back", async (_kind, manifest, prepare) => {
    const { name } = manifest.metadata;
    const cloud = await sandboxWith(manifest);
    await prepare?.(cloud);
    await cloud.advance("1h");
    const before = cloud.statusOf(name).activity;
    cloud.forget();

    strike(cloud, name);
    await cloud.advance("30m");
    for (let look = 0; look < 30; look++) {
      await cloud.advance("5m");
      expect(cloud.statusOf(name)).toMatchObject({ activity: "failed", attention: { level: "critical", reason } });
    }

    expect(healthy(cloud, name)).toBe(0);
    expect(told(cloud)).toEqual(["group.failed"]);
    expect(summarize(cloud.recordOf(name))).toMatchObject({ attention: "critical", activity: "failed", readyVms: 0 });

    cloud.clearFaults();
    await cloud.advance("15m");
    expect(healthy(cloud, name)).toBe(3);
    expect(cloud.statusOf(name)).toMatchObject({ activity: before, attention: undefined });
    expect(cloud.writes).toEqual([]);
  });
});

test("a group with no health check that loses its VMs in a stock-out is failed", async () => {
  const cloud = await sandboxWith(group({ template: "v1", size: 2 }));
  cloud.addFault({ type: "stock-out" });

  for (const vm of cloud.vms("web")) cloud.request("DELETE", vmPath(vm));
  await cloud.advance("3h");

  expect(healthy(cloud)).toBe(0);
  expect(cloud.statusOf("web").attention).toMatchObject({ level: "critical", reason: "NoCapacity" });
  expect(told(cloud)).toEqual(["group.failed"]);
});

test("one sick VM of many is a warning that names it, and the rest following is news again", async () => {
  const cloud = await sandboxWith(webGroup({ size: 12 }));
  const [sick, ...others] = cloud.vms("web");

  setHealth(cloud, "web", [sick], false);
  await cloud.advance("3h");
  expect(cloud.statusOf("web")).toMatchObject({
    activity: "failed",
    attention: { level: "warning", message: expect.stringContaining(sick.name) },
  });
  expect(told(cloud)).toEqual(["group.failed"]);

  setHealth(cloud, "web", others, false);
  await cloud.advance("3h");
  expect(cloud.statusOf("web").attention.level).toBe("critical");
  expect(told(cloud)).toEqual(["group.failed", "group.failed"]);
});

test("a VM in a repair loop that is healthy for a while each time round is announced once, and stays failed", async () => {
  const cloud = await sandboxWith(webGroup());
  const [vm] = cloud.vms("web");
  const activities = [];

  for (let round = 0; round < 18; round++) {
    setHealth(cloud, "web", [vm], false);
    await cloud.advance("7m");
    setHealth(cloud, "web", [vm], true);
    await cloud.advance("4m");
    expect(healthy(cloud)).toBe(3);
    activities.push(cloud.statusOf("web").activity);
  }

  expect(new Set(activities.slice(8))).toEqual(new Set(["failed"]));
  expect(told(cloud).filter((type) => type === "group.failed")).toHaveLength(1);
  await cloud.advance("15m");
  expect(cloud.statusOf("web")).toMatchObject({ activity: "settled", attention: undefined });
});

test("a crash that autohealing mends, a scale-out and a night's sleep need nobody", async () => {
  const nights = { name: "nights", start: "0 19 * * *", duration: "12h" };
  const cloud = await sandboxWith([
    webGroup({ autoscaler, schedules: [{ ...nights, size: 0 }] }),
    dbGroup({ schedules: [{ ...nights, standby: "stop" }] }),
  ]);
  await cloud.advance("9m");

  cloud.addFault({ type: "crash-vm", group: "db", vm: "db-0" });
  cloud.setLoad("web", 9);
  for (let look = 0; look < 24 * 12; look++) {
    await cloud.advance("5m");
    expect([cloud.statusOf("web").attention, cloud.statusOf("db").attention]).toEqual([undefined, undefined]);
  }

  expect(cloud.vmLog("db", "stopped")).toHaveLength(3);
  expect(cloud.events.filter(({ data }) => data.severity !== "info")).toEqual([]);
});

test("a group that is made in a stock-out is announced once, as stuck", async () => {
  const cloud = await sandboxWith();
  cloud.addFault({ type: "stock-out" });

  await cloud.apply(webGroup());
  await cloud.advance("3h");

  expect(cloud.statusOf("web").attention).toMatchObject({ level: "critical", reason: "NoCapacity" });
  expect(told(cloud)).toEqual(["group.stuck"]);
});

test("old VMs that die during a long bake raise attention, and the rollout is not failed for it", async () => {
  const cloud = await sandboxWith(webGroup({ rollout: { steps: [{ canary: 1 }, { bake: "5h" }] } }));
  await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
  await cloud.advance("15m");

  setHealth(
    cloud,
    "web",
    cloud.vms("web").filter((vm) => vm.template === "v1"),
    false,
  );
  await cloud.advance("10m");

  expect(cloud.statusOf("web")).toMatchObject({ activity: "working", attention: { reason: "VmsDown" } });
  expect(told(cloud).filter((type) => type.endsWith("failed"))).toEqual(["group.failed"]);
});

test("a window that opens on a group with a sick VM is not taken for stuck", async () => {
  const cloud = await sandboxWith(
    webGroup({ schedules: [{ name: "n", start: "0 19 * * *", duration: "2h", size: 0 }] }),
  );
  setHealth(cloud, "web", cloud.vms("web").slice(0, 1), false);

  await cloud.advanceTo("2027-01-04T19:30:00Z");

  expect(cloud.vms("web")).toEqual([]);
  expect(told(cloud)).not.toContain("group.stuck");
  expect(cloud.statusOf("web").attention).toBeUndefined();
});

test("health that stays UNKNOWN is a warning, and no failure", async () => {
  const cloud = await sandboxWith(dbGroup());

  cloud.addFault({ type: "health-signal-loss", group: "db", seconds: 4 * 3600 });
  await cloud.advance("3h");

  expect(healthy(cloud, "db")).toBe(3);
  expect(cloud.statusOf("db")).toMatchObject({ activity: "settled", attention: { reason: "HealthUnknown" } });
  expect(told(cloud)).toEqual(["group.needsAttention"]);
});

describe.each([
  ["repairs are off", NO_REPAIRS],
  ["autohealing is off", NO_AUTOHEALING],
])("when %s, a VM that turns unhealthy is seen", (_policy, manager) => {
  test("within a minute of its health entry", async () => {
    const cloud = await sandboxWith(webGroup({ location: ZONE, manager }));
    await cloud.advance("3h");
    setHealth(cloud, "web", cloud.vms("web").slice(0, 1), false);

    cloud.world.publishJson(TOPICS.audit, {
      jsonPayload: { instanceHealthStateChange: { detailedHealthState: "UNHEALTHY" } },
      resource: { labels: { project_id: PROJECT, location: ZONE, instance_group_manager_name: "web" } },
    });
    await cloud.advance("1m");

    expect(cloud.conditionOf("web", "Ready").status).toBe("False");
    expect(cloud.statusOf("web")).toMatchObject({ activity: "failed", attention: { reason: "VmsDown" } });
  });

  test.each([0, 11, 22, 33, 44, 55])("within an hour without one, from minute %i", async (minute) => {
    const cloud = await sandboxWith(webGroup({ manager }));
    await cloud.advance(`2h${minute}m`);

    setHealth(cloud, "web", cloud.vms("web").slice(0, 1), false);
    await cloud.advance("1h");

    expect(cloud.statusOf("web")).toMatchObject({ activity: "failed", attention: { reason: "VmsDown" } });
    expect(told(cloud)).toEqual(["group.failed"]);
  });
});

test("when repairs are off, a VM that someone stops is seen within an hour", async () => {
  const cloud = await sandboxWith(group({ template: "v1", size: 2, manager: NO_REPAIRS }));

  cloud.request("POST", `${vmPath(cloud.vms("web")[0])}/stop`);
  await cloud.advance("1h");

  expect(healthy(cloud)).toBe(1);
  expect(cloud.statusOf("web").attention).toMatchObject({ reason: "VmsDown" });
});

test("only a group that Compute does not repair is read hourly, and an unchanged one is never written", async () => {
  const cloud = await sandboxWith([webGroup(), webGroup({ name: "batch", manager: NO_REPAIRS })]);
  await cloud.advance("1h");
  const before = [cloud.recordOf("web"), cloud.recordOf("batch")];
  cloud.forget();

  await cloud.advance("12h");

  const reads = (name) => cloud.calls.filter(({ path }) => path.endsWith(`/${name}/listManagedInstances`)).length;
  expect([reads("web"), reads("batch")]).toEqual([0, 12]);
  expect([cloud.recordOf("web"), cloud.recordOf("batch")]).toEqual(before);
});

test("observedAt is the time of a read, and stays behind while Compute cannot be read", async () => {
  const cloud = await sandboxWith(webGroup());
  const observedAt = () => Date.parse(cloud.statusOf("web").observedAt);
  await cloud.send({ type: "schedule.override", group: "web", size: 4, for: "1d" });
  await cloud.settle();
  const lastRead = cloud.calls.findLast(({ verb }) => verb === "listManagedInstances").time;
  expect(observedAt()).toBe(lastRead);

  cloud.addFault({ type: "api-error", path: "listManagedInstances", status: 403, count: 1000 });
  await cloud.send({ type: "schedule.clear", group: "web" });
  await cloud.advance("1h");

  expect(observedAt()).toBe(lastRead);
  expect(cloud.statusOf("web").attention).toMatchObject({ level: "critical", reason: "CannotRead" });
});
