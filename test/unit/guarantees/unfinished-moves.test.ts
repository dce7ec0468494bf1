import { expect, test } from "vitest";
import { dbGroup, group, REGION, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";
import { DESTROY, statuses } from "../../support/stateful.ts";

// What a surge, a stop or a sleep has left unfinished must not mislead the next change.

const DISKS = [
  { deviceName: "boot", boot: true, initializeParams: { sourceImage: "debian" } },
  { deviceName: "data", autoDelete: true, initializeParams: { diskSizeGb: "100" } },
];
const statefulPolicy = { preservedState: { disks: { data: {} } } };
const override = (cloud, name, settings) =>
  cloud.send({ type: "schedule.override", group: name, for: "20m", ...settings });

async function given(manifest, options = {}) {
  const cloud = await sandboxWith([], options);
  cloud.addTemplate("v1", { properties: { disks: DISKS } });
  cloud.addTemplate("sick", { properties: { disks: DISKS }, labels: { "sandbox-health": "failing" } });
  await cloud.apply(manifest);
  await cloud.settle();
  cloud.forget();
  return cloud;
}

test.each([
  ["a policy", () => ({ manager: { statefulPolicy } })],
  ["a config", (name) => ({ instances: { [name]: { preservedState: { metadata: { role: "first" } } } } })],
])("a surge that is stuck when the group gains %s does not make it grow", async (_what, stateFor) => {
  const manager = { updatePolicy: { type: "PROACTIVE" }, standbyPolicy: { mode: "SCALE_OUT_POOL" } };
  const web = (options) =>
    webGroup({ location: ZONE, size: 1, rollout: undefined, ...options, manager: { ...manager, ...options?.manager } });
  const cloud = await given(web({ manager: { updatePolicy: { type: "PROACTIVE", maxUnavailable: { fixed: 0 } } } }));
  const state = stateFor(cloud.vms("web")[0].name);
  const members = cloud.track("web", (vms) => vms.length);

  await cloud.apply(
    web({ template: "sick", manager: { updatePolicy: { type: "PROACTIVE", maxUnavailable: { fixed: 0 } } } }),
  );
  await cloud.advance("1m");
  await cloud.apply(web({ template: "sick", ...state }), DESTROY);
  await cloud.advance("1h");

  expect(members.max).toBe(2);
  expect(cloud.managerOf("web").targetSize).toBe(1);
});

test.each([
  ["report", "no VM", false],
  ["repair", "no VM", false],
  ["report", "a sick VM", true],
])("beside a stuck surge, allowDestroy does not wait for a colleague's VMs: %s, %s named", async (drift, _, named) => {
  const web = (template, manager, instances) =>
    webGroup({ location: ZONE, size: 3, rollout: undefined, management: { drift }, template, manager, instances });
  const surging = { updatePolicy: { type: "PROACTIVE", maxSurge: { fixed: 1 }, maxUnavailable: { fixed: 0 } } };
  const cloud = await given(web("v1", surging));
  await cloud.apply(web("sick", surging));
  await cloud.advance("5m");
  const sick = () => cloud.vms("web").filter(({ template }) => template === "sick");
  const instances = named ? { [sick()[0].name]: { preservedState: { metadata: { role: "first" } } } } : undefined;
  await cloud.apply(web("sick", { statefulPolicy, updatePolicy: { type: "OPPORTUNISTIC" } }, instances), DESTROY);
  await cloud.advance("3h");
  cloud.forget();

  cloud.edit("web", "resize?size=6");
  await cloud.advance("10m");
  for (const { name } of sick()) cloud.addFault({ type: "vm-health", group: "web", vm: name, healthy: true });
  await cloud.advance("1h");

  expect(cloud.writes.filter(({ verb }) => verb === "deleteInstances")).toEqual([]);
  expect(cloud.managerOf("web").targetSize).toBeGreaterThanOrEqual(6);
});

test("a named VM that is sick, and that the size does not count, is no surge and keeps no VM awake", async () => {
  const cloud = await given(dbGroup({ size: 2 }), { switches: { createInstancesRaisesTargetSize: false } });
  await cloud.apply(dbGroup({ size: 3, template: "sick" }));
  await cloud.advance("10m");

  await override(cloud, "db", { size: 0 });
  await cloud.advance("15m");

  expect(cloud.managerOf("db").targetSize + cloud.managerOf("db").targetStoppedSize).toBe(3);
  expect(cloud.vm("db", "db-2").status).toBe("TERMINATED");
});

test.each(["repair", "report"])(
  "a named VM that joins a full group at a gate takes a place, with drift: %s",
  async (drift) => {
    const rollout = { steps: [{ canary: 1 }, { approve: true }] };
    const manifest = group({ template: "v1", size: 3, manager: { statefulPolicy }, rollout, management: { drift } });
    const cloud = await given(manifest, { switches: { createInstancesRaisesTargetSize: false } });
    await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
    await cloud.advanceUntil(() => cloud.rolloutOf("web").phase === "AwaitingApproval");

    await cloud.send({ type: "instance.put", group: "web", instances: { named: {} }, ...DESTROY });
    await cloud.advance("30m");

    expect(cloud.vms("web")).toHaveLength(3);
    expect(cloud.vm("web", "named").status).toBe("RUNNING");
    expect(cloud.statusOf("web").drift).toBeUndefined();
  },
);

test("a stop that never landed costs the standby pool no VM", async () => {
  const web = group({ template: "v1", size: 3, manager: { statefulPolicy, targetStoppedSize: 2 } });
  const cloud = await given(web);
  cloud.addFault({ type: "operation-vanishes", count: 1, takesEffect: false });

  await override(cloud, "web", { size: 2 });
  await cloud.advance("30s");
  await override(cloud, "web", { wake: true });
  await cloud.apply(web, DESTROY);
  await cloud.advance("1h");

  expect(cloud.vmLog("web")).toEqual([]);
  expect(cloud.statusOf("web").activity).toBe("settled");
});

test("an override's sleepers wake at its end, though one was deleted and drift is only reported", async () => {
  const cloud = await given(dbGroup({ management: { drift: "report" }, manager: { targetSize: 3 } }));
  await override(cloud, "db", { size: 0 });
  await cloud.advance("10m");

  cloud.edit("db", "deleteInstances", { instances: [`zones/${ZONE}/instances/db-1`] });
  await cloud.advance("1h");

  expect(statuses(cloud, "db")).toEqual({ RUNNING: 2 });
});

test("sleepers wake after someone has turned redistribution on", async () => {
  const web = { location: REGION, template: "v1", size: 3 };
  const schedules = [{ name: "lunch", start: "0 12 * * *", duration: "1h", standby: "stop" }];
  const manager = { updatePolicy: { instanceRedistributionType: "NONE" } };
  const management = { initOnly: ["manager.updatePolicy"] };
  const cloud = await given(group({ ...web, manager, schedules, management }));
  await cloud.advance("10m");
  expect(statuses(cloud, "web")).toEqual({ TERMINATED: 3 });

  cloud.edit("web", { updatePolicy: { instanceRedistributionType: "PROACTIVE" } });
  await cloud.advance("1m");
  await cloud.apply(group(web));
  await cloud.advance("1h");

  expect(statuses(cloud, "web")).toEqual({ RUNNING: 3 });
});

test("a delete that must wait for a disk to be preserved is not done, where Drover may not update", async () => {
  const cloud = await given(group({ template: "v1", size: 1 }));
  const [{ name, disks }] = cloud.vms("web");
  const instances = { [name]: { preservedState: { disks: { data: { source: disks.data } } } } };
  await cloud.apply(group({ template: "v1", size: 1, instances, management: { policies: ["Observe", "Delete"] } }));

  const receipt = await cloud.send({ type: "group.delete", group: "web", ...DESTROY });
  await cloud.advance("30m");

  expect(cloud.vms("web")).toHaveLength(1);
  expect(cloud.outcomeOf(receipt)).toMatchObject({
    state: "failed",
    message: expect.stringContaining(`seen to preserve disk ${disks.data}`),
  });
});

const disksOf = (vms) =>
  Object.fromEntries(
    vms.map(({ name, disks }) => [name, { preservedState: { disks: { data: { source: disks.data } } } }]),
  );

test("a delete in mid-wave gives no more VMs the template on trial", async () => {
  const web = {
    template: "v1",
    size: 3,
    rollout: { steps: [{ canary: 1 }, { approve: true }] },
    disruption: { minReady: "30s" },
  };
  const cloud = await given(group(web));
  cloud.addTemplate("v2", { properties: { disks: DISKS, machineType: "n2-standard-4" } });
  const instances = disksOf(cloud.vms("web").slice(1));
  const onTrial = cloud.track("web", (vms) => vms.filter(({ template }) => template === "v2").length);

  await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
  await cloud.apply(group({ ...web, instances }));
  await cloud.send({ type: "group.delete", group: "web", ...DESTROY });
  await cloud.advance("30m");

  expect(cloud.vms("web")).toEqual([]);
  expect(onTrial.max).toBeLessThanOrEqual(1);
});

test("redistribution comes back on when it leaves the manifest while VMs sleep", async () => {
  const web = { location: REGION, template: "v1", size: 3 };
  const schedules = [{ name: "lunch", start: "0 12 * * *", duration: "1h", standby: "stop" }];
  const cloud = await given(
    group({ ...web, schedules, manager: { updatePolicy: { instanceRedistributionType: "NONE" } } }),
  );

  await cloud.apply(group(web));
  await cloud.advance("30m");

  expect(statuses(cloud, "web")).toEqual({ RUNNING: 3 });
  expect(cloud.managerOf("web").updatePolicy.instanceRedistributionType).toBe("PROACTIVE");
});

test("a VM that crashes late in a long minReady, and comes back, is no timeout", async () => {
  const cloud = await given(dbGroup({ disruption: { minReady: "30m" } }));
  await cloud.send({ type: "instance.restart", group: "db", names: ["db-0"] });
  await cloud.advance("25m");

  cloud.addFault({ type: "crash-vm", group: "db", vm: "db-0", heal: "autohealing" });
  await cloud.advance("1h");

  expect(cloud.events.map(({ data }) => data.reason)).not.toContain("TimedOut");
  expect(cloud.statusOf("db").activity).toBe("settled");
});

test("a canary that is deleted in a pause takes its bake with it", async () => {
  const cloud = await given(dbGroup({ size: 2, rollout: { steps: [{ canary: 1 }, { bake: "20m" }] } }));
  await cloud.send({ type: "rollout.start", group: "db", template: "v2" });
  await cloud.advance("19m");
  await cloud.send({ type: "rollout.pause", group: "db" });
  cloud.edit("db", "deleteInstances", { instances: [`zones/${ZONE}/instances/db-0`] });
  await cloud.advance("5m");

  await cloud.send({ type: "rollout.resume", group: "db" });
  await cloud.advance("19m");
  expect(cloud.templatesOf("db")).toEqual({ v1: 1, v2: 1 });

  await cloud.advance("15m");
  expect(cloud.templatesOf("db")).toEqual({ v2: 2 });
});

test("a check that is undecided at the deadline does not hide the stopped VM that holds the rollout", async () => {
  const webhook = "https://ops.example.com/check";
  const rollout = { steps: [{ canary: 1 }, { approve: true }], checks: [{ name: "smoke", webhook }] };
  const cloud = await given(dbGroup({ rollout }));
  cloud.onWebhook(webhook, 200);
  await cloud.send({ type: "rollout.start", group: "db", template: "v2" });
  await cloud.advance("10m");
  cloud.edit("db", "stopInstances", { instances: [`zones/${ZONE}/instances/db-2`] });
  await cloud.advance("2m");
  await cloud.send({ type: "rollout.promote", group: "db" });
  cloud.onWebhook(webhook, 202);
  await cloud.advance("25m");

  cloud.onWebhook(webhook, 200);
  await cloud.advance("10m");

  expect(cloud.rolloutOf("db")).toMatchObject({ phase: "Paused", message: expect.stringContaining("db-2") });
});
