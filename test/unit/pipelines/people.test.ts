import { describe, expect, test } from "vitest";
import { dbGroup, webGroup, ZONE } from "../../support/cloud.ts";
import { member, PIPELINE, phasesOf, pipelineWith, running, withStage } from "../../support/pipelines.ts";

// What people do to a release's groups, and commands that come a second time.

const HOOK = "https://ops.example.com/check";
const SLOW = { steps: [{ canary: 1 }, { bake: "1h" }] };
const CHECKED = { ...SLOW, checks: [{ name: "smoke", webhook: HOOK }] };
const FAMILY = "projects/shop-images/global/images/family/web";

function tiered(name, tier, rollout = {}) {
  const manifest = member(name, { rollout });
  delete manifest.spec.manager.instanceTemplate;
  return { ...manifest, spec: { ...manifest.spec, template: { from: "v1", labels: { tier } } } };
}

describe("a change that builds on the release while its stage runs", () => {
  const changes = {
    "an apply": (cloud, rollout) => cloud.apply(tiered("prod", "b", rollout)),
    "a release of metadata": (cloud) => cloud.send({ type: "rollout.start", group: "prod", metadata: { log: "on" } }),
  };

  describe.each(Object.entries(changes))("%s", (_, change) => {
    async function joined(rollout, minutes = "20m", stages = undefined) {
      const driver = await pipelineWith(["staging", tiered("prod", "a", rollout)], stages);
      const { cloud, release } = driver;
      cloud.onWebhook(HOOK, () => 200);
      const before = running(cloud, "image");
      await release("start", { image: cloud.addImage("web-105") });
      await cloud.advance(minutes);
      expect(running(cloud, "image").prod).toContain("web-105");
      expect((await change(cloud, rollout)).accepted).toBe(true);
      await cloud.advance("5m");
      return { ...driver, before };
    }

    test("goes back with it", async () => {
      const { cloud, release, until, before } = await joined(SLOW);
      await release("abort");
      await until("RolledBack");
      await cloud.advance("2h");
      expect(running(cloud, "image")).toEqual(before);
    });

    test("goes back with it from the soak", async () => {
      const { cloud, release, until, before } = await joined({}, "30m", withStage("prod", { soak: "2h" }));
      await cloud.advance("20m");
      await release("abort");
      await until("RolledBack");
      expect(running(cloud, "image")).toEqual(before);
      expect(cloud.statusOf("prod").attention.next.join()).not.toContain("retry");
    });

    test.each(["abort", "undo"])("can be taken back alone by %s, in the soak", async (verb) => {
      const { cloud, until } = await joined(
        { steps: [{ canary: 1 }, { bake: "10m" }] },
        "40m",
        withStage("prod", { soak: "2h" }),
      );
      if (verb === "undo") await cloud.advance("20m");
      const [released, withChange] = cloud.historyOf("prod").slice(-2);
      expect(withChange.outcome).toBe(verb === "undo" ? "Succeeded" : "InProgress");

      await cloud.send({ type: `rollout.${verb}`, group: "prod" });

      await until("Succeeded");
      expect(running(cloud).prod).toBe(released.template);
      expect(running(cloud, "image")).toEqual({ staging: "web-105", prod: "web-105" });
    });

    test("joins it again when it is aborted and retried", async () => {
      const { cloud, release, until, before } = await joined(
        { steps: [{ canary: 1 }, { bake: "10m" }] },
        "40m",
        withStage("prod", { soak: "2h" }),
      );
      for (const type of ["rollout.abort", "rollout.retry"]) {
        await cloud.send({ type, group: "prod" });
        await cloud.advance("8m");
      }

      await release("abort");

      await until("RolledBack");
      await cloud.advance("1h");
      expect(running(cloud, "image")).toEqual(before);
    });

    test("fails it by failing", async () => {
      const { cloud, until, before } = await joined(CHECKED);
      cloud.onWebhook(HOOK, () => 409);
      expect(await until("RolledBack")).toMatchObject({ releaseFailed: true });
      expect(running(cloud, "image")).toEqual(before);
    });

    test("passes the stage with no resume", async () => {
      const { cloud, until } = await joined(SLOW);
      await until("Succeeded");
      expect(running(cloud, "image")).toEqual({ staging: "web-105", prod: "web-105" });
    });
  });

  test("once its stage has passed, the group is left alone and said to still have the release", async () => {
    const { cloud, release, until } = await pipelineWith(["staging", "prod"]);
    await release("start", { image: cloud.addImage("web-105") });
    await until("Succeeded");
    await changes["a release of metadata"](cloud);
    await cloud.advance("20m");
    await release("undo");
    const { stages } = await until("RolledBack");
    expect(stages[1].groups[0]).toMatchObject({
      phase: "LeftAlone",
      message: expect.stringContaining("still has the release"),
    });
  });
});

test.each([FAMILY, "projects/shop-images/global/images/web-105"])("starting %s again keeps its undo", async (image) => {
  const { cloud, release, until } = await pipelineWith(["staging", "prod"]);
  const before = running(cloud, "image");
  cloud.addImage("web-105", { family: "web" });
  await release("start", { image });
  await until("Succeeded");

  expect((await release("start", { image })).accepted).toBe(true);
  await cloud.advance("20m");
  await release("undo");
  expect(await until("RolledBack")).toMatchObject({ number: 1 });
  expect(running(cloud, "image")).toEqual(before);
});

test("a group that a person took back is left so by the family's timer, and not by a start that names the image", async () => {
  const { cloud, release, until } = await pipelineWith(["staging", "prod"]);
  const before = running(cloud, "image");
  const image = cloud.addImage("web-105", { family: "web" });
  await release("start", { image: FAMILY });
  await until("Succeeded");
  await cloud.send({ type: "rollout.undo", group: "prod" });
  await cloud.advance("30m");

  await release("start", { image: FAMILY });
  await cloud.advance("1h");
  expect(running(cloud, "image")).toEqual({ staging: "web-105", prod: before.prod });
  await release("start", { image });
  await cloud.advance("1h");
  expect(running(cloud, "image")).toEqual({ staging: "web-105", prod: "web-105" });
});

test("an undo is not done while an opportunistic group's VMs keep the release, and says what ends it", async () => {
  const staging = webGroup({
    name: "staging",
    location: ZONE,
    size: 2,
    labels: { env: "staging" },
    rollout: undefined,
  });
  const { cloud, release, until, status } = await pipelineWith([staging, "prod"]);
  const restart = `drover rollout restart shop-prod/${ZONE}/staging`;
  await release("start", { template: "v2" });
  await until("Paused");
  await cloud.send({ type: "rollout.restart", group: "staging" });
  await until("Succeeded");

  await release("undo");
  await cloud.advance("1h");
  expect(await status()).toMatchObject({ release: { phase: "Paused" }, attention: { level: "critical" } });
  expect((await status()).attention.next[0]).toBe(restart);
  await cloud.send({ type: "rollout.restart", group: "staging" });
  await until("RolledBack");
  expect(running(cloud)).toEqual({ staging: "v1", prod: "v1" });
});

test.each([{ type: "rollout.resume" }, { type: "rollout.retry" }, { type: "rollout.promote", full: true }])(
  "%o does not get a group past the release's pause",
  async (command) => {
    const { cloud, release, until } = await pipelineWith([member("staging", { rollout: SLOW }), "prod"]);
    await release("start", { template: "v2" });
    await cloud.advance("5m");
    await release("pause");
    await until("Paused");

    expect(await cloud.send({ ...command, group: "staging" })).toMatchObject({ reason: "ReleasePaused" });
    await cloud.advance("2h");
    expect(running(cloud).staging).toBe("v1,v2");
    expect(cloud.statusOf("staging").attention.next[0]).toBe(`drover release resume ${PIPELINE} --release 1`);
  },
);

test("a second undo takes back a group that has fallen back onto the release", async () => {
  const { cloud, release, until } = await pipelineWith([member("staging", { rollout: SLOW }), "prod"]);
  await release("start", { template: "v2" });
  await until("Succeeded");
  await cloud.send({ type: "rollout.start", group: "staging", template: "hotfix" });
  await cloud.advance("3m");
  await release("undo");
  expect(phasesOf(await until("RolledBack"))).toEqual({ staging: "LeftAlone", prod: "RolledBack" });
  await cloud.send({ type: "rollout.abort", group: "staging" });
  await cloud.advance("20m");

  await release("undo");
  await cloud.advance("30m");
  expect(running(cloud)).toEqual({ staging: "v1", prod: "v1" });
});

test("restarts that Drover makes do not fail a soak", async () => {
  const { cloud, release, until } = await pipelineWith(["staging", "prod"], withStage("staging", { soak: "1h" }));
  await release("start", { template: "v2" });
  for (let round = 0; round < 4; round++) {
    await cloud.advance("10m");
    await cloud.send({ type: "rollout.restart", group: "staging" });
  }
  await until("Succeeded");
  expect(running(cloud)).toEqual({ staging: "v2", prod: "v2" });
});

test("a group that falls ill on the release stops it from reaching the rest of its stage", async () => {
  const { cloud, release, until } = await pipelineWith([
    "staging",
    "prod-a",
    member("prod-b", { rollout: SLOW }),
    "prod-c",
  ]);
  await release("start", { template: "v2" });
  await cloud.advance("25m");
  expect(running(cloud)["prod-a"]).toBe("v2");
  const untouched = cloud.vmLog("prod-c").length;
  for (const { name } of cloud.vms("prod-a"))
    cloud.addFault({ type: "vm-health", group: "prod-a", vm: name, healthy: false });

  expect(await until("RollingBack", 30)).toMatchObject({ reason: "CanaryUnhealthy" });
  expect(cloud.vmLog("prod-c")).toHaveLength(untouched);
});

test("a group that was orphaned and adopted again is not said to have been untouched", async () => {
  const { cloud, release, until } = await pipelineWith(["staging", "prod"], withStage("prod", { approve: true }));
  await release("start", { template: "v2" });
  await until("AwaitingApproval");
  await cloud.send({ type: "group.delete", group: "staging", orphan: true });
  await cloud.advance("5m");
  await cloud.apply(member("staging", { template: "v2" }));

  await release("abort");
  const [staging, prod] = (await until("RolledBack")).stages.map(({ groups }) => groups[0].reason);
  expect({ staging, prod }).toEqual({ staging: "NoRollbackTarget", prod: "NeverMoved" });
});

test("a stateful group that a freeze kept the release from needs no person to go back", async () => {
  const freeze = [{ start: "0 12 * * *", duration: "9h" }];
  const db = dbGroup({ name: "prod-a", labels: { env: "prod" }, rollout: { steps: [{ canary: 1 }], freeze } });
  const stages = withStage("prod", { maxParallel: 2 });
  const { cloud, release, until } = await pipelineWith(["staging", db, member("prod-b", { rollout: CHECKED })], stages);
  cloud.onWebhook(HOOK, () => 409);
  await release("start", { template: "v2" });
  await until("RolledBack", 60);
  await cloud.advance("10h");
  expect(running(cloud)).toEqual({ staging: "v1", "prod-a": "v1", "prod-b": "v1" });
});

test("an apply during a release's pause goes on with the release", async () => {
  const { cloud, release, until } = await pipelineWith([tiered("staging", "a", SLOW), "prod"]);
  await release("start", { image: cloud.addImage("web-105") });
  await cloud.advance("5m");
  await release("pause");
  await until("Paused");
  await cloud.apply(tiered("staging", "b", SLOW));

  await release("resume");

  await until("Succeeded");
  expect(running(cloud, "image")).toEqual({ staging: "web-105", prod: "web-105" });
});

test("a start is no repeat while a group is leaving that release", async () => {
  const { cloud, release, until } = await pipelineWith([member("staging", { rollout: SLOW }), "prod"]);
  await release("start", { template: "v2" });
  await until("Succeeded");
  await cloud.send({ type: "rollout.start", group: "staging", template: "v3" });

  await release("start", { template: "v2" });

  await cloud.advance("4h");
  expect(running(cloud)).toEqual({ staging: "v2", prod: "v2" });
});

test("a release that waits for a paused sleeper's rollback says to resume the group", async () => {
  const schedules = [{ name: "nap", start: "0 13 * * *", duration: "1h", standby: "stop" }];
  const rollout = { steps: [{ canary: 1 }, { approve: true }] };
  const staging = dbGroup({ name: "staging", labels: { env: "staging" }, schedules, rollout });
  const { cloud, release, status } = await pipelineWith([staging, "prod"]);
  await cloud.send({ type: "rollout.start", group: "staging", template: "v2" });
  await cloud.advance("90m");
  await cloud.send({ type: "group.pause", group: "staging" });
  await cloud.send({ type: "rollout.abort", group: "staging" });

  await release("start", { template: "v3" });
  await cloud.advance("2h");
  expect((await status()).attention.next[0]).toBe(`drover resume ${cloud.keyOf("staging")}`);

  await cloud.send({ type: "group.resume", group: "staging" });
  await cloud.advance("1h");
  expect(cloud.templatesOf("staging")).toEqual({ v1: 2, v3: 1 });
});
