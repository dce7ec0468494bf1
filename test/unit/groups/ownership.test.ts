import { expect, test } from "vitest";
import { planApply } from "../../../shared/engine/groups/plan.ts";
import { COLLEAGUE, group, sandboxWith } from "../../support/cloud.ts";

const web = (options = {}) => group({ template: "v1", size: 3, ...options });
const scaled = { autoscalingPolicy: { minNumReplicas: 2, maxNumReplicas: 8 } };

/** A group that a colleague made. */
async function cloudWithTheirs(fields = {}) {
  const cloud = await sandboxWith();
  const theirs = {
    name: "web",
    baseInstanceName: "app",
    instanceTemplate: "global/instanceTemplates/v1",
    targetSize: 5,
    ...fields,
  };
  cloud.request("POST", "projects/shop-prod/zones/us-central1-a/instanceGroupManagers", theirs);
  await cloud.advance("5m");
  return cloud;
}

test("an outside change is repaired in the pass that its audit entry starts, and status says who made it", async () => {
  const cloud = await sandboxWith(web({ manager: { description: "ours" } }));

  cloud.edit("web", { description: "theirs" });
  await cloud.advance("10s");

  expect(cloud.managerOf("web").description).toBe("ours");
  expect(cloud.statusOf("web").drift).toMatchObject({
    by: COLLEAGUE,
    method: expect.stringContaining("patch"),
    fields: [{ path: "manager.description", from: "theirs", to: "ours" }],
    repairedAt: expect.any(String),
  });
});

test("with drift: report, an outside change stays until the next apply, and schedules still run", async () => {
  const schedules = [{ name: "lunch", start: "0 13 * * *", duration: "1h", size: 1 }];
  const manifest = web({ manager: { description: "ours" }, schedules, management: { drift: "report" } });
  const cloud = await sandboxWith(manifest);

  cloud.edit("web", { description: "theirs" });
  await cloud.advance("90m");
  expect(cloud.managerOf("web")).toMatchObject({ description: "theirs", targetSize: 1 });
  expect(cloud.conditionOf("web", "Synced")).toMatchObject({ status: "False", reason: "Drifted" });
  expect(cloud.events.filter(({ type }) => type === "drover.group.drifted")).toHaveLength(1);

  await cloud.apply(manifest);
  await cloud.settle();
  expect(cloud.managerOf("web").description).toBe("ours");
});

test("drift that an autoscaler's own entry brings to light is not blamed on it", async () => {
  const cloud = await sandboxWith(web({ manager: { description: "ours" }, autoscaler: scaled }));
  cloud.addFault({ type: "lost-events", sources: ["audit"], count: 2 });
  cloud.edit("web", { description: "theirs" });
  await cloud.advance("5s");

  const resourceName = `${cloud.locationPath("web")}/autoscalers/web`;
  cloud.world.publishJson("drover-audit", { protoPayload: { methodName: "compute.autoscalers.resize", resourceName } });
  await cloud.advance("10s");

  expect(cloud.statusOf("web").drift).toMatchObject({ fields: [{ path: "manager.description" }], method: undefined });
});

test("a field that the manifest does not name is left to others", async () => {
  const cloud = await sandboxWith(web());

  cloud.edit("web", { description: "theirs", updatePolicy: { maxSurge: { fixed: 2 } } });
  await cloud.advance("1h");

  expect(cloud.writes).toEqual([]);
  expect(cloud.statusOf("web").manager.description).toBe("theirs");
});

test("repairing a template keeps the version's name, and a renamed version is not renamed back", async () => {
  const named = (name) => web({ template: undefined, manager: { versions: [{ name, instanceTemplate: "v1" }] } });
  const cloud = await sandboxWith(named("main"));

  cloud.edit("web", { versions: [{ name: "restarted", instanceTemplate: "global/instanceTemplates/v1" }] });
  await cloud.advance("1m");
  await cloud.apply(named("main"));
  await cloud.advance("1h");
  expect(cloud.writes).toEqual([]);

  await cloud.apply(named("blue"));
  await cloud.settle();
  expect(cloud.managerOf("web").versions[0].name).toBe("blue");
});

test.each(["web", "web-scaler"])("a deleted autoscaler called %s is put back at once", async (name) => {
  const cloud = await sandboxWith(web({ autoscaler: { name, ...scaled } }));

  cloud.request("DELETE", `${cloud.locationPath("web")}/autoscalers/${name}`);
  await cloud.advance("30s");

  expect(cloud.autoscalerOf("web")).toMatchObject({ name, ...scaled });
});

test("a group that is deleted by hand is made again", async () => {
  const cloud = await sandboxWith(web());

  cloud.request("DELETE", cloud.managerPath("web"));
  await cloud.advance("30m");

  expect(cloud.templatesOf("web")).toEqual({ v1: 3 });
  expect(cloud.conditionOf("web", "Ready").status).toBe("True");
});

test("adopting a group that already matches makes no write", async () => {
  const cloud = await cloudWithTheirs();

  await cloud.apply(web({ size: 5, rollout: { steps: [{ canary: 1 }] } }));
  await cloud.advance("1h");

  expect(cloud.writes).toEqual([]);
  expect(cloud.conditionOf("web", "Synced").status).toBe("True");
});

test("observe-only writes nothing, says what differs, and clears nothing once it is widened", async () => {
  const cloud = await cloudWithTheirs({ description: "theirs" });

  await cloud.apply(web({ template: "v2", manager: { description: "theirs" }, management: { policies: ["Observe"] } }));
  await cloud.advance("1h");
  expect(cloud.writes).toEqual([]);
  expect(cloud.conditionOf("web", "Synced")).toMatchObject({
    reason: "NotPermitted",
    message: expect.stringContaining("versions"),
  });
  expect(cloud.statusOf("web").templatesInUse).toEqual({ v1: 5 });

  await cloud.apply(web({ size: 5 }));
  await cloud.advance("1h");
  expect(cloud.writes).toEqual([]);
});

test("without Create, a missing group is refused", async () => {
  const cloud = await sandboxWith();

  expect(await cloud.apply(web({ management: { policies: ["Observe", "Update"] } }))).toMatchObject({
    reason: "GroupNotFound",
  });
  expect(cloud.writes).toEqual([]);
});

test("without Update, a group is created whole and then left alone", async () => {
  const management = { policies: ["Observe", "Create"] };
  const cloud = await sandboxWith(web({ autoscaler: scaled, management }));
  expect(cloud.autoscalerOf("web")).toMatchObject(scaled);

  await cloud.apply(web({ autoscaler: scaled, management, manager: { description: "new" } }));
  await cloud.advance("1h");

  expect(cloud.writes).toEqual([]);
});

test("without Update, a release that is applied while the group is being made is held, and ends that making", async () => {
  const rest = { autoscaler: scaled, rollout: {}, management: { policies: ["Observe", "Create"] } };
  const cloud = await sandboxWith([]);
  await cloud.apply(web(rest));
  await cloud.advance("1s");

  await cloud.apply(web({ ...rest, template: "v2" }));
  await cloud.advance("30m");
  await cloud.apply(web({ ...rest, template: "v2", manager: { description: "new" } }));
  await cloud.advance("30m");

  expect(cloud.autoscalerOf("web")).toMatchObject(scaled);
  expect(Object.keys(cloud.templatesOf("web"))).toEqual(["v1"]);
  expect(cloud.managerOf("web").description).toBeUndefined();
});

test.each([
  ["--orphan", {}, { orphan: true }],
  ["no Delete policy", { policies: ["Observe", "Create", "Update"] }, { allowDestroy: true }],
])("a delete with %s leaves the group running and unmanaged", async (_, management, flags) => {
  const cloud = await sandboxWith(web({ management }));

  await cloud.send({ type: "group.delete", group: "web", ...flags });
  cloud.edit("web", "resize?size=4");
  await cloud.advance("1h");

  expect(cloud.writes).toEqual([]);
  expect(cloud.vms("web")).toHaveLength(4);
  expect(await cloud.send({ type: "group.pause", group: "web" })).toMatchObject({ reason: "NotManaged" });
});

test("initOnly fields are set at creation, then left to others", async () => {
  const management = { initOnly: ["manager.targetSize", "manager.description", "manager.instanceTemplate"] };
  const cloud = await sandboxWith(web({ manager: { description: "first" }, management }));
  expect(cloud.managerOf("web")).toMatchObject({ description: "first", targetSize: 3 });

  cloud.edit("web", {
    description: "theirs",
    targetSize: 6,
    versions: [{ instanceTemplate: "global/instanceTemplates/v2" }],
  });
  await cloud.advance("5m");
  await cloud.apply(web({ size: 1, template: "v3", management }));
  await cloud.advance("1h");

  expect(cloud.writes).toEqual([]);
});

test("with no manager block, Drover runs only the autoscaler, and a delete removes only that", async () => {
  const cloud = await cloudWithTheirs();

  await cloud.apply(group({ autoscaler: scaled }));
  await cloud.settle();
  expect(cloud.autoscalerOf("web")).toMatchObject(scaled);

  await cloud.send({ type: "group.delete", group: "web", allowDestroy: true });
  await cloud.settle();
  expect(cloud.autoscalerOf("web")).toBeUndefined();
  expect(cloud.managerOf("web")).toBeDefined();
});

test("a pause survives an apply, and resume needs revert to undo what others did meanwhile", async () => {
  const cloud = await sandboxWith(web());
  await cloud.send({ type: "group.pause", group: "web" });

  cloud.edit("web", "resize?size=7");
  await cloud.apply(web({ manager: { description: "new" } }));
  await cloud.advance("1h");
  expect(cloud.writes).toEqual([]);
  expect(cloud.statusOf("web").activity).toBe("held");

  const refused = await cloud.send({ type: "group.resume", group: "web" });
  expect(refused).toMatchObject({
    reason: "OutsideChanges",
    message: expect.stringContaining("manager.targetSize is 7, not 3"),
  });

  await cloud.send({ type: "group.resume", group: "web", revert: true });
  await cloud.settle();
  expect(cloud.managerOf("web")).toMatchObject({ targetSize: 3, description: "new" });
});

test("a manifest that keeps an outside change lets the group resume", async () => {
  const cloud = await sandboxWith(web());
  await cloud.send({ type: "group.pause", group: "web" });
  cloud.edit("web", "resize?size=7");
  await cloud.advance("5m");

  await cloud.apply(web({ size: 7 }));

  expect(await cloud.send({ type: "group.resume", group: "web" })).toMatchObject({ accepted: true });
  await cloud.advance("1h");
  expect(cloud.writes).toEqual([]);
});

test("work that outlasts its timeout is called stuck once, and still finishes", async () => {
  const cloud = await sandboxWith();
  cloud.addFault({ type: "stock-out" });

  await cloud.apply(web({ management: { timeouts: { create: "5m" } } }));
  await cloud.advance("10m");
  expect(cloud.conditionOf("web", "Synced")).toMatchObject({
    reason: "TimedOut",
    message: expect.stringContaining("create"),
  });

  await cloud.advance("1h");
  cloud.clearFaults();
  await cloud.advance("30m");
  expect(cloud.events.map(({ type }) => type)).toEqual(
    ["group.stuck", "incident.opened", "group.ready", "incident.resolved"].map((type) => `drover.${type}`),
  );
});

test("the connection secret holds the group's links, and gets a version only when they change", async () => {
  const withPort = (port) =>
    web({ manager: { namedPorts: [{ name: "http", port }] }, management: { writeConnectionSecretTo: "web-links" } });
  const cloud = await sandboxWith(withPort(80));

  await cloud.apply(withPort(81));
  await cloud.advance("2h");

  const versions = cloud.world.apis.secrets
    .versionsOf("projects/shop-prod/secrets/web-links")
    .map((text) => JSON.parse(text));
  expect(versions.map(({ namedPorts }) => namedPorts[0].port)).toEqual([80, 81]);
  expect(versions[1].instanceGroup).toBe(cloud.managerOf("web").instanceGroup);
});

test("plan lists what an apply then does, writes nothing, and is empty afterwards", async () => {
  const cloud = await sandboxWith(web());
  const manifest = web({ size: 5, manager: { description: "new" } });
  const plan = () => planApply(cloud.world.ports.compute, cloud.recordOf("web"), manifest, { now: cloud.now });

  expect((await plan()).changes.flatMap(({ fields }) => fields)).toEqual([
    { path: "manager.targetSize", from: 3, to: 5 },
    { path: "manager.description", to: "new" },
  ]);
  expect(cloud.writes).toEqual([]);

  await cloud.apply(manifest);
  await cloud.settle();
  expect((await plan()).changes).toEqual([]);
});
