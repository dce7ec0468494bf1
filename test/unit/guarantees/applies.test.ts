import { describe, expect, test } from "vitest";
import { drover } from "../../support/cli.ts";
import { sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";
import { planOf } from "../../support/stateful.ts";

const web = (options = {}) => webGroup({ location: ZONE, ...options });
const stateOf = (cloud, receipt) => cloud.outcomeOf(receipt).state;

async function run(cloud, type, fields = {}) {
  await cloud.send({ type, group: "web", ...fields });
  await cloud.settle();
}

describe("an apply that newly names a template", () => {
  const ENDINGS = {
    undone: async (cloud) => {
      await run(cloud, "rollout.start", { template: "v2" });
      await run(cloud, "rollout.undo");
    },
    aborted: async (cloud) => {
      await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
      await cloud.advance("3m");
      await run(cloud, "rollout.abort");
    },
    "being rolled back": async (cloud) => {
      await run(cloud, "rollout.start", { template: "v2" });
      await cloud.send({ type: "rollout.undo", group: "web" });
    },
    failed: async (cloud) => {
      cloud.onWebhook(JUDGE, 409);
      await run(cloud, "rollout.start", { template: "v2" });
      cloud.onWebhook(JUDGE, 200);
    },
  };
  const JUDGE = "https://ops.example.com/judge";
  const judged = (template) =>
    web({ template, rollout: { steps: [{ canary: 1 }, { bake: "5m" }], checks: [{ name: "judge", webhook: JUDGE }] } });

  async function after(ending) {
    const cloud = await sandboxWith(judged("v1"));
    cloud.onWebhook(JUDGE, 200);
    await ENDINGS[ending](cloud);
    return cloud;
  }

  test.each(Object.keys(ENDINGS))("that is %s fails, and the retry that it names works", async (ending) => {
    const cloud = await after(ending);

    expect((await planOf(cloud, judged("v2"))).refusals).toMatchObject([{ reason: "RolledBack" }]);
    const receipt = await cloud.apply(judged("v2"));
    expect(stateOf(cloud, receipt)).toBe("failed");
    expect(receipt.message).toContain("drover rollout retry");

    await cloud.send({ type: "rollout.retry", group: "web" });
    const again = await cloud.apply(judged("v2"));
    await cloud.settle();
    expect(cloud.templatesOf("web")).toEqual({ v2: 3 });
    expect(stateOf(cloud, again)).toBe("done");
  });

  test("that was undone before the latest rollout releases it, since no retry could", async () => {
    const cloud = await after("undone");
    await run(cloud, "rollout.start", { template: "v3" });

    const receipt = await cloud.apply(judged("v2"));
    await cloud.settle();

    expect(cloud.templatesOf("web")).toEqual({ v2: 3 });
    expect(stateOf(cloud, receipt)).toBe("done");
  });
});

test("a manifest whose template was undone can still be applied, and keeps the undo", async () => {
  const cloud = await sandboxWith(web());
  await cloud.apply(web({ template: "v2" }));
  await cloud.settle();
  await run(cloud, "rollout.undo");

  const receipt = await cloud.apply(web({ template: "v2", size: 4 }));
  await cloud.settle();

  expect(cloud.templatesOf("web")).toEqual({ v1: 4 });
  expect(stateOf(cloud, receipt)).toBe("done");
});

describe("a check with an interval of an hour", () => {
  const [LENIENT, STRICT] = ["https://ops.example.com/lenient", "https://ops.example.com/strict"];
  const checked = (template, ...checks) =>
    web({
      template,
      rollout: {
        steps: [{ canary: 1 }, { approve: true }],
        checks: checks.map((check, index) => ({ name: `check-${index}`, interval: "1h", ...check })),
      },
    });

  async function atGate(...checks) {
    const cloud = await sandboxWith(checked("v1", ...checks));
    cloud.onWebhook(LENIENT, 200);
    cloud.onWebhook(STRICT, 409);
    await cloud.apply(checked("v2", ...checks));
    await cloud.advance("15m");
    expect(cloud.templatesOf("web")).toEqual({ v1: 2, v2: 1 });
    cloud.forget();
    return cloud;
  }

  test.each([
    ["asks something else", { webhook: LENIENT }],
    ["is no longer a dry run", { webhook: STRICT, dryRun: true }],
  ])("is measured afresh at a gate when it %s", async (_, before) => {
    const cloud = await atGate(before);

    await cloud.apply(checked("v2", { webhook: STRICT }));
    await cloud.advance("10m");

    expect(cloud.templatesOf("web")).toEqual({ v1: 3 });
  });

  test("keeps its verdict when another check is edited", async () => {
    const cloud = await atGate({ webhook: LENIENT }, { webhook: LENIENT });

    await cloud.apply(checked("v2", { webhook: LENIENT }, { webhook: STRICT, dryRun: true }));
    await cloud.advance("10m");

    expect(cloud.webhookCalls.map(({ url }) => url)).toEqual([STRICT]);
  });
});

test.each([
  [{ promql: "avg(error_ratio)", max: 0.05 }, true],
  [{ promql: "avg(success_ratio)", min: 0.95 }, true],
  [{ promql: 'error_ratio{instance_name=~"${instances}"}', max: 0.05 }, false],
])("validate and plan warn whether %j can see the canary", async (check, warns) => {
  const manifest = web({ rollout: { steps: [{ canary: 1 }], checks: [{ name: "errors", ...check }] } });

  const { code, stderr } = await drover("validate -f -", { stdin: manifest });
  const { warnings, refusals } = await planOf(await sandboxWith(), manifest);

  expect([code, refusals]).toEqual([0, []]);
  expect([stderr, warnings.join()].map((text) => text.includes("cannot see the canary"))).toEqual([warns, warns]);
});

describe("a window that never closes", () => {
  const scheduled = (times, options = {}) => web({ schedules: [{ name: "nights", size: 1, ...times }], ...options });
  const ENDLESS = { start: "0 19 * * *", end: "0 19 * * *", size: 2 };

  test.each([
    ["0 19 * * *", "0 19 * * *"],
    ["0 19 * * MON-FRI", "00 19 * * 1,2,3,4,5"],
    ["0 19 * * 0", "0 19 * JAN-DEC 7"],
    ["*/30 * * * *", "0,30 0-23 1-31 * *"],
    ["0 19 * * *", "0 19 * * FRI"],
  ])("from %s to %s is a problem for validate, as a schedule or a freeze", async (start, end) => {
    const stdin = scheduled({ start, end }, { rollout: { freeze: [{ start, end }] } });

    const { code, stderr } = await drover("validate -f -", { stdin });

    expect(code).toBe(2);
    expect(stderr).toMatch(/<stdin>:1:\d+ +spec\.schedules\[0\]\.end .*never closes/);
    expect(stderr).toMatch(/spec\.rollout\.freeze\[0\]\.end .*never closes/);
  });

  test.each([
    { start: "0 19 * * FRI", end: "0 19 * * *" },
    { start: "0 19 * * MON-FRI", end: "0 19 * * SAT" },
    { start: "0 19 1 * MON", end: "0 19 2 * MON" },
    { ...ENDLESS, except: ["2027-12-24"] },
  ])("is not %j", async (times) => {
    expect((await drover("validate -f -", { stdin: scheduled(times) })).code).toBe(0);
  });

  test("is refused in an apply, and the group keeps its VMs", async () => {
    const cloud = await sandboxWith(web());

    const receipt = await cloud.apply(scheduled(ENDLESS));
    await cloud.advance("1d");

    expect(receipt).toMatchObject({ reason: "Invalid", message: expect.stringContaining("never closes") });
    expect(cloud.vms("web")).toHaveLength(3);
  });

  test("that a group was stored with fails none of its commands", async () => {
    const cloud = await sandboxWith(web());
    const { record, version } = await cloud.world.store.load(cloud.keyOf("web"));
    record.intent.spec = scheduled(ENDLESS).spec;
    await cloud.world.store.save(record, version);
    const manifest = scheduled(ENDLESS, { template: "v2" });

    expect((await planOf(cloud, manifest)).warnings.join()).toContain("never closes");
    await cloud.apply(manifest);
    await cloud.settle();

    expect(cloud.templatesOf("web")).toEqual({ v2: 2 });
    const put = await cloud.send({ type: "instance.put", group: "web", instances: { extra: {} }, allowDestroy: true });
    expect(put.reason).toBe("Accepted");
  });
});

test("a missing initOnly template is refused for a group that is to be made, and for no other", async () => {
  const manifest = web({
    template: "gone",
    rollout: undefined,
    management: { initOnly: ["manager.instanceTemplate"] },
  });
  const cloud = await sandboxWith([]);
  cloud.addTemplate("gone");
  cloud.simulator.deleteTemplate("shop-prod", "gone");

  expect(await cloud.apply(manifest)).toMatchObject({ accepted: false, reason: "UnknownTemplate" });

  await cloud.apply(web({ rollout: undefined }));
  await cloud.settle();
  expect(await cloud.apply(manifest)).toMatchObject({ accepted: true });
});
