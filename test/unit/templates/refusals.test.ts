import { describe, expect, test } from "vitest";
import { parseManifest } from "../../../shared/manifest/validation/parse.ts";
import { group, webGroup } from "../../support/cloud.ts";
import {
  applied,
  copiesIn,
  image,
  imageAndTag,
  madeGroup,
  plan,
  QUICK,
  release,
  shopWith,
  start,
  tallyOf,
} from "./support.ts";

const big = (kib) => "x".repeat(kib * 1024);
const bootDisk = (fields) => ({ properties: { disks: [{ boot: true, deviceName: "boot", ...fields }] } });

async function shopWithOddities(manifest) {
  const cloud = await shopWith(manifest);
  cloud.addImage("huge", { diskSizeGb: 50 });
  cloud.addImage("old");
  cloud.request("POST", `${image("old")}/deprecate`, { state: "OBSOLETE" });
  cloud.addTemplate("small", bootDisk({ initializeParams: { diskSizeGb: "20" } }));
  cloud.addTemplate("attached", bootDisk({ source: "golden-disk" }));
  cloud.addTemplate("keyed", bootDisk({ diskEncryptionKey: { sha256: "abc" } }));
  cloud.addTemplate("wordy", {
    properties: { metadata: { items: ["a", "b"].map((key) => ({ key, value: big(200) })) } },
  });
  cloud.addTemplate("local", {
    project: "platform",
    ...bootDisk({ initializeParams: { sourceImage: "global/images/x" } }),
  });
  await cloud.advance("5s");
  return cloud;
}

test.each([
  [{ image: image("web-999") }, "UnknownImage", "gcloud compute images list --project shop-images"],
  [{ image: image("family/none") }, "UnknownImage", "has only deprecated images"],
  [{ image: image("old") }, "ImageNotUsable", "is OBSOLETE"],
  [{ image: image("huge"), from: "small" }, "ImageNotUsable", "needs 50 GB"],
  [{ machineType: "n2-standard-3" }, "UnknownMachineType", "gcloud compute machine-types list"],
  [{ from: "none" }, "UnknownTemplate", "base template"],
  [{ from: "attached" }, "CannotCopy", "existing disk golden-disk"],
  [{ from: "keyed" }, "CannotCopy", "Cloud KMS"],
  [{ from: "projects/platform/global/instanceTemplates/local", image: undefined }, "CannotCopy", "with no project"],
  [{ from: "wordy", metadata: { c: big(200) } }, "MetadataTooLarge", "Cloud Storage"],
])("case %#: a manifest is refused by plan and by apply, as $1", async (template, reason, fix) => {
  for (const existing of [madeGroup(), undefined]) {
    const cloud = await shopWithOddities(existing);
    const refusal = { reason, message: expect.stringContaining(fix) };

    expect((await plan(cloud, madeGroup(template))).refusals).toMatchObject([refusal]);
    expect(await applied(cloud, madeGroup(template))).toMatchObject({ accepted: false, ...refusal });
    expect(cloud.writes).toEqual([]);
  }
});

test.each([
  [{ image: image("web-999") }, "UnknownImage"],
  [{ machineType: "large" }, "UnknownMachineType"],
  [{}, "Invalid"],
  [{ metadata: {} }, "Invalid"],
  [{ template: "v1", image: "web-105" }, "Invalid"],
  [{ image: "debian-cloud/debian-12" }, "Invalid"],
  [{ metadata: { tag: "é".repeat(140_000) } }, "Invalid"],
])("case %#: a release is refused as $1", async (fields, reason) => {
  const cloud = await shopWith(webGroup());
  expect(await release(cloud, fields)).toMatchObject({ accepted: false, reason });
  expect(cloud.writes).toEqual([]);
});

test("an image that Drover may not use is refused with the role to grant", async () => {
  const cloud = await shopWith(webGroup());
  cloud.addFault({ type: "api-error", path: "shop-images", status: 403, message: "Required 'compute.images.get'" });

  expect(await release(cloud, { image: image("web-105") })).toMatchObject({
    reason: "ImageNotUsable",
    message: expect.stringContaining("grant roles/compute.imageUser in shop-images"),
  });
});

test("a manifest names one source for its template, and static versions take no release", async () => {
  const paths = (manifest) => parseManifest(manifest).problems.map(({ path }) => path.join("."));
  const both = { ...webGroup(), spec: { ...webGroup().spec, template: { from: "base" } } };
  expect(paths(both)).toEqual(["spec.manager.instanceTemplate"]);
  expect(paths(madeGroup({ from: undefined }))).toEqual(["spec.template.from"]);
  expect(paths(madeGroup({ from: "regions/us-east1/instanceTemplates/base" }))).toEqual(["spec.template.from"]);
  expect(paths(madeGroup({}, { management: { initOnly: ["manager.instanceTemplate"] } }))).toEqual([
    "spec.management.initOnly.0",
  ]);

  const cloud = await shopWith(group({ size: 1, manager: { versions: [{ instanceTemplate: "v1" }] } }));
  expect(await start(cloud, { image: image("web-105") })).toMatchObject({ reason: "NoTemplate" });
});

describe("a release that could have no effect", () => {
  const common = { allInstancesConfig: { properties: { metadata: { tag: "1" } } } };

  test("is refused", async () => {
    const instances = { "web-0": { preservedState: { metadata: { role: "primary" } } } };
    const statefulPolicy = { preservedState: { disks: { "persistent-disk-0": { autoDelete: "NEVER" } } } };
    const cloud = await shopWith(
      group({ template: "v1", instances, rollout: QUICK, manager: { ...common, statefulPolicy } }),
    );

    const answers = [];
    for (const fields of [{ metadata: { tag: "2" } }, { metadata: { role: "x" } }, { image: image("web-105") }]) {
      answers.push(await release(cloud, fields));
    }

    expect(answers).toMatchObject([
      { reason: "NoEffect", message: expect.stringContaining("allInstancesConfig") },
      { reason: "NoEffect", message: expect.stringContaining("config of web-0") },
      { reason: "StatefulBootDisk" },
    ]);
    expect(cloud.writes).toEqual([]);
  });

  test("does not include moving a key from allInstancesConfig to spec.template", async () => {
    const cloud = await shopWith(madeGroup({}, { manager: common }));

    expect(await applied(cloud, madeGroup({ metadata: { tag: "2" } }))).toMatchObject({ accepted: true });

    expect(tallyOf(cloud, imageAndTag)).toEqual({ "web-104 2": 3 });
  });
});

test("a base that is gone raises attention and refuses releases, but stops no rollback", async () => {
  const cloud = await shopWith(madeGroup());
  await release(cloud, { image: image("web-105") });
  cloud.simulator.deleteTemplate("shop-prod", "base");

  await cloud.advance("70m");
  expect(cloud.statusOf("web").attention).toMatchObject({ reason: "BaseTemplateGone" });
  expect(await start(cloud, { metadata: { tag: "2" } })).toMatchObject({ reason: "UnknownTemplate" });
  await cloud.send({ type: "rollout.undo", group: "web" });
  await cloud.settle();

  expect(tallyOf(cloud)).toEqual({ "web-104": 3 });
});

test.each([
  ["in steps", QUICK],
  ["with no steps", undefined],
])("a full quota holds a release %s, says so, and lets it go on", async (_name, rollout) => {
  const manager = rollout ? {} : { updatePolicy: { type: "PROACTIVE" } };
  const cloud = await shopWith(madeGroup({}, { rollout, manager }));
  cloud.addFault({ type: "template-quota", limit: 3 });

  const receipt = await start(cloud, { image: image("web-105") });
  await cloud.advance("2h");
  await cloud.settle();

  const held = { reason: "TemplateQuota", message: expect.stringContaining("raise the quota") };
  expect(cloud.outcomeOf(receipt)).toMatchObject({ state: "held", ...held });
  expect(cloud.statusOf("web").attention).toMatchObject(held);
  const told = cloud.events.filter(({ data }) => data.reason === "TemplateQuota").map(({ type }) => type);
  expect(told).toEqual([...(rollout ? ["drover.rollout.paused"] : []), "drover.group.needsAttention"]);
  expect(cloud.vmLog("web")).toEqual([]);

  cloud.request("DELETE", "projects/shop-prod/global/instanceTemplates/v1");
  await cloud.advance("20m");
  expect(tallyOf(cloud)).toEqual({ "web-105": 3 });
});

describe("a release that is accepted while Compute cannot be read", () => {
  async function unread(...commands) {
    const cloud = await shopWith(madeGroup());
    cloud.addFault({ type: "api-error", method: "GET", count: 1000 });
    const receipts = [];
    for (const command of commands)
      receipts.push(await cloud.send({ type: "rollout.start", group: "web", ...command }));
    expect(receipts.filter(({ accepted }) => !accepted)).toEqual([]);
    cloud.clearFaults();
    await cloud.advance("30m");
    return { cloud, outcomes: receipts.map((receipt) => cloud.outcomeOf(receipt)) };
  }

  test("starts later, together with any other, and its sender learns how it ended", async () => {
    const good = await unread({ image: image("web-105") }, { metadata: { tag: "2" } });
    expect(tallyOf(good.cloud, imageAndTag)).toEqual({ "web-105 2": 3 });
    expect(good.outcomes).toMatchObject([{ state: "done" }, { state: "done" }]);

    expect((await unread({ image: image("web-106") })).outcomes).toMatchObject([
      { state: "failed", releaseFailed: true },
    ]);
  });

  test("is held to the same rules, and the next release takes its place", async () => {
    const { cloud, outcomes } = await unread({ image: image("web-999") });
    expect(outcomes).toMatchObject([{ state: "failed", reason: "UnknownImage" }]);
    expect(cloud.writes).toEqual([]);

    await release(cloud, { metadata: { tag: "2" } });
    expect(tallyOf(cloud, imageAndTag)).toEqual({ "web-104 2": 3 });
  });

  test("can be aborted or paused before it has a revision", async () => {
    const aborted = await unread({ image: image("web-105") }, { type: "rollout.abort", rollout: 1 });
    expect(aborted.outcomes).toMatchObject([{ state: "failed", reason: "Aborted" }, { state: "done" }]);
    expect(copiesIn(aborted.cloud)).toHaveLength(1);

    const paused = await unread({ image: image("web-105") }, { type: "rollout.pause", rollout: 1 });
    expect(paused.outcomes).toMatchObject([{ state: "held" }, { state: "done" }]);
    expect(tallyOf(paused.cloud)).toEqual({ "web-104": 3 });
  });
});

test("an image that Drover can read but may not use changes no VM, and the group gives the role to grant", async () => {
  const cloud = await shopWith(madeGroup());
  const message = `Required 'compute.images.useReadOnly' permission for '${image("web-105")}'`;
  cloud.addFault({ type: "api-error", method: "POST", path: "instanceTemplates", status: 403, message, count: 1000 });
  const before = cloud.vms("web");

  await release(cloud, { image: image("web-105") });

  expect(cloud.vms("web")).toEqual(before);
  expect(cloud.statusOf("web").attention.message).toContain("grant roles/compute.imageUser in shop-images");
});

test("when the image that the manifest's family meant is gone, releasing the family is the fix", async () => {
  const cloud = await shopWith(madeGroup({ image: image("family/web") }));
  cloud.addImage("web-107", { family: "web" });
  cloud.request("DELETE", image("web-104"));
  await cloud.advance("10s");

  expect((await release(cloud, { metadata: { tag: "2" } })).message).toContain(`--image ${image("family/web")}`);
  await release(cloud, { image: image("family/web") });
  await release(cloud, { metadata: { tag: "2" } });
  expect(cloud.vms("web").map(imageAndTag)).toEqual(Array(3).fill("web-107 2"));
});
