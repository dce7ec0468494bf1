import { expect, test } from "vitest";
import { dbGroup, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";
import { DESTROY, statuses } from "../../support/stateful.ts";

const CLOSED = { schedules: [{ name: "closed", start: "0 10 * * *", duration: "10h", size: 0 }] };
const KEEPS_DATA = { statefulPolicy: { preservedState: { disks: { data: { autoDelete: "NEVER" } } } } };
const upTo = (maxNumReplicas) => ({ autoscaler: { autoscalingPolicy: { minNumReplicas: 2, maxNumReplicas } } });

async function withDataDisks(manifest) {
  const cloud = await sandboxWith();
  const properties = { disks: [{ boot: true }, { deviceName: "data", autoDelete: true }] };
  for (const template of ["v1", "v2"]) cloud.addTemplate(template, { properties });
  await cloud.apply(manifest);
  await cloud.settle();
  return cloud;
}

test.each([
  [{ min: 9 }, {}],
  [{ wake: true }, CLOSED],
])("an override of %j that ends before its VMs are made fails, also after a later command", async (asked, spec) => {
  const cloud = await sandboxWith(webGroup(spec));
  cloud.addFault({ type: "stock-out" });
  const receipt = await cloud.send({ type: "schedule.override", group: "web", for: "15m", ...asked });

  expect(await cloud.waitFor(receipt)).toMatchObject({ state: "failed", reason: "Expired" });
  await cloud.settle();
  await cloud.apply(webGroup(spec));
  expect(cloud.outcomeOf(receipt).reason).toBe("Expired");
});

test("an override that had its VMs is still done after it has ended", async () => {
  const cloud = await sandboxWith(webGroup());
  const receipt = await cloud.send({ type: "schedule.override", group: "web", min: 9, for: "15m" });
  await cloud.advance("1h");

  expect(cloud.outcomeOf(receipt).state).toBe("done");
});

test("a lower maximum is done once the autoscaler has scaled in to it", async () => {
  const cloud = await sandboxWith(webGroup(upTo(8)));
  cloud.world.simulator.setLoad(cloud.keyOf("web"), 7);
  await cloud.advance("15m");

  const { state } = await cloud.waitFor(await cloud.apply(webGroup(upTo(3))));

  expect([state, cloud.vms("web").length]).toEqual(["done", 3]);
});

test.each([
  [false, "failed", { v1: 3 }],
  [true, "done", { v2: 3 }],
])("a resume answers for the release that it lets go on, whose canary's health is %s", async (healthy, state, vms) => {
  const cloud = await sandboxWith(webGroup({ rollout: { steps: [{ canary: 1 }, { bake: "10m" }] } }));
  await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
  await cloud.advance("3m");
  await cloud.send({ type: "group.pause", group: "web" });
  const canary = cloud.vms("web").find(({ template }) => template === "v2");
  cloud.addFault({ type: "vm-health", group: "web", vm: canary.name, healthy });

  const outcome = await cloud.waitFor(await cloud.send({ type: "group.resume", group: "web" }));

  expect([outcome.state, cloud.templatesOf("web")]).toEqual([state, vms]);
});

test("an undo without steps says that the VMs keep the undone template, and how to move them", async () => {
  const cloud = await sandboxWith(dbGroup({ rollout: undefined }));
  for (const command of [{ type: "rollout.start", template: "v2" }, { type: "rollout.restart" }]) {
    await cloud.send({ ...command, group: "db" });
    await cloud.settle();
  }

  const { message } = await cloud.waitFor(await cloud.send({ type: "rollout.undo", group: "db" }));

  expect(cloud.templatesOf("db")).toEqual({ v2: 3 });
  expect(message).toMatch(/3 of 3 VMs lack template v1.*drover rollout restart/);
});

test.each([
  [false, { RUNNING: 3 }, /had borrowed$/],
  [true, { PENDING: 3 }, /no longer waits for web-/],
])("giving back a size waits for its VMs, and names those that a stock-out (%s) keeps", async (isOut, vms, said) => {
  const cloud = await sandboxWith(webGroup(CLOSED));
  if (isOut) cloud.addFault({ type: "stock-out" });

  const receipt = await cloud.send({ type: "group.delete", group: "web", orphan: true, restore: true });

  expect((await cloud.waitFor(receipt)).message).toMatch(said);
  expect(statuses(cloud, "web")).toEqual(vms);
});

test("a rollback that needs a disk preserved which a pause holds back is held at once, and goes on a resume", async () => {
  const web = (manager) => webGroup({ location: ZONE, manager });
  const cloud = await withDataDisks(web());
  await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
  await cloud.settle();
  await cloud.send({ type: "group.pause", group: "web" });
  await cloud.apply(web(KEEPS_DATA));

  const outcome = await cloud.waitFor(await cloud.send({ type: "rollout.undo", group: "web" }));
  expect(outcome).toMatchObject({ state: "held", message: expect.stringContaining("drover resume") });
  await cloud.advance("1h");
  const disks = cloud.vms("web").map(({ disks }) => disks.data);

  const { state } = await cloud.waitFor(await cloud.send({ type: "group.resume", group: "web" }));
  expect([state, cloud.templatesOf("web")]).toEqual(["done", { v1: 3 }]);
  expect(cloud.vms("web").map(({ disks }) => disks.data)).toEqual(disks);
});

test("a sleeping group that is made stateful and smaller has shrunk when the apply is done", async () => {
  const schedules = [{ name: "night", start: "0 13 * * *", duration: "10h", standby: "stop" }];
  const cloud = await withDataDisks(webGroup({ location: ZONE, schedules }));
  await cloud.advance("2h");

  const receipt = await cloud.apply(webGroup({ location: ZONE, schedules, size: 2, manager: KEEPS_DATA }), DESTROY);

  expect((await cloud.waitFor(receipt)).state).toBe("done");
  expect(statuses(cloud, "web")).toEqual({ TERMINATED: 2 });
});

test.each([
  [{ size: 5 }, 7, "repair", "done", 5],
  [{ size: 5 }, 7, "report", "held", 7],
  [{ min: 5 }, 2, "report", "held", 2],
])("the wait for %j, if a colleague resizes to %i under drift: %s, is %s", async (asked, to, drift, state, size) => {
  const cloud = await sandboxWith(webGroup({ management: { drift } }));
  const receipt = await cloud.send({ type: "schedule.override", group: "web", for: "1h", ...asked });
  await cloud.advance("10s");
  cloud.edit("web", `resize?size=${to}`);
  await cloud.advance("10m");

  expect([cloud.outcomeOf(receipt).state, cloud.vms("web").length]).toEqual([state, size]);
});

test("an override that is overruled is not done while a release bakes", async () => {
  const options = { management: { drift: "report" }, rollout: { steps: [{ canary: 1 }, { bake: "1h" }] } };
  const cloud = await sandboxWith(webGroup(options));
  cloud.addTemplate("v2");
  await cloud.apply(webGroup({ ...options, template: "v2" }));
  await cloud.advance("10m");
  const receipt = await cloud.send({ type: "schedule.override", group: "web", size: 8, for: "5h" });
  await cloud.advance("10s");
  cloud.edit("web", "resize?size=4");

  await cloud.advance("10m");
  expect([cloud.outcomeOf(receipt).state, cloud.vms("web").length]).toEqual(["working", 4]);
  await cloud.advance("2h");
  expect([cloud.outcomeOf(receipt).state, cloud.vms("web").length]).toEqual(["held", 4]);
});

test("a minimum that a colleague undercuts and then passes is met, also if that is not heard of", async () => {
  const cloud = await sandboxWith(webGroup({ management: { drift: "report" } }));
  const receipt = await cloud.send({ type: "schedule.override", group: "web", min: 5, for: "5h" });
  await cloud.advance("10s");
  cloud.edit("web", "resize?size=2");
  await cloud.advance("1m");
  cloud.addFault({ type: "lost-events", sources: ["audit"] });
  cloud.edit("web", "resize?size=7");
  await cloud.advance("30m");

  expect([cloud.outcomeOf(receipt).state, cloud.vms("web").length]).toEqual(["done", 7]);
});

test("an override that was met stays done when it gives a colleague's size back", async () => {
  const cloud = await sandboxWith(webGroup({ management: { drift: "report" } }));
  cloud.edit("web", "resize?size=7");
  await cloud.advance("10m");

  const receipt = await cloud.send({ type: "schedule.override", group: "web", size: 3, for: "1h" });
  await cloud.advance("2h");

  expect([cloud.outcomeOf(receipt).state, cloud.vms("web").length]).toEqual(["done", 7]);
});

test("an override that was overruled before its VMs were ready ends as unmet", async () => {
  const cloud = await sandboxWith(webGroup({ management: { drift: "report" } }));
  const receipt = await cloud.send({ type: "schedule.override", group: "web", size: 5, for: "20m" });
  await cloud.advance("10s");
  cloud.edit("web", "resize?size=1");
  await cloud.advance("1h");

  expect(cloud.outcomeOf(receipt)).toMatchObject({ state: "failed", reason: "Expired" });
});
