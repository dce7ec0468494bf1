import { describe, expect, test } from "vitest";
import { dbGroup, sandboxWith } from "../../support/cloud.ts";
import { planOf, story } from "../../support/stateful.ts";

const BOOT = "persistent-disk-0";
const rollout = { steps: [{ canary: 1 }] };
const statefulPolicy = { preservedState: { disks: { [BOOT]: { autoDelete: "NEVER" } } } };
const imagesIn = (cloud) => cloud.vms("db").map(({ image }) => image);

const byPolicy = (options) => dbGroup({ size: 2, manager: { statefulPolicy }, ...options });

/** Only db-1 keeps its boot disk, so a first canary would not show the trouble. */
function byConfig(options) {
  const manifest = dbGroup({ size: 2, ...options });
  manifest.spec.instances["db-1"].preservedState.disks[BOOT] = { source: "db-1", autoDelete: "NEVER" };
  manifest.spec.instances["db-1"].minimalAction = "REPLACE";
  return manifest;
}

async function start(db, options) {
  const cloud = await sandboxWith(dbGroup({ size: 2, ...options }));
  await cloud.apply(db(options));
  await cloud.settle();
  expect(cloud.conditionOf("db", "Synced").status).toBe("True");
  cloud.forget();
  return cloud;
}

describe.each([
  ["policy", byPolicy, { rollout }],
  ["policy, with no rollout block", byPolicy, {}],
  ["per-instance config", byConfig, { rollout }],
])("a boot disk that is stateful by %s", (_, db, options) => {
  const refused = { accepted: false, reason: "StatefulBootDisk" };

  test("keeps its image when Compute replaces the VM", async () => {
    const cloud = await start(db, options);
    await cloud.send({ type: "group.delete", group: "db", orphan: true });
    cloud.edit("db", { versions: [{ instanceTemplate: "global/instanceTemplates/v2" }] });
    await cloud.advance("1m");
    cloud.edit("db", "applyUpdatesToInstances", { allInstances: true });
    await cloud.advance("5m");
    expect(cloud.templatesOf("db")).toEqual({ v2: 2 });
    expect(imagesIn(cloud)).toEqual([db === byConfig ? "v2" : "v1", "v1"]);
  });

  test("a new image is refused by plan, apply and rollout start", async () => {
    const cloud = await start(db, options);
    const next = db({ ...options, template: "v2" });
    expect((await planOf(cloud, next)).refusals).toMatchObject([{ reason: "StatefulBootDisk" }]);
    expect(await cloud.apply(next)).toMatchObject(refused);
    expect(await cloud.send({ type: "rollout.start", group: "db", template: "v2" })).toMatchObject(refused);
    await cloud.advance("1h");
    expect(cloud.templatesOf("db")).toEqual({ v1: 2 });
    expect(cloud.writes).toEqual([]);
  });

  test("one that was accepted during a failed read is held until it is taken back", async () => {
    const cloud = await start(db, options);
    cloud.addFault({ type: "api-error", path: "instanceTemplates" });
    expect(await cloud.apply(db({ ...options, template: "v2" }))).toMatchObject({ accepted: true });
    await cloud.advance("1h");
    await cloud.send({ type: "rollout.promote", group: "db", full: true });
    await cloud.advance("2h");
    expect(story(cloud, "db")).toEqual([]);
    expect(cloud.managerOf("db").instanceTemplate).toMatch(/v1$/);
    expect(cloud.statusOf("db").activity).toBe("failed");
    expect(cloud.conditionOf("db", "Synced").reason).toBe("StatefulBootDisk");

    expect(await cloud.apply(db(options))).toMatchObject({ accepted: true });
    await cloud.settle();
    expect(cloud.statusOf("db").activity).toBe("settled");
    expect(story(cloud, "db")).toEqual([]);
  });

  test("a new image is refused in the apply that makes the disk stateful", async () => {
    const cloud = await sandboxWith(dbGroup({ size: 2, ...options }));
    expect(await cloud.apply(db({ ...options, template: "v2" }))).toMatchObject(refused);
  });
});

test("a template with the same image goes ahead", async () => {
  const cloud = await start(byPolicy, { rollout });
  const disks = [{ boot: true, initializeParams: { sourceImage: "projects/sandbox-images/global/images/v1" } }];
  cloud.addTemplate("bigger", { properties: { machineType: "e2-medium", disks } });
  await cloud.apply(byPolicy({ rollout, template: "bigger" }));
  await cloud.settle();
  expect(cloud.templatesOf("db")).toEqual({ bigger: 2 });
});

test("a stateful data disk does not keep a new image from the VMs", async () => {
  const cloud = await sandboxWith(dbGroup({ size: 2, rollout }));
  await cloud.apply(dbGroup({ size: 2, rollout, template: "v2" }));
  await cloud.settle();
  expect(imagesIn(cloud)).toEqual(["v2", "v2"]);
});

describe("what the disks were made from decides", () => {
  const refused = { accepted: false, reason: "StatefulBootDisk" };
  const bootingFrom = (image, machineType = "e2-medium") => ({
    properties: { machineType, disks: [{ boot: true, initializeParams: { sourceImage: image } }] },
  });
  const undo = (cloud) => cloud.send({ type: "rollout.undo", group: "db" });

  async function after(...manifests) {
    const cloud = await sandboxWith();
    for (const manifest of manifests) {
      expect(await cloud.apply(manifest)).toMatchObject({ accepted: true });
      await cloud.advance("40m");
    }
    cloud.forget();
    return cloud;
  }
  const plain = (options) => dbGroup({ size: 2, ...options });
  const statefulOnV2 = (options) =>
    after(plain(options), plain({ ...options, template: "v2" }), byPolicy({ ...options, template: "v2" }));

  test("an undo to another image is refused", async () => {
    const cloud = await statefulOnV2({ rollout });
    expect(await undo(cloud)).toMatchObject(refused);
    await cloud.advance("1h");
    expect(story(cloud, "db")).toEqual([]);
    expect(imagesIn(cloud)).toEqual(["v2", "v2"]);
  });

  test("an undo that was accepted during a failed read is held until it is taken back", async () => {
    const cloud = await statefulOnV2({ rollout });
    cloud.addFault({ type: "api-error", path: "instanceTemplates" });
    expect(await undo(cloud)).toMatchObject({ accepted: true });
    await cloud.advance("1h");
    expect(story(cloud, "db")).toEqual([]);
    expect(cloud.managerOf("db").instanceTemplate).toMatch(/v2$/);
    expect(cloud.conditionOf("db", "Synced").reason).toBe("StatefulBootDisk");

    await cloud.send({ type: "rollout.retry", group: "db" });
    await cloud.advance("1h");
    expect(cloud.templatesOf("db")).toEqual({ v2: 2 });
    expect(cloud.statusOf("db").activity).toBe("settled");
  });

  test.each(["rollout.abort", "rollout.undo"])("%s of an unfinished release is never held up", async (type) => {
    const gated = { rollout: { steps: [{ canary: 1 }, { approve: true }] } };
    const cloud = await after(plain(gated), plain({ ...gated, template: "v2" }));
    cloud.edit("db", { statefulPolicy });
    await cloud.advance("1m");
    expect(await cloud.send({ type, group: "db" })).toMatchObject({ accepted: true });
    await cloud.advance("1h");
    expect(cloud.templatesOf("db")).toEqual({ v1: 2 });
  });

  test("the image of a template that was patched in, and that no VM took, is new", async () => {
    const cloud = await statefulOnV2({});
    cloud.addTemplate("v2b", bootingFrom("projects/sandbox-images/global/images/v2"));
    expect(await cloud.apply(byPolicy({ rollout, template: "v2b" }))).toMatchObject(refused);
    await cloud.advance("1h");
    expect(story(cloud, "db")).toEqual([]);
    expect(imagesIn(cloud)).toEqual(["v1", "v1"]);
  });

  test("VMs that took a template and kept their old system may have that system's template again", async () => {
    const cloud = await after(byPolicy({ rollout }));
    await cloud.send({ type: "group.delete", group: "db", orphan: true });
    cloud.edit("db", { versions: [{ instanceTemplate: "global/instanceTemplates/v2" }] });
    await cloud.advance("1m");
    cloud.edit("db", "applyUpdatesToInstances", { allInstances: true });
    await cloud.advance("10m");
    await cloud.apply(byPolicy({ rollout, template: "v2" }));
    await cloud.advance("10m");

    expect(await cloud.apply(byPolicy({ rollout }))).toMatchObject({ accepted: true });
    await cloud.advance("1h");
    expect(cloud.templatesOf("db")).toEqual({ v1: 2 });
    expect(imagesIn(cloud)).toEqual(["v1", "v1"]);
  });

  test("the same image family goes ahead, and another does not", async () => {
    const cloud = await sandboxWith();
    const family = (name) => `projects/debian-cloud/global/images/family/${name}`;
    cloud.addTemplate("small", bootingFrom(family("debian-12"), "e2-small"));
    cloud.addTemplate("medium", bootingFrom(family("debian-12")));
    cloud.addTemplate("newer", bootingFrom(family("debian-13")));
    for (const template of ["small", "medium"]) {
      await cloud.apply(byPolicy({ rollout, template }));
      await cloud.advance("40m");
    }
    expect(await cloud.apply(byPolicy({ rollout, template: "newer" }))).toMatchObject(refused);
    expect(cloud.templatesOf("db")).toEqual({ medium: 2 });
  });
});
