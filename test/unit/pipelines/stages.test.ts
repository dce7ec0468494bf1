import { describe, expect, test } from "vitest";
import { MINUTE } from "../../../shared/time/duration.ts";
import { dbGroup, group, ZONE } from "../../support/cloud.ts";
import { member, phasesOf, pipelineWith, running, STAGES, withStage } from "../../support/pipelines.ts";

const ERRORS = {
  name: "errors",
  promql: 'max by (instance_name) (error_ratio{instance_name=~"${instances}"})',
  max: 0.01,
};
const AFTERNOON = { start: "30 12 * * *", duration: "5h" };
const firstChange = (cloud, name) => cloud.vmLog(name)[0]?.time;
const lastChange = (cloud, name) => cloud.vmLog(name).at(-1)?.time;

test("a release goes stage by stage, one group at a time, and soaks between", async () => {
  const { cloud, release, until } = await pipelineWith(
    ["staging", "prod-a", "prod-b"],
    withStage("staging", { soak: "30m" }),
  );

  expect(await release("start", { template: "v2" })).toMatchObject({ accepted: true, revision: 1 });
  const ended = await until("Succeeded");

  expect(running(cloud)).toEqual({ staging: "v2", "prod-a": "v2", "prod-b": "v2" });
  expect(firstChange(cloud, "prod-a") - lastChange(cloud, "staging")).toBeGreaterThanOrEqual(29 * MINUTE);
  expect(firstChange(cloud, "prod-b")).toBeGreaterThanOrEqual(lastChange(cloud, "prod-a"));
  expect(ended.stages[1].groups[0]).toMatchObject({ phase: "Succeeded", from: "v1", to: "v2" });
  const events = cloud.events.filter(({ data }) => data.pipeline).map(({ type, data }) => [type.slice(15), data.stage]);
  expect(events).toEqual([
    ["started", "staging"],
    ["stage", "staging"],
    ["stage", "prod"],
    ["succeeded", undefined],
  ]);
});

test.each([
  [2, 2],
  ["50%", 2],
  ["10%", 1],
  ["100%", 4],
])("maxParallel %s lets %i of four groups move at once", async (maxParallel, most) => {
  const names = ["prod-a", "prod-b", "prod-c", "prod-d"];
  const { cloud, release, status } = await pipelineWith(names, [{ name: "prod", selector: "env=prod", maxParallel }]);
  await release("start", { template: "v2" });

  let seen = 0;
  for (; (await status()).release.phase !== "Succeeded"; await cloud.advance("10s")) {
    seen = Math.max(seen, Object.values(running(cloud)).filter((templates) => templates === "v1,v2").length);
  }

  expect(seen).toBe(most);
});

test("a family is resolved once, and the members are those of the start", async () => {
  const { cloud, release, until } = await pipelineWith(["staging", "prod"]);
  cloud.addImage("web-105", { family: "web" });
  await release("start", { image: "projects/shop-images/global/images/family/web" });
  await cloud.advance("1m");
  cloud.addImage("web-106", { family: "web" });
  await cloud.apply(member("prod-late"));

  const ended = await until("Succeeded");

  expect(running(cloud, "image")).toMatchObject({ staging: "web-105", prod: "web-105" });
  expect(running(cloud)["prod-late"]).toBe("v1");
  expect(ended.stages[1].groups[0].change).toMatch(/^image .* → web-105$/);
});

describe("a stage is held, and nothing is queued behind it, by a group that is", () => {
  const HOLDS = {
    frozen: { staging: member("staging", { rollout: { freeze: [AFTERNOON] } }), phase: "Frozen" },
    asleep: { staging: member("staging", { schedules: [{ name: "nap", ...AFTERNOON, size: 0 }] }), phase: "Asleep" },
    stopped: {
      staging: member("staging", { schedules: [{ name: "nap", ...AFTERNOON, standby: "stop" }] }),
      phase: "Asleep",
    },
    paused: { before: { type: "group.pause" }, after: { type: "group.resume" }, phase: "Paused" },
    empty: {
      staging: member("staging", { size: 0 }),
      after: { type: "schedule.override", size: 2, for: "1d" },
      phase: "Paused",
    },
    "at a gate": {
      staging: member("staging", { rollout: { steps: [{ canary: 1 }, { approve: true }] } }),
      after: { type: "rollout.promote" },
      phase: "AwaitingApproval",
    },
    "in someone else's rollout": {
      staging: member("staging", { rollout: { steps: [{ canary: 1 }, { bake: "3h" }] } }),
      before: { type: "rollout.start", template: "theirs" },
      after: { type: "rollout.abort" },
      phase: "Paused",
    },
  };

  test.each(Object.entries(HOLDS))("%s", async (_name, { staging = "staging", before, after, phase }) => {
    const { cloud, release, until, status } = await pipelineWith([staging, "prod"]);
    await cloud.advanceTo("2027-01-04T12:45:00Z");
    if (before) await cloud.send({ ...before, group: "staging" });
    const untouched = cloud.recordOf("prod").generation;

    await release("start", { template: "v2" });
    await cloud.advance("2h");

    expect((await status()).release).toMatchObject({ phase, message: expect.stringContaining("/staging: ") });
    expect(cloud.recordOf("prod").generation).toBe(untouched);
    if (after) await cloud.send({ ...after, group: "staging" });
    await until("Succeeded", 400);
    expect(running(cloud)).toEqual({ staging: "v2", prod: "v2" });
  });
});

test("--ignore-freeze passes every group's freeze", async () => {
  const frozen = { rollout: { freeze: [AFTERNOON] } };
  const { cloud, release, until } = await pipelineWith(
    [member("staging", frozen), member("prod", frozen)],
    withStage("staging", { soak: "5m" }),
  );
  await cloud.advanceTo("2027-01-04T12:45:00Z");

  await release("start", { template: "v2", ignoreFreeze: true });
  await until("Succeeded", 40);

  expect(running(cloud)).toEqual({ staging: "v2", prod: "v2" });
});

describe("wake", () => {
  const awake = (cloud) => cloud.vms("staging").filter(({ status }) => status === "RUNNING").length;
  async function sleeping(sleep = { standby: "stop" }) {
    const staging = member("staging", {
      schedules: [{ name: "nap", start: "30 12 * * *", duration: "20h", ...sleep }],
    });
    const stages = [
      { ...STAGES[0], wake: true, soak: "2h" },
      { ...STAGES[1], approve: true },
    ];
    const given = await pipelineWith([staging, "prod"], stages);
    await given.cloud.advanceTo("2027-01-04T12:45:00Z");
    return given;
  }

  test.each([{ standby: "stop" }, { size: 0 }])(
    "wakes a group with %o for the stage and its soak only",
    async (sleep) => {
      const { cloud, release, until } = await sleeping(sleep);
      await release("start", { template: "v2" });
      await cloud.advance("20m");
      const serving = cloud.track("staging", (vms) => vms.filter(({ healthy }) => healthy).length);

      await cloud.advance("100m");
      expect([serving.min, running(cloud).staging]).toEqual([2, "v2"]);
      await until("AwaitingApproval", 15);
      await cloud.advance("5m");
      expect(awake(cloud)).toBe(0);

      await release("promote");
      await until("Succeeded");
    },
  );

  test("ranks below a person's override", async () => {
    const { cloud, release, status } = await sleeping();
    await cloud.send({ type: "schedule.override", group: "staging", size: 0, for: "3h" });

    await release("start", { template: "v2" });
    await cloud.advance("2h");

    expect([awake(cloud), (await status()).release.phase]).toEqual([0, "Asleep"]);
  });

  test("runs out when the release is paused", async () => {
    const { cloud, release, until } = await sleeping();
    await release("start", { template: "v2" });
    await cloud.advance("20m");

    await release("pause");
    await cloud.advance("70m");
    expect(awake(cloud)).toBe(0);

    await release("resume");
    await until("AwaitingApproval");
  });
});

test("an approval opens only the stage that was waiting", async () => {
  const { cloud, release, until, status } = await pipelineWith(
    ["staging", "prod"],
    withStage("prod", { approve: true }),
  );
  await release("start", { template: "v2" });
  expect(await release("promote")).toMatchObject({ accepted: false, reason: "NoGate" });

  await until("AwaitingApproval");
  await cloud.advance("1h");
  expect(running(cloud).prod).toBe("v1");
  expect((await status()).attention.next[0]).toBe("drover release promote shop-prod/web --release 1");
  expect(await release("promote", { stage: "staging" })).toMatchObject({ accepted: false, reason: "NoGate" });

  await release("promote", { stage: "prod" });
  await until("Succeeded");
  expect(running(cloud).prod).toBe("v2");
});

describe("a soak", () => {
  async function soaking(staging = member("staging", { rollout: { checks: [ERRORS] } })) {
    const given = await pipelineWith([staging, "prod"], withStage("staging", { soak: "30m" }));
    await given.release("start", { template: "v2" });
    await given.cloud.advance("15m");
    expect((await given.status()).release.reason).toBe("Soaking");
    return given;
  }

  test("fails the release when a VM stays unhealthy", async () => {
    const { cloud, until } = await soaking();

    cloud.addFault({ type: "vm-health", group: "staging", vm: cloud.vms("staging")[0].name, healthy: false });

    expect(await until("RollingBack")).toMatchObject({ reason: "CanaryUnhealthy", releaseFailed: true });
    cloud.clearFaults();
    await until("RolledBack");
    expect(running(cloud)).toEqual({ staging: "v1", prod: "v1" });
  });

  test("fails the release when a bounded check does", async () => {
    const hook = "https://ops.example.com/check";
    const staging = member("staging", { rollout: { checks: [{ name: "smoke", webhook: hook }] } });
    const { cloud, release, until } = await pipelineWith([staging, "prod"], withStage("staging", { soak: "30m" }));
    const breaksAt = cloud.now + 25 * MINUTE;
    cloud.onWebhook(hook, () => (cloud.now < breaksAt ? 200 : 409));

    await release("start", { template: "v2" });

    expect(await until("RolledBack")).toMatchObject({ reason: "CheckFailed" });
    expect(running(cloud)).toEqual({ staging: "v1", prod: "v1" });
  });

  test("holds while there is no data, and does not count that time", async () => {
    const { cloud, until, status } = await soaking();

    cloud.addFault({ type: "silence-metrics", vm: cloud.vms("staging")[0].name });
    await cloud.advance("2h");
    expect(await status()).toMatchObject({
      release: { phase: "Paused", reason: "NoData" },
      attention: { level: "warning" },
    });
    cloud.clearFaults();
    await cloud.advance("10m");

    expect(running(cloud).prod).toBe("v1");
    await until("Succeeded");
  });

  test("is served by a group that already runs the release", async () => {
    const { cloud, release, until } = await pipelineWith(
      [member("staging", { template: "v2" }), "prod"],
      withStage("staging", { soak: "30m" }),
    );
    const startedAt = cloud.now;

    await release("start", { template: "v2" });
    await until("Succeeded");

    expect(cloud.vmLog("staging")).toEqual([]);
    expect(firstChange(cloud, "prod") - startedAt).toBeGreaterThanOrEqual(30 * MINUTE);
  });
});

describe("a group with no rollout block", () => {
  const direct = (type) => member("staging", { manager: { updatePolicy: { type } } });
  const without = (manifest) => ({ ...manifest, spec: { ...manifest.spec, rollout: undefined } });

  test("passes once Google's updater has moved its VMs", async () => {
    const { cloud, release, until } = await pipelineWith([without(direct("PROACTIVE")), "prod"]);
    await release("start", { template: "v2" });
    await until("Succeeded");
    expect(firstChange(cloud, "prod")).toBeGreaterThanOrEqual(cloud.vmLog("staging", "created").at(-1).time);
    expect(running(cloud)).toEqual({ staging: "v2", prod: "v2" });
  });

  test("fails the release if its VMs never become healthy", async () => {
    const { cloud, release, until } = await pipelineWith([without(direct("PROACTIVE")), "prod"]);
    cloud.addTemplate("v2", { health: "failing" });
    await release("start", { template: "v2" });
    await until("RolledBack");
    expect(running(cloud)).toEqual({ staging: "v1", prod: "v1" });
  });

  test("holds the stage while no VM takes the template", async () => {
    const { cloud, release, until } = await pipelineWith([without(direct("OPPORTUNISTIC")), "prod"]);
    await release("start", { template: "v2" });
    expect(await until("Paused")).toMatchObject({ reason: "VmsOutOfDate" });
    expect(running(cloud)).toEqual({ staging: "v1", prod: "v1" });
  });
});

test("a pause halts the group's rollout, and a resume leaves a person's own pause", async () => {
  const slow = { rollout: { steps: [{ canary: 1 }, { bake: "20m" }] } };
  const stages = [{ name: "prod", selector: "env=prod", maxParallel: 2 }];
  const { cloud, release, until, status } = await pipelineWith(
    [member("prod-a", slow), member("prod-b", slow)],
    stages,
  );
  await release("start", { template: "v2" });
  await cloud.advance("5m");

  await release("pause");
  await until("Paused");
  await cloud.send({ type: "rollout.pause", group: "prod-b" });
  await cloud.advance("1h");
  expect(running(cloud)).toEqual({ "prod-a": "v1,v2", "prod-b": "v1,v2" });

  await release("resume");
  await cloud.advance("1h");
  expect(running(cloud)).toEqual({ "prod-a": "v2", "prod-b": "v1,v2" });
  expect(phasesOf((await status()).release)).toEqual({ "prod-a": "Succeeded", "prod-b": "Paused" });
});

test("a start that the group refuses holds the stage with the group's reason", async () => {
  const overridden = member("staging", { manager: { allInstancesConfig: { properties: { metadata: { tag: "1" } } } } });
  const { cloud, release, until } = await pipelineWith([overridden, "prod"]);

  await release("start", { metadata: { tag: "2" } });

  expect(await until("Paused", 5)).toMatchObject({ reason: "NoEffect" });
  await cloud.advance("1h");
  expect(cloud.writes).toEqual([]);
  expect(cloud.events.filter(({ type }) => type === "drover.release.paused")).toHaveLength(1);
});

test("a deleted member holds the stage", async () => {
  const { cloud, release, until } = await pipelineWith(["staging", "prod"]);
  await release("start", { template: "v2" });
  await cloud.send({ type: "group.delete", group: "prod", orphan: true });

  expect(await until("Paused")).toMatchObject({ reason: "Deleted" });
  expect(running(cloud).prod).toBe("v1");
});

describe("a start is refused, and changes nothing, for", () => {
  const cases = {
    "a stage that selects nothing": [
      { stages: [...STAGES, { name: "eu", selector: "env=eu" }] },
      "EmptyStage",
      "none has the labels env=eu",
    ],
    "a stage that earlier ones have emptied": [
      { stages: [{ name: "all", selector: "env" }, STAGES[1]] },
      "EmptyStage",
      "earlier stages",
    ],
    "a stage that members keeps out": [
      { spec: { members: ["shop-prod/*/stag*"] } },
      "EmptyStage",
      "spec.members keeps out",
    ],
    "a group that is not managed": [
      { stages: [{ name: "eu", groups: [`shop-prod/${ZONE}/eu`] }] },
      "NotManaged",
      "/eu",
    ],
    "a template that a member lacks": [
      { start: { template: "projects/shop-prod/global/instanceTemplates/gone" } },
      "UnknownTemplate",
      "gone",
    ],
    "an image that does not exist": [
      { start: { image: "projects/debian-cloud/global/images/nothing" } },
      "UnknownImage",
      "nothing",
    ],
    "a group that Drover only watches": [
      {
        prod: group({
          name: "prod",
          labels: { env: "prod" },
          template: "v1",
          size: 1,
          management: { policies: ["Observe", "Create"] },
        }),
      },
      "NotPermitted",
      "/prod can take no release",
    ],
    "metadata past the limit": [
      {
        start: {
          metadata: {
            blob: Array.from({ length: 20_000 }, (_, index) =>
              ((index * 2654435761) ** 2 % 9007199254740881).toString(36),
            ).join(""),
          },
        },
      },
      "RecordTooLarge",
      "Cloud Storage",
    ],
  };

  test.each(Object.entries(cases))("%s", async (_name, [{ stages, spec, start, prod = "prod" }, reason, words]) => {
    const { cloud, release, record } = await pipelineWith(["staging", prod], stages, spec);
    cloud.addTemplate("gone");
    cloud.simulator.deleteTemplate("shop-prod", "gone");
    const before = await record();

    const receipt = await release("start", start ?? { template: "v2" });
    await cloud.advance("5m");

    expect(receipt).toMatchObject({ accepted: false, reason, message: expect.stringContaining(words) });
    expect([await record(), cloud.writes]).toEqual([before, []]);
  });
});

test("a stateful group takes the release by its own steps and budget", async () => {
  const db = dbGroup({ name: "prod", labels: { env: "prod" }, rollout: { steps: [{ canary: 1 }] } });
  const { cloud, release, until } = await pipelineWith(["staging", db]);
  const down = cloud.track("prod", (vms) => vms.filter(({ healthy }) => !healthy).length);

  await release("start", { template: "v2" });
  await until("Succeeded");

  expect([running(cloud).prod, down.max]).toEqual(["v2", 1]);
});
