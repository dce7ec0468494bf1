import { expect, test } from "vitest";
import { REGION, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";

const SHARING = { properties: { disks: [{ deviceName: "data", source: "the-one-disk", mode: "READ_WRITE" }] } };
const web = (options = {}) => webGroup({ location: ZONE, rollout: undefined, ...options });
const refusal = (cloud) => [cloud.statusOf("web").activity, cloud.conditionOf("web", "Synced").reason];

/** Compute fails the one read that would have had the command refused. */
async function sendUnreviewed(cloud, send) {
  cloud.addFault({ type: "api-error", method: "GET", path: "instanceGroupManagers" });
  expect((await send()).accepted).toBe(true);
  await cloud.advance("30m");
}

test("a group whose VMs would share a disk is not made, until the manifest is put right", async () => {
  const cloud = await sandboxWith();
  cloud.addTemplate("sharing", SHARING);

  await sendUnreviewed(cloud, () => cloud.apply(web({ template: "sharing", size: 2 })));
  expect(cloud.writes).toEqual([]);
  expect(refusal(cloud)).toEqual(["failed", "SharedDisk"]);
  expect((await cloud.apply(web({ template: "sharing", size: 2 }))).reason).toBe("SharedDisk");

  await cloud.apply(web({ template: "sharing", size: 1 }));
  await cloud.settle();
  expect(cloud.vms("web").map(({ healthy }) => healthy)).toEqual([true]);
});

test.each([
  ["size", { size: 3 }],
  ["autoscaler", { size: undefined, autoscaler: { autoscalingPolicy: { minNumReplicas: 2, maxNumReplicas: 4 } } }],
])("a larger %s does not give the one disk to more VMs", async (_what, larger) => {
  const cloud = await sandboxWith();
  cloud.addTemplate("sharing", SHARING);
  await cloud.apply(web({ template: "sharing", size: 1 }));
  await cloud.settle();

  await sendUnreviewed(cloud, () => cloud.apply(web({ template: "sharing", ...larger })));

  expect(cloud.vms("web")).toHaveLength(1);
  expect(refusal(cloud)).toEqual(["failed", "SharedDisk"]);
});

test.each([
  ["with steps", { rollout: { steps: [{ canary: 2 }] } }],
  ["without", { manager: { updatePolicy: { type: "PROACTIVE" } } }],
])("a release %s of such a template touches no VM, and can be aborted", async (_how, options) => {
  const cloud = await sandboxWith(web(options));
  cloud.addTemplate("sharing", SHARING);

  await sendUnreviewed(cloud, () => cloud.send({ type: "rollout.start", group: "web", template: "sharing" }));
  expect(refusal(cloud)).toEqual(["failed", "SharedDisk"]);

  await cloud.send({ type: "rollout.abort", group: "web" });
  await cloud.advance("10m");
  expect(cloud.vmLog("web")).toEqual([]);
  expect(cloud.statusOf("web").activity).toBe("settled");
});

test("an apply that names a template that is gone does not shrink the group either", async () => {
  const cloud = await sandboxWith(web());
  cloud.addTemplate("gone");
  cloud.simulator.deleteTemplate("shop-prod", "gone");

  await sendUnreviewed(cloud, () => cloud.apply(web({ template: "gone", size: 1 })));

  expect(cloud.templatesOf("web")).toEqual({ v1: 3 });
  expect(refusal(cloud)).toEqual(["failed", "UnknownTemplate"]);
});

test("an apply that breaks a rule of Compute's is not sent, and is refused when it is repeated", async () => {
  const cloud = await sandboxWith(web({ location: REGION }));
  const broken = web({ location: REGION, size: 1, manager: { targetSizePolicy: { mode: "BULK" } } });

  await sendUnreviewed(cloud, () => cloud.apply(broken));

  expect(cloud.writes).toEqual([]);
  expect(refusal(cloud)).toEqual(["failed", "ComputeRule"]);
  expect((await cloud.apply(broken)).reason).toBe("ComputeRule");
});

test("a group that is held for this still sleeps and wakes", async () => {
  const schedules = [{ name: "nights", start: "0 19 * * *", end: "0 8 * * *", size: 0 }];
  const cloud = await sandboxWith(web({ schedules }));
  cloud.addTemplate("sharing", SHARING);
  await sendUnreviewed(cloud, () => cloud.apply(web({ schedules, template: "sharing" })));

  await cloud.advanceTo("2027-01-04T20:00:00Z");
  expect(cloud.vms("web")).toEqual([]);
  await cloud.advanceTo("2027-01-05T09:00:00Z");
  expect(cloud.templatesOf("web")).toEqual({ v1: 3 });
});

test("a sound apply goes ahead, and its template is read only until it has been reviewed", async () => {
  const cloud = await sandboxWith(web());
  await sendUnreviewed(cloud, () => cloud.apply(web({ size: 5 })));

  expect(cloud.vms("web")).toHaveLength(5);
  expect(cloud.calls.filter(({ path }) => path.includes("instanceTemplates"))).toHaveLength(1);
});
