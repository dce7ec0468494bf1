import { describe, expect, test } from "vitest";
import { TOPICS } from "../../../shared/model/commands.ts";
import { dbGroup } from "../../support/cloud.ts";
import {
  addPipeline,
  member,
  PIPELINE,
  phasesOf,
  pipeline,
  pipelineWith,
  running,
  STAGES,
  withStage,
} from "../../support/pipelines.ts";

const HOOK = "https://ops.example.com/check";
const picky = (name, options = {}) =>
  member(name, { ...options, rollout: { checks: [{ name: "smoke", webhook: HOOK }], ...options.rollout } });
const rejects = (cloud, ...templates) =>
  cloud.onWebhook(HOOK, ({ template }) => (templates.includes(template) ? 409 : 200));
const SLOW = { rollout: { steps: [{ canary: 1 }, { bake: "1h" }] } };

test("after a failure each moved group runs what it ran before, through a freeze, and no other is touched", async () => {
  const freeze = [{ start: "12 12 * * *", duration: "9h" }];
  const staging = member("staging", { template: "nightly", rollout: { freeze } });
  const { cloud, release, until, status } = await pipelineWith([staging, "prod-a", picky("prod-b"), "prod-c"]);
  rejects(cloud, "v2");

  await release("start", { template: "v2" });
  await until("RollingBack");
  expect(cloud.now).toBeGreaterThan(Date.parse("2027-01-04T12:06:00Z"));
  const ended = await until("RolledBack", 30);

  expect(running(cloud)).toEqual({ staging: "nightly", "prod-a": "v1", "prod-b": "v1", "prod-c": "v1" });
  expect(cloud.vmLog("prod-c")).toEqual([]);
  expect(phasesOf(ended)).toEqual({
    staging: "RolledBack",
    "prod-a": "RolledBack",
    "prod-b": "RolledBack",
    "prod-c": "LeftAlone",
  });
  expect(ended.message).toMatch(/prod-b in stage prod: check smoke failed.*3 groups went back; left alone: .*prod-c$/);
  expect((await status()).attention).toMatchObject({ level: "warning", reason: "CheckFailed" });
});

test("undo takes a finished release back, but leaves a group that someone has moved on or that already had it", async () => {
  const { cloud, release, until } = await pipelineWith(["staging", "prod-a", member("prod-b", { template: "v2" })]);
  await release("start", { template: "v2" });
  await until("Succeeded");
  await cloud.send({ type: "rollout.start", group: "prod-a", template: "hotfix" });
  await cloud.settle();
  expect(await release("abort")).toMatchObject({ accepted: false, reason: "NoRelease" });

  await release("undo");
  const ended = await until("RolledBack");

  expect(running(cloud)).toEqual({ staging: "v1", "prod-a": "hotfix", "prod-b": "v2" });
  expect(ended.stages[1].groups.map(({ reason }) => reason)).toEqual(["MovedElsewhere", "NeverMoved"]);
  await release("undo");
  await cloud.advance("30m");
  expect(running(cloud)["prod-a"]).toBe("hotfix");
});

test("an image that was taken back can be released again by name, but its family leaves it out", async () => {
  const { cloud, release, until } = await pipelineWith(["staging", "prod"]);
  const image = cloud.addImage("web-105", { family: "web" });
  await release("start", { image });
  await cloud.advance("2m");
  await release("abort");
  await until("RolledBack");

  const monthly = await release("start", { image: "projects/shop-images/global/images/family/web" });
  expect(monthly).toMatchObject({ accepted: true, message: expect.stringContaining("left out") });
  await release("start", { image });
  await until("Succeeded");

  expect(running(cloud, "image")).toEqual({ staging: "web-105", prod: "web-105" });
});

test.each([
  ["abort of the running member", "prod", "rollout.abort"],
  ["undo in a stage that has passed", "staging", "rollout.undo"],
])("a person's %s fails the release", async (_name, group, type) => {
  const { cloud, release, until } = await pipelineWith(["staging", member("prod", SLOW)]);
  await release("start", { template: "v2" });
  await cloud.advance("20m");

  await cloud.send({ type, group });

  await until("RollingBack", 0.5);
  await until("RolledBack");
  expect(running(cloud)).toEqual({ staging: "v1", prod: "v1" });
});

test("a group that someone moves in mid-release keeps their template until a resume", async () => {
  const { cloud, release, until } = await pipelineWith(["staging", "prod"]);
  await release("start", { template: "v2" });
  await cloud.advance("1m");
  await cloud.send({ type: "rollout.start", group: "staging", template: "hotfix" });
  await cloud.advance("1h");
  expect(await until("Paused")).toMatchObject({ reason: "MovedElsewhere" });
  expect(running(cloud)).toEqual({ staging: "hotfix", prod: "v1" });

  await release("resume");
  await until("Succeeded");
  await release("undo");
  await until("RolledBack");

  expect(running(cloud)).toEqual({ staging: "hotfix", prod: "v1" });
});

test("a resume that comes while someone's rollout is still under way waits for that to end", async () => {
  const { cloud, release, until } = await pipelineWith([member("staging", SLOW), "prod"]);
  await release("start", { template: "v2" });
  await cloud.advance("1m");
  await cloud.send({ type: "rollout.start", group: "staging", template: "hotfix" });
  await until("Paused");

  await release("resume");
  await cloud.advance("30m");
  expect(running(cloud).staging).toBe("hotfix,v1");

  await until("Succeeded");
  expect(running(cloud)).toEqual({ staging: "v2", prod: "v2" });
});

test("a sleeping group goes back on waking, and blocks neither the end nor the next release", async () => {
  const schedules = [{ name: "nap", start: "30 12 * * *", duration: "5h", standby: "stop" }];
  const staging = dbGroup({ name: "staging", size: 2, labels: { env: "staging" }, schedules, rollout: {} });
  const { cloud, release, until } = await pipelineWith(
    [staging, member("prod", SLOW)],
    withStage("staging", { wake: true }),
  );
  await release("start", { template: "v2" });
  await cloud.advanceTo("2027-01-04T12:45:00Z");

  await release("abort");
  expect(phasesOf(await until("RolledBack", 15))).toEqual({ staging: "Asleep", prod: "RolledBack" });
  expect(cloud.vms("staging").map(({ status }) => status)).toEqual(["TERMINATED", "TERMINATED"]);

  await release("start", { template: "v3" });
  await until("Succeeded", 120);
  await release("undo");
  await cloud.advance("6h");
  expect(running(cloud)).toEqual({ staging: "v1", prod: "v1" });
});

test("a stateful group waits for a person after a failure, and goes back at their abort", async () => {
  const db = dbGroup({ name: "staging", labels: { env: "staging" }, rollout: { steps: [{ canary: 1 }] } });
  const { cloud, release, until, status } = await pipelineWith([db, picky("prod")]);
  rejects(cloud, "v2");
  await release("start", { template: "v2" });

  expect(await until("Paused")).toMatchObject({ reason: "AwaitingPerson", releaseFailed: true });
  await cloud.advance("1h");
  expect(running(cloud)).toEqual({ staging: "v2", prod: "v1" });
  expect((await status()).attention).toMatchObject({
    level: "critical",
    next: expect.arrayContaining(["drover release abort shop-prod/web --release 1"]),
  });

  await release("abort");
  await until("RolledBack");
  expect(running(cloud)).toEqual({ staging: "v1", prod: "v1" });
});

test("a failure's rollback respects a group's pause, and a person's goes through it", async () => {
  const { cloud, release, until } = await pipelineWith(
    ["staging", picky("prod")],
    withStage("prod", { approve: true }),
  );
  rejects(cloud, "v2");
  await release("start", { template: "v2" });
  await until("AwaitingApproval");
  await cloud.send({ type: "group.pause", group: "staging" });
  await release("promote");

  expect(await until("Paused")).toMatchObject({ reason: "GroupPaused" });
  expect(running(cloud).staging).toBe("v2");

  await release("abort");
  await until("RolledBack");
  expect(running(cloud)).toEqual({ staging: "v1", prod: "v1" });
});

test("with onFailure stop, rollouts halt where they are until an undo", async () => {
  const groups = ["staging", member("prod-a", SLOW), picky("prod-b")];
  const { cloud, release, until } = await pipelineWith(groups, withStage("prod", { maxParallel: 2 }), {
    onFailure: "stop",
  });
  rejects(cloud, "v2");
  await release("start", { template: "v2" });

  await until("Failed");
  await cloud.advance("3h");
  expect(running(cloud)).toEqual({ staging: "v2", "prod-a": "v1,v2", "prod-b": "v1" });

  await release("undo");
  await until("RolledBack");
  expect(running(cloud)).toEqual({ staging: "v1", "prod-a": "v1", "prod-b": "v1" });
});

test("a start that comes after its release was withdrawn is refused", async () => {
  const { cloud, release, until, record } = await pipelineWith(["staging", "prod"]);
  await release("start", { template: "v2" });
  cloud.addFault({ type: "late-events", sources: ["sweep"], by: "10m", count: 1 });
  await cloud.advance("3s");
  const { sent } = (await record()).current.stages[0].members[0];
  expect(sent.type).toBe("member.start");

  await release("abort");
  await until("RolledBack", 1);
  await cloud.advance("1h");

  expect(cloud.vmLog("staging")).toEqual([]);
  expect(await cloud.world.store.getReceipt(TOPICS.rollouts, `pipeline:${PIPELINE}/${sent.serial}`)).toMatchObject({
    reason: "Superseded",
  });
});

test("the tick stands in when every timer and hint is lost", async () => {
  const { cloud, release, until } = await pipelineWith(["staging", "prod"]);
  cloud.addFault({ type: "lost-events", sources: ["timer", "audit"] });

  await release("start", { template: "v2" });
  await until("Succeeded", 60);

  expect(running(cloud)).toEqual({ staging: "v2", prod: "v2" });
});

describe("one release runs at a time", () => {
  test("the newest waits its turn, and supersedes the one that waited", async () => {
    const { cloud, release, status, record } = await pipelineWith(["staging", "prod"]);
    for (const template of ["v2", "v3", "v4"]) await release("start", { template });
    expect(await status()).toMatchObject({ release: { number: 1 }, waiting: { number: 3, phase: "Pending" } });

    await cloud.advance("1h");

    expect(running(cloud)).toEqual({ staging: "v4", prod: "v4" });
    expect(new Set(cloud.vmLog("prod", "created").map(({ template }) => template))).toEqual(new Set(["v2", "v4"]));
    expect((await record()).past.map(({ phase }) => phase)).toEqual(["Succeeded", "Superseded"]);
  });

  test("the same start again is the same release, and a lower build number is refused", async () => {
    const { release } = await pipelineWith(["staging", "prod"]);
    await release("start", { template: "v2", sequence: 7 });

    expect(await release("start", { template: "v2", sequence: 7 })).toMatchObject({ accepted: true, revision: 1 });
    expect(await release("start", { template: "v0", sequence: 6 })).toMatchObject({ reason: "Superseded" });
  });

  test("after a failure the one that waited needs a resume", async () => {
    const { cloud, release, status } = await pipelineWith([picky("staging"), "prod"]);
    rejects(cloud, "v2");
    for (const template of ["v2", "v3"]) await release("start", { template });

    await cloud.advance("2h");
    expect(running(cloud)).toEqual({ staging: "v1", prod: "v1" });
    expect((await status()).attention.next).toContain("drover release resume shop-prod/web --release 2");

    await release("resume");
    await cloud.advance("1h");
    expect(running(cloud)).toEqual({ staging: "v3", prod: "v3" });
  });

  test("--replace takes over from stage one, and its failure goes back to before the release that it replaced", async () => {
    const { cloud, release, until } = await pipelineWith([picky("staging"), "prod-a", member("prod-b", SLOW)]);
    rejects(cloud, "v3");
    await release("start", { template: "v2" });
    await cloud.advance("30m");
    expect(running(cloud)).toEqual({ staging: "v2", "prod-a": "v2", "prod-b": "v1,v2" });

    await release("start", { template: "v3", replace: true });

    expect(await until("RolledBack", 30)).toMatchObject({ number: 2 });
    expect(running(cloud)).toEqual({ staging: "v1", "prod-a": "v1", "prod-b": "v1" });
  });

  test("a way back outlasts more than ten releases that replace each other", async () => {
    const { cloud, release, until } = await pipelineWith(["staging", "prod"], withStage("prod", { approve: true }));
    await cloud.send({ type: "rollout.start", group: "staging", metadata: { build: "0" } });
    await cloud.settle();
    for (let build = 1; build <= 12; build++) {
      await release("start", { metadata: { build: String(build) }, replace: true });
      await until("AwaitingApproval");
    }

    await release("abort");
    await until("RolledBack");

    expect(cloud.vms("staging").map(({ metadata }) => metadata.build)).toEqual(["0", "0"]);
  });

  test("a pipeline is deleted only between releases, and counts on when it is made again", async () => {
    const { cloud, release, until } = await pipelineWith(["staging", "prod"]);
    const remove = () => cloud.send({ type: "pipeline.delete", pipeline: PIPELINE });
    await release("start", { template: "v2" });
    expect(await remove()).toMatchObject({ accepted: false, reason: "ReleaseUnderWay" });
    await until("Succeeded");

    expect(await remove()).toMatchObject({ accepted: true });
    expect(await release("start", { template: "v3" })).toMatchObject({ reason: "NotManaged" });
    await addPipeline(cloud, pipeline(STAGES));
    await release("start", { template: "v3" });

    expect(await until("Succeeded")).toMatchObject({ number: 2 });
  });
});

test("two pipelines that want the same groups in opposite orders both finish, one after the other", async () => {
  const groups = ["shop-prod/us-central1-a/prod-a", "shop-prod/us-central1-a/prod-b"];
  const { cloud, until } = await pipelineWith(["prod-a", "prod-b"], [{ name: "all", groups }]);
  const other = await addPipeline(cloud, pipeline([{ name: "all", groups: groups.toReversed() }], {}, "patches"));
  // Each pipeline's second claim is late, so each gets one group.
  const claim = (name, metadata) =>
    cloud.world.publishJson(TOPICS.rollouts, { type: "release.start", pipeline: name, metadata });
  const { wake } = cloud.world.ports.messenger;
  let delayed = 0;
  cloud.world.ports.messenger.wake = (wakeups) =>
    wake(wakeups.length === 2 && delayed++ < 2 ? wakeups.slice(0, 1) : wakeups);

  claim(PIPELINE, { build: "2" });
  claim("shop-prod/patches", { kernel: "6" });
  await cloud.advance("1s");
  expect(groups.map((group) => Object.keys(cloud.recordOf(group).pipelines))).toEqual([
    [PIPELINE],
    ["shop-prod/patches"],
  ]);

  await until("Succeeded");
  await other.until("Succeeded");
  for (const group of groups)
    expect(cloud.vms(group)).toMatchObject(Array(2).fill({ metadata: { build: "2", kernel: "6" } }));
});

test("a pipeline or a listed group outside the deployment is refused", async () => {
  const { cloud } = await pipelineWith(["staging", "prod"], STAGES, {}, { settings: { projects: ["shop-prod"] } });
  const manifest = pipeline([{ name: "eu", groups: ["shop-eu/europe-west1/web"] }]);

  expect(await cloud.send({ type: "pipeline.apply", manifest })).toMatchObject({
    reason: "ProjectNotManaged",
    pipeline: PIPELINE,
  });
});

test("nobody can send a pipeline's own commands on a command topic", async () => {
  const { cloud } = await pipelineWith(["staging", "prod"]);
  const claim = {
    type: "member.claim",
    group: cloud.keyOf("prod"),
    pipeline: PIPELINE,
    release: 1,
    serial: 99,
    savedAt: cloud.now,
    paused: false,
  };

  expect(await cloud.publish(TOPICS.rollouts, claim)).toMatchObject({ reason: "Invalid" });
  expect(cloud.recordOf("prod").pipelines).toBeUndefined();
});
