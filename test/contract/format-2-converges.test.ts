// scripts/format-fixture/story.ts says what these groups were doing at 12:40, when the fixture was written.
import { expect, test } from "vitest";
import { describeReleases } from "../../shared/decide/pipeline/describe.ts";
import { describeGroup } from "../../shared/decide/views/describe.ts";
import { durationMs, MINUTE, SECOND } from "../../shared/time/duration.ts";
import { isDown, webGroup, ZONE } from "../support/cloud.ts";
import { deliverLate } from "../support/late.ts";
import { running } from "../support/pipelines.ts";
import { statuses, story } from "../support/stateful.ts";
import { storedFixture } from "../support/stored-fixture.ts";
import { takeOver } from "../support/take-over.ts";

const SHOP = "shop-prod/shop";
const nameOf = (group) => group.split("/")[2];
const image = (name) => `projects/shop-images/global/images/${name}`;

const fixture = storedFixture(2);
const stored = Object.fromEntries(fixture.storedGroups().map(({ record }) => [nameOf(record.group), record]));

const statusOf = async (cloud, name) => describeGroup((await cloud.world.store.load(stored[name].group)).record).status;
const releasesOf = async (cloud, pipeline) =>
  describeReleases((await cloud.world.store.pipelines.load(pipeline)).record);
const phasesOf = async (cloud, pipeline) => (await releasesOf(cloud, pipeline)).map(({ phase }) => phase);

/** The groups whose VMs anything has happened to, beyond the two that had work in hand. */
const disturbed = (cloud) =>
  Object.keys(stored)
    .filter((name) => !["db", "large"].includes(name) && cloud.vmLog(stored[name].group).length > 0)
    .sort();

test("left alone, the work in hand is finished once, and nothing else is changed or announced", async () => {
  const cloud = await takeOver(2);
  const down = cloud.track("db", (vms) => vms.filter(isDown).length);

  await cloud.advance("75m");

  expect(story(cloud, "db")).toEqual(["restarted db-1"]);
  const warmAt = stored.db.live.disrupted["db-0"].stageAt + durationMs(stored.db.intent.spec.disruption.minReady);
  expect((cloud.vmLog("db")[0].time - warmAt) / MINUTE).toSatisfy((late) => late >= 0 && late < 2);
  expect(down.max).toBe(1);
  expect(story(cloud, "large")).toEqual(["created large-1"]);
  expect(cloud.writes.map(({ path }) => path.split("/").at(-2))).toEqual(["db"]);
  expect(disturbed(cloud)).toEqual([]);
  expect(cloud.events.filter(({ subject }) => !/\/(db|large)$/.test(subject))).toEqual([]);

  for (const name of Object.keys(stored).filter((name) => !stored[name].intent.deletion)) {
    const status = await statusOf(cloud, name);
    const reads = cloud.calls.filter(({ path }) => path.endsWith(`/${name}/listManagedInstances`));
    if (stored[name].dueAt < cloud.now) expect(reads, name).not.toEqual([]);
    expect([name, status.activity, status.drift]).toEqual([name, name === "web" ? "held" : "settled", undefined]);
  }
  expect((await statusOf(cloud, "broken")).attention).toMatchObject({ reason: "RolledBack" });
  expect(await phasesOf(cloud, SHOP)).toEqual(["Succeeded", "AwaitingApproval", "Pending"]);
});

test("the soak, the override and the sleep each end when they would have", async () => {
  const cloud = await takeOver(2);
  const { soak } = stored.api.pipelines["shop-prod/api"].claim.watch;
  const sleepers = cloud.vms("sleeper").map(({ id }) => id);

  await cloud.advance(stored.scaled.intent.override.until - MINUTE - cloud.now);
  expect(statuses(cloud, "scaled")).toEqual({ RUNNING: 6 });
  await cloud.advanceTo("2027-01-04T14:59:00Z");
  expect(statuses(cloud, "sleeper")).toEqual({ TERMINATED: 2 });
  await cloud.advance("10m");

  const [release] = await releasesOf(cloud, "shop-prod/api");
  const soakedAt = soak.wellAt + durationMs(soak.for) - soak.soakedMs;
  expect(release.phase).toBe("Succeeded");
  expect((Date.parse(release.finishedAt) - soakedAt) / MINUTE).toSatisfy((late) => late >= 0 && late < 5);
  expect(cloud.autoscalerOf("scaled").autoscalingPolicy).toMatchObject({
    mode: "ON",
    minNumReplicas: 2,
    maxNumReplicas: 4,
  });
  expect(statuses(cloud, "scaled")).toEqual({ RUNNING: 2 });
  expect(cloud.vms("sleeper")).toMatchObject(sleepers.map((id) => ({ id, healthy: true })));
  expect(disturbed(cloud)).toEqual(["scaled", "sleeper"]);
});

test("the release and the rollout at their gates are approved, and the waiting release takes its turn", async () => {
  const cloud = await takeOver(2);

  await cloud.send({ type: "release.promote", pipeline: SHOP, release: 2 });
  await cloud.send({ type: "rollout.promote", group: "web" });
  await cloud.advance("30m");

  expect(running(cloud, "image")).toMatchObject({ staging: "shop-3", prod: "shop-2" });
  expect(await phasesOf(cloud, SHOP)).toEqual(["Succeeded", "Succeeded", "AwaitingApproval"]);
  expect(cloud.templatesOf("web")).toEqual({ v2: 4 });
  expect(cloud.vmLog("web", "created")).toHaveLength(3);
  expect(disturbed(cloud)).toEqual(["prod", "staging", "web"]);
});

test("the releases are aborted, and each group that they reached goes back to what it ran", async () => {
  const cloud = await takeOver(2);

  await cloud.send({ type: "release.abort", pipeline: SHOP, release: 2 });
  await cloud.send({ type: "release.abort", pipeline: "shop-prod/api" });
  await cloud.advance("30m");

  expect(running(cloud, "image")).toMatchObject({ staging: "shop-1", prod: "shop-1" });
  expect(cloud.templatesOf("api")).toEqual({ v1: 2 });
  expect(disturbed(cloud)).toEqual(["api", "staging"]);
});

test("an older build is refused, and a newer one is laid over the values that were released", async () => {
  const cloud = await takeOver(2);
  const build = (sequence) =>
    cloud.send({ type: "rollout.start", group: "worker", image: image("job-3"), sequence, sequenceName: "build" });

  const older = await cloud.send({ type: "release.start", pipeline: SHOP, image: image("shop-0"), sequence: 100 });
  expect([older.reason, (await build(6)).reason, (await build(8)).reason]).toEqual([
    "Superseded",
    "Superseded",
    "Accepted",
  ]);
  await cloud.advance("30m");

  const vm = { image: "job-3", metadata: { tag: "blue" }, labels: { tier: "jobs" }, healthy: true };
  expect(cloud.vms("worker")).toMatchObject([vm, vm]);
  expect(disturbed(cloud)).toEqual(["worker"]);
});

test("an edit that comes late loses only the keys that the stored edit set", async () => {
  const cloud = await takeOver(2);
  const { group, intent } = stored.db;
  const instances = { "db-2": { preservedState: { metadata: { cache: "1g", role: "primary", rack: "b" } } } };

  const secondsSinceEdit = (cloud.now - intent.instances["db-2"].edits.keys[0].at) / SECOND;
  await deliverLate(cloud, secondsSinceEdit + 60, { type: "instance.edit", group, instances });
  await cloud.advance("45m");

  const { preservedState } = cloud.configsOf("db").find(({ name }) => name === "db-2");
  expect(preservedState.metadata).toEqual({ cache: "2g", rack: "b" });
  expect(cloud.vm("db", "db-2").disks.data).toBe("db-2-data");
});

test("the orphan gets back the size that was borrowed, and only a new command remakes the deleted group", async () => {
  const cloud = await takeOver(2);
  const old = webGroup({ name: "old", location: ZONE, size: 1 });

  await cloud.send({ type: "group.delete", group: "orphan", orphan: true, restore: true });
  await cloud.apply(old, { id: "create-old" });
  await cloud.advance("10m");
  expect(statuses(cloud, "orphan")).toEqual({ RUNNING: 2 });
  expect(disturbed(cloud)).toEqual(["orphan"]);

  await cloud.apply(old);
  await cloud.advance("10m");
  expect(cloud.templatesOf(stored.old.group)).toEqual({ v1: 1 });
});
