import { describe, expect, test } from "vitest";
import { TOPICS } from "../../../shared/model/commands.ts";
import { group, keyOf, PROJECT, REGION, webGroup, ZONE } from "../../support/cloud.ts";
import { addPipeline, pipeline, STAGES } from "../../support/pipelines.ts";
import {
  applied,
  copiesIn,
  FAMILY,
  GLOBAL,
  image,
  imageAndTag,
  madeGroup,
  plan,
  QUICK,
  release,
  shopWith,
  start,
  tallyOf,
  templatesIn,
} from "./support.ts";

describe("spec.template", () => {
  test("makes a group from a copy of the base, and plan says so first", async () => {
    const manifest = madeGroup({ machineType: "n2-standard-4", metadata: { tag: "1" }, labels: { tier: "front" } });
    const cloud = await shopWith();

    const { changes, refusals } = await plan(cloud, manifest);
    expect(refusals).toEqual([]);
    expect(changes.map(({ summary }) => summary)).toEqual([
      expect.stringMatching(/^make template web-\w+ from base \(image web-104, machine type n2-standard-4, /),
      expect.stringMatching(/^create the group with 3 VMs from web-/),
    ]);
    await applied(cloud, manifest);

    const vm = { image: "web-104", metadata: { tag: "1", "startup-script": "run" }, labels: { tier: "front" } };
    expect(cloud.vms("web")).toMatchObject([vm, vm, vm]);
    expect(cloud.statusOf("web")).toMatchObject({ activity: "settled", warnings: [], attention: undefined });
    expect((await plan(cloud, manifest)).changes).toEqual([]);
  });

  test("needs no manager block, and only the Create policy", async () => {
    const autoscaler = { autoscalingPolicy: { minNumReplicas: 2, maxNumReplicas: 4 } };
    const manifest = group({ autoscaler, management: { policies: ["Observe", "Create"] } });
    manifest.spec.template = { from: "base", image: image("web-105") };

    expect(tallyOf(await shopWith(manifest))).toEqual({ "web-105": 2 });
  });

  test("makes nothing for a group that is only watched, or paused", async () => {
    const cloud = await shopWith(madeGroup());
    await cloud.send({ type: "group.pause", group: "web" });
    await release(cloud, { image: image("web-105") });
    await applied(cloud, madeGroup({ labels: { a: "b" } }, { management: { policies: ["Observe"] } }));
    await cloud.send({ type: "group.resume", group: "web" });
    await cloud.advance("1h");
    expect(cloud.writes).toEqual([]);

    await applied(cloud, madeGroup({ labels: { a: "b" } }));
    expect(tallyOf(cloud, (vm) => `${vm.image} ${vm.labels.a}`)).toEqual({ "web-105 b": 3 });
  });

  test("replaces no VM when it takes the place of a template that it equals", async () => {
    const cloud = await shopWith(webGroup({ rollout: QUICK }));

    await applied(cloud, madeGroup({ from: "v1", image: undefined }));

    expect(cloud.writes).toEqual([]);
    expect(cloud.statusOf("web")).toMatchObject({ activity: "settled", warnings: [] });
  });

  test("a regional base gives a regional copy, and one in another project a copy in the group's", async () => {
    const regional = `projects/${PROJECT}/regions/${REGION}/instanceTemplates`;
    const cloud = await shopWith();
    cloud.request("POST", regional, { name: "base", properties: templatesIn(cloud)[0].properties });
    cloud.addTemplate("golden", { project: "platform" });
    await cloud.advance("5s");

    await applied(cloud, madeGroup({ from: `${regional}/base` }, { location: ZONE }));
    await release(cloud, { image: image("web-105") });
    expect([copiesIn(cloud, regional).length, copiesIn(cloud).length]).toEqual([2, 0]);

    await applied(cloud, madeGroup({ from: "projects/platform/global/instanceTemplates/golden" }, { location: ZONE }));
    expect(cloud.templatesOf("web")).toEqual({ [copiesIn(cloud)[0]]: 3 });
    expect(tallyOf(cloud)).toEqual({ "web-105": 3 });
  });
});

describe("a release of values", () => {
  test("goes in steps on any group, says what it changes, and leaves no warning", async () => {
    const manifest = webGroup();
    const cloud = await shopWith(manifest);

    const receipt = await start(cloud, { image: image("web-105"), metadata: { tag: "2" } });
    await cloud.advance("3m");
    expect(tallyOf(cloud)).toEqual({ v1: 2, "web-105": 1 });
    await cloud.settle();
    await applied(cloud, manifest);

    const change = "image v1 → web-105, metadata tag 2";
    expect(tallyOf(cloud, imageAndTag)).toEqual({ "web-105 2": 3 });
    expect(receipt).toMatchObject({ revision: 2, message: expect.stringContaining(change) });
    expect(cloud.historyOf("web").at(-1).change).toBe(change);
    expect(cloud.statusOf("web")).toMatchObject({
      warnings: [],
      rollout: { change },
      template: { from: "v1", released: { image: image("web-105"), metadata: { tag: "2" } } },
    });
    const told = cloud.events.filter(({ type }) => type.startsWith("drover.rollout."));
    expect(told.map(({ type }) => type)).not.toContain("drover.rollout.paused");
    expect(told.at(-1).data).toMatchObject({ change, message: expect.stringContaining(change) });
  });

  test("twice makes one template and one revision, however Compute spells its links", async () => {
    const cloud = await shopWith(madeGroup());
    const first = await release(cloud, { image: image("web-105") });
    cloud.addFault({ type: "odd-answers", betaLinks: true, projectNumbers: true });
    cloud.forget();

    const second = await release(cloud, { image: `https://www.googleapis.com/compute/v1/${image("web-105")}` });

    expect(second.revision).toBe(first.revision);
    expect(cloud.writes).toEqual([]);
  });

  test("lies over the manifest key by key, until the manifest changes that key", async () => {
    const cloud = await shopWith(madeGroup({ metadata: { tag: "1" } }));
    await release(cloud, { image: image("web-105") });
    await release(cloud, { metadata: { tag: "2" } });

    await applied(cloud, madeGroup({ from: "v1", metadata: { tag: "1" }, labels: { tier: "a" } }));
    expect(tallyOf(cloud, imageAndTag)).toEqual({ "web-105 2": 3 });
    expect(cloud.statusOf("web").warnings).toEqual([]);

    const next = madeGroup({ from: "v1", metadata: { tag: "3" } });
    expect(await plan(cloud, next)).toMatchObject({
      warnings: [expect.stringContaining("clears what releases had set (metadata tag)")],
      template: { manifest: { metadata: { tag: "3" } }, released: { image: image("web-105") } },
    });
    await applied(cloud, next);
    expect(tallyOf(cloud, imageAndTag)).toEqual({ "web-105 3": 3 });
  });

  test("is taken back by a rollback and by an undo, and retry tries it again", async () => {
    const cloud = await shopWith(madeGroup());
    await release(cloud, { metadata: { tag: "1" } });
    await release(cloud, { image: image("web-106") });
    expect(cloud.statusOf("web").attention.message).toContain("(image web-104 → web-106) failed");
    expect(await release(cloud, { image: image("web-106") })).toMatchObject({ reason: "RolledBack" });

    await release(cloud, { metadata: { tag: "2" } });
    expect(tallyOf(cloud, imageAndTag)).toEqual({ "web-104 2": 3 });
    await cloud.send({ type: "rollout.undo", group: "web" });
    await cloud.settle();
    expect(cloud.statusOf("web")).toMatchObject({ warnings: [], template: { released: { metadata: { tag: "1" } } } });

    await cloud.send({ type: "rollout.retry", group: "web" });
    await cloud.settle();
    expect(tallyOf(cloud, imageAndTag)).toEqual({ "web-104 2": 3 });
    expect(cloud.historyOf("web").at(-1).change).toBe("metadata tag 1 → 2");
  });

  test("is cleared by a named template, as plan and the receipt say", async () => {
    const cloud = await shopWith(webGroup({ rollout: QUICK }));
    await release(cloud, { metadata: { tag: "2" } });

    const { warnings } = await plan(cloud, webGroup({ template: "base", rollout: QUICK }));
    const { message } = await release(cloud, { template: "base" });
    await release(cloud, { image: image("web-105") });

    for (const text of [warnings.join(), message])
      expect(text).toContain("clears what releases had set (metadata tag)");
    expect(tallyOf(cloud, imageAndTag)).toEqual({ "web-105 -": 3 });
  });

  test("adds to one under way, and when it comes late loses only the keys that a newer one set", async () => {
    const cloud = await shopWith(madeGroup());
    const key = cloud.keyOf("web");
    cloud.addFault({ type: "late-events", sources: ["command"], count: 1, by: "40s" });
    const late = { type: "rollout.start", group: key, image: image("web-105"), metadata: { tag: "old" } };
    cloud.world.publishJson(TOPICS.rollouts, late);
    await cloud.advance("10s");

    await start(cloud, { metadata: { tag: "new" } });
    await cloud.advance("1m");
    await cloud.settle();

    expect(tallyOf(cloud, imageAndTag)).toEqual({ "web-105 new": 3 });
  });

  test("waits out a freeze, unless it is a hotfix", async () => {
    const freeze = [{ start: "5 12 * * *", duration: "6h" }];
    const cloud = await shopWith(madeGroup({}, { rollout: { ...QUICK, freeze } }));
    await cloud.advance("10m");

    await release(cloud, { image: image("web-105") });
    expect([cloud.rolloutOf("web").phase, tallyOf(cloud)]).toEqual(["Frozen", { "web-104": 3 }]);
    await release(cloud, { image: image("web-105"), ignoreFreeze: true });
    expect(tallyOf(cloud)).toEqual({ "web-105": 3 });
  });

  test("as a hotfix takes no frozen release through the freeze", async () => {
    const freeze = [{ start: "5 12 * * *", duration: "6h" }];
    const cloud = await shopWith(madeGroup({}, { rollout: { ...QUICK, freeze } }));
    await cloud.advance("10m");
    await release(cloud, { image: image("web-105") });

    await release(cloud, { metadata: { tag: "fix" }, ignoreFreeze: true });

    expect(tallyOf(cloud, imageAndTag)).toEqual({ "web-104 fix": 3 });
  });

  test("a manifest's own change that fails is not tried again by the same manifest", async () => {
    const cloud = await shopWith(madeGroup());
    const bad = madeGroup({ image: image("web-106") });
    const { revision } = await applied(cloud, bad);
    cloud.forget();

    expect(await applied(cloud, bad)).toMatchObject({ accepted: true, revision });
    expect(cloud.writes).toEqual([]);
    expect(cloud.conditionOf("web", "Synced").reason).toBe("RolledBack");
    expect(cloud.statusOf("web").warnings).toEqual([
      expect.stringContaining("(image web-104 → web-106) was rolled back"),
    ]);
  });

  test("a group that does not use it reads no image, base or template whole", async () => {
    const cloud = await shopWith(webGroup());
    await applied(cloud, webGroup({ size: 4 }));
    const reads = cloud.calls.map(({ path }) => path).filter((path) => /Templates|images|machineTypes/.test(path));
    expect(reads).toEqual([`/compute/v1/${GLOBAL}/v1`]);
  });
});

describe("a family", () => {
  const patch = (cloud) => release(cloud, { image: FAMILY });

  test("in a manifest is resolved when the image changes, and never in between", async () => {
    const cloud = await shopWith(madeGroup({ image: FAMILY }));
    cloud.addImage("web-107", { family: "web" });

    await applied(cloud, madeGroup({ image: FAMILY, labels: { tier: "a" } }));
    await release(cloud, { metadata: { tag: "2" } });
    await cloud.send({ type: "schedule.override", group: "web", size: 4, for: "1h" });
    await cloud.settle();
    expect(tallyOf(cloud)).toEqual({ "web-104": 4 });

    await patch(cloud);
    expect(tallyOf(cloud)).toEqual({ "web-107": 4 });
    expect(cloud.statusOf("web").warnings).toEqual([]);
  });

  test("patches a group, and does nothing without a new image or when the newest was rolled back", async () => {
    const cloud = await shopWith(webGroup({ rollout: QUICK }));
    await patch(cloud);
    cloud.addImage("web-107", { family: "web", health: "failing" });
    await patch(cloud);
    await release(cloud, { metadata: { tag: "2" } });
    cloud.forget();

    expect(await patch(cloud)).toMatchObject({ accepted: true, message: expect.stringContaining("left out") });
    cloud.request("POST", `${image("web-107")}/deprecate`, { state: "DEPRECATED" });
    await cloud.advance("5s");
    expect(await patch(cloud)).toMatchObject({
      accepted: true,
      message: expect.stringContaining("already has web-104"),
    });
    expect(cloud.writes).toEqual([]);

    cloud.addImage("web-108", { family: "web" });
    await patch(cloud);
    expect(tallyOf(cloud, imageAndTag)).toEqual({ "web-108 2": 3 });
  });

  test("with no new image does not overtake a template that is rolling out", async () => {
    const manifest = madeGroup({}, { rollout: { steps: [{ canary: 1 }, { approve: true }] } });
    const cloud = await shopWith(manifest);
    await release(cloud, { template: "v1" });

    await release(cloud, { image: FAMILY }, keyOf(manifest));

    expect(cloud.rolloutOf("web")).toMatchObject({ template: "v1", phase: "AwaitingApproval" });
  });
});

test("a base's own metadata values are never told", async () => {
  const cloud = await shopWith(madeGroup());
  const receipts = [];
  for (const from of ["b1", "b2"]) {
    cloud.addTemplate(from, { properties: { metadata: { items: [{ key: "password", value: `secret-${from}` }] } } });
    receipts.push(await applied(cloud, madeGroup({ from })));
  }
  receipts.push(await release(cloud, { metadata: { password: "none" } }));

  expect(receipts[1].message).toContain("metadata password changed");
  expect(receipts[2].message).toContain("metadata password none");
  expect(JSON.stringify([receipts, cloud.events, cloud.logs, cloud.recordOf("web")])).not.toContain("secret-b");
});

describe("after a change to spec.template is undone", () => {
  async function undone() {
    const cloud = await shopWith(madeGroup());
    await applied(cloud, madeGroup({ image: image("web-105") }));
    await cloud.send({ type: "rollout.undo", group: "web" });
    await cloud.settle();
    return cloud;
  }
  const TAG = { metadata: { tag: "2" } };

  test("a release of another value is refused until the manifest is reverted", async () => {
    const cloud = await undone();

    expect(await release(cloud, TAG)).toMatchObject({
      reason: "RolledBack",
      message: expect.stringContaining("web-105"),
    });
    expect(tallyOf(cloud, imageAndTag)).toEqual({ "web-104 -": 3 });

    await applied(cloud, madeGroup());
    await release(cloud, TAG);
    expect(tallyOf(cloud, imageAndTag)).toEqual({ "web-104 2": 3 });
  });

  test("a script is not taken for the one before it, which status shows alike", async () => {
    const running = (version) => madeGroup({ metadata: { "startup-script": `#!/bin/sh\nrun app:${version}` } });
    const cloud = await shopWith(running(1));
    for (const version of [2, 3]) await applied(cloud, running(version));
    await cloud.send({ type: "rollout.undo", group: "web" });
    await cloud.settle();

    expect(await release(cloud, TAG)).toMatchObject({ reason: "RolledBack" });
    expect(tallyOf(cloud, (vm) => vm.metadata["startup-script"].at(-1))).toEqual({ 2: 3 });
  });

  test("a release that changes nothing is accepted once the image has been released by name", async () => {
    const cloud = await undone();
    await release(cloud, { ...TAG, image: image("web-105") });

    expect(await release(cloud, TAG)).toMatchObject({ accepted: true });
    expect(tallyOf(cloud, imageAndTag)).toEqual({ "web-105 2": 3 });
  });

  test("a hotfix in between does not let it through", async () => {
    const cloud = await undone();
    await release(cloud, { metadata: { tag: "1" }, ignoreFreeze: true });

    expect(await release(cloud, TAG)).toMatchObject({ reason: "RolledBack" });
    expect(tallyOf(cloud, imageAndTag)).toEqual({ "web-104 1": 3 });
  });

  test("a pipeline stops at that group, and goes on once the manifest is reverted", async () => {
    const member = (name, template) => madeGroup(template, { name, location: ZONE, labels: { env: name } });
    const cloud = await shopWith([member("staging"), member("prod")]);
    await applied(cloud, member("prod", { image: image("web-105") }));
    await cloud.send({ type: "rollout.undo", group: "prod" });
    await cloud.settle();
    const shop = await addPipeline(cloud, pipeline(STAGES));

    await shop.release("start", TAG);
    await cloud.advance("2h");
    expect((await shop.status()).release.message).toContain("revert it there");
    expect(tallyOf(cloud, imageAndTag, "prod")).toEqual({ "web-104 -": 3 });

    await applied(cloud, member("prod"));
    await shop.release("resume");
    await cloud.advance("2h");
    expect(tallyOf(cloud, imageAndTag, "prod")).toEqual({ "web-104 2": 3 });
  });

  test.each([
    ["names the image again", { ...TAG, image: image("web-105") }, "web-105 2"],
    ["names another image", { ...TAG, image: image("web-104") }, "web-104 2"],
    ["is a hotfix", { ...TAG, ignoreFreeze: true }, "web-104 2"],
  ])("a release that %s goes ahead", async (_how, fields, runs) => {
    const cloud = await undone();

    await release(cloud, fields);

    expect(tallyOf(cloud, imageAndTag)).toEqual({ [runs]: 3 });
  });
});
