import { describe, expect, test } from "vitest";
import { PROJECT } from "../../support/cloud.ts";
import { BAKED, given, STRATEGIES } from "./support.ts";

const HOOK = "https://checks.example.com/web";
const ERRORS = { name: "errors", promql: `max by (instance_name) (error_ratio{instance_name=~"\${instances}"})` };
const SMOKE = { name: "smoke", webhook: HOOK };

const checked = (check, rollout = {}, group = {}) =>
  given({ ...group, rollout: { ...BAKED, checks: [check], ...rollout } });

describe.each([
  ["max", { ...ERRORS, max: 0.01 }],
  ["worse", { ...ERRORS, worse: "higher" }],
  ["webhook", SMOKE],
  ["backendService", { name: "serving", backendService: "web-backend" }],
])("a %s check", (kind, check) => {
  test.each(STRATEGIES)("stops a bad release at its canary and lets a good one through, %s", async (strategy) => {
    const manager = { autoHealingPolicies: [] };
    const { cloud, start, reach, rollout, templates, mostOn } = await checked(check, {}, { strategy, manager });
    cloud.addTemplate("v2", kind === "backendService" ? { health: "failing" } : { errorPercent: 5 });
    cloud.onWebhook(HOOK, ({ template }) => (template === "v2" ? 422 : 200));
    cloud.simulator.addBackendService(PROJECT, "web-backend", [cloud.keyOf("web")]);
    const fresh = mostOn("v2");

    await start("v2");
    await reach("RolledBack");
    expect(rollout().reason).toBe("CheckFailed");
    expect(fresh.max).toBe(1);

    await start("v3");
    await reach("Succeeded");
    expect(templates()).toEqual({ v3: 4 });
    expect(rollout().unverified).toBe(false);
  });
});

test("the bounds of a comparison go on once no old VM is left", async () => {
  const { cloud, start, reach, templates } = await checked(
    { ...ERRORS, worse: "higher", max: 0.01 },
    { steps: [{ canary: "100%" }, { bake: "5m" }] },
  );
  cloud.addTemplate("v2", { errorPercent: 5 });

  await start("v2");
  await reach("RolledBack");
  expect(templates()).toEqual({ v1: 4 });
});

test("one silent VM among three canaries is no pass", async () => {
  const steps = [{ canary: 3 }, { bake: "5m" }];
  const { cloud, start, baking, reach, rollout, templates, vmOn } = await checked(
    { ...ERRORS, max: 0.01 },
    { steps, deadline: "6m" },
  );
  await start("v2");
  await baking();

  cloud.addFault({ type: "silence-metrics", vm: vmOn("v2") });
  await reach("Paused");
  expect(rollout().reason).toBe("NoData");
  expect(templates()).toEqual({ v1: 1, v2: 3 });
});

test.each([202, 302, 500, undefined])(
  "a webhook that answers %s pauses the rollout at its deadline",
  async (status) => {
    const { cloud, start, reach, rollout, templates } = await checked(SMOKE, { deadline: "3m" });
    if (status) cloud.onWebhook(HOOK, status);

    await start("v2");
    await reach("Paused");
    expect(rollout().reason).toBe("NoData");
    expect(templates()).toEqual({ v1: 3, v2: 1 });
  },
);

test.each([
  [2, "Succeeded"],
  [3, "RolledBack"],
])("with a failureLimit of 2, %i failures end as %s", async (failures, phase) => {
  const { cloud, start, reach, rollout } = await checked({ ...SMOKE, failureLimit: 2, interval: "2m" });
  cloud.onWebhook(HOOK, () => (cloud.webhookCalls.length <= failures ? 400 : 200));

  await start("v2");
  await reach(phase);
  expect(rollout().checks[0].failures).toBe(failures);
  expect(cloud.webhookCalls[2].time - cloud.webhookCalls[1].time).toBe(120_000);
});

test("a check with a long interval still has the last word on a bake", async () => {
  const { cloud, start, baking, reach, mostOn } = await checked({ ...SMOKE, interval: "15m" });
  cloud.onWebhook(HOOK, 200);
  const fresh = mostOn("v2");
  await start("v2");
  await baking();

  cloud.onWebhook(HOOK, 400);
  await reach("RolledBack");
  expect(fresh.max).toBe(1);
});

test("a dry run is shown and decides nothing, so without a health check the rollout is unverified", async () => {
  const { cloud, start, reach, rollout } = await checked(
    { ...SMOKE, dryRun: true },
    {},
    { manager: { autoHealingPolicies: [] } },
  );
  cloud.onWebhook(HOOK, 400);

  await start("v2");
  await reach("Succeeded");
  expect(rollout()).toMatchObject({ reason: "Unverified", unverified: true });
  expect(rollout().checks[0].measurements.at(-1).verdict).toBe("fail");
});

test("a value below min fails, and the events tell the story", async () => {
  const { cloud, start, reach } = await checked({ ...ERRORS, min: 0.5 });

  await start("v2");
  await reach("RolledBack");

  const told = cloud.events.map(({ data }) => data.message).filter((message) => message.includes("errors failed"));
  expect(told.map((message) => message.split(":")[0])).toEqual([
    "check errors failed",
    "going back to v1",
    "back on v1",
  ]);
});

test.each([
  ["RolledBack", 5],
  ["Succeeded", 0],
])("a comparison uses old VMs that never took the group's template, and ends as %s", async (phase, errorPercent) => {
  const { cloud, manifest, rollout } = await given({ rollout: undefined });
  await cloud.apply(manifest({ template: "v2" }));
  await cloud.settle();
  cloud.addTemplate("v3", { errorPercent });

  const checks = [{ ...ERRORS, worse: "higher" }];
  await cloud.apply(manifest({ template: "v3", rollout: { steps: [{ canary: 1 }, { bake: "5m" }], checks } }));
  await cloud.advance("1h");

  expect(rollout().phase).toBe(phase);
});
