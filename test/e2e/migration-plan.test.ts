import { cpSync, readFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { startSandbox } from "../../sandbox/server/start.ts";
import { type Cloud, COLLEAGUE, PROJECT, sandboxWith } from "../support/cloud.ts";
import { describeWithTools, openTofu } from "../support/real-clients.ts";
import { converted, planOf, problemOf, ZONE } from "../unit/convert/support.ts";

const fixture = (path) => new URL(`../fixtures/convert/${path}`, import.meta.url);

async function planFromOpenTofu(...folders) {
  const sandbox = await startSandbox({ port: 0, speed: 0 });
  const tofu = await openTofu({ endpoint: sandbox.endpoint, project: PROJECT });
  try {
    for (const folder of folders) cpSync(fixture(folder), tofu.folder, { recursive: true });
    await tofu.run("get");
    await tofu.run("plan", "-out=plan");
    return await tofu.run("show", "-json", "plan");
  } finally {
    await tofu.close();
    await sandbox.close();
  }
}

describeWithTools(["tofu"], "a plan from OpenTofu", () => {
  let conversion: ReturnType<typeof converted>;
  let cloud: Cloud;

  beforeAll(async () => {
    conversion = converted(await planFromOpenTofu("plan"), {});
    cloud = await sandboxWith(conversion.manifests);
  });

  test("every group converges, with nothing left behind", () => {
    const names = conversion.manifests.map(({ metadata }) => metadata.name).sort();
    expect(names).toEqual(["brokers", "by-cpu", "by-queue", "cart", "healed", "search", "split"]);
    for (const name of names) expect(cloud.conditionOf(name, "Synced")).toMatchObject({ status: "True" });
    expect(conversion.notes).not.toContain("not carried");
  });

  test("a group gets its template, pool, port and health check", () => {
    expect(cloud.templatesOf("healed")).toEqual({ "app-v1": 2 });
    expect(cloud.managerOf("healed")).toMatchObject({
      targetPools: [expect.stringMatching(/regions\/us-central1\/targetPools\/app-pool$/)],
      namedPorts: [{ name: "admin", port: 9001 }],
      autoHealingPolicies: [
        { healthCheck: expect.stringMatching(/global\/healthChecks\/alive$/), initialDelaySec: 200 },
      ],
    });
  });

  test("a canary keeps its split", () => {
    expect(cloud.templatesOf("split")).toEqual({ "app-v1": 4, "app-v2": 1 });
  });

  test("each autoscaler finds its own group", () => {
    expect(cloud.autoscalerOf("by-cpu").autoscalingPolicy.cpuUtilization.utilizationTarget).toBe(0.55);
    expect(cloud.autoscalerOf("by-queue").autoscalingPolicy.customMetricUtilizations).toMatchObject([
      { singleInstanceAssignment: 500 },
    ]);
  });

  test("references are followed into modules and out again", async () => {
    await cloud.advance("10m");
    expect(cloud.templatesOf("cart")).toEqual({ "cart-v1": 3 });
    expect(cloud.templatesOf("search")).toEqual({ "search-v1": 6 });
    expect(conversion.removedBlocks).toContain(
      "from = module.service.google_compute_region_instance_group_manager.this\n",
    );
  });

  test("each counted config gets its own disk, on the right device", () => {
    expect(cloud.vms("brokers").map(({ name }) => name)).toEqual(["broker-0", "broker-1", "broker-2"]);
    for (const { name, preservedState } of cloud.configsOf("brokers")) {
      expect(preservedState.metadata).toEqual({ id: name.at(-1) });
      expect(preservedState.disks["z-log"].source).toMatch(new RegExp(`/disks/log-${name.at(-1)}$`));
      expect(preservedState.disks["a-seed"].source).toMatch(/\/disks\/seed$/);
    }
  });
});

test("a group written with retired arguments converges, and min_ready_sec paces its next template", async () => {
  const withTemplate = (instance_template) => {
    const args = {
      name: "legacy",
      zone: ZONE,
      instance_template,
      target_size: 3,
      named_port: [{ name: "customHTTP", port: 8081 }],
      update_strategy: "ROLLING_UPDATE",
      rolling_update_policy: [{ type: "PROACTIVE", minimal_action: "REPLACE", max_surge_fixed: 1, min_ready_sec: 600 }],
    };
    return converted(planOf({ "google_compute_instance_group_manager.legacy": args })).manifests[0];
  };
  const cloud = await sandboxWith(withTemplate("v1"));
  expect(cloud.managerOf("legacy").namedPorts).toEqual([{ name: "customHTTP", port: 8081 }]);

  await cloud.apply(withTemplate("v2"));
  await cloud.advance("8m");
  expect(cloud.templatesOf("legacy")).toEqual({ v1: 2, v2: 1 });
  await cloud.advance("1h");
  expect(cloud.templatesOf("legacy")).toEqual({ v2: 3 });
});

test("the ownership page's manifest leaves the size to others, reports drift and is never deleted", async () => {
  const page = readFileSync(new URL("../../docs/ownership.md", import.meta.url), "utf8");
  const cloud = await sandboxWith(converted(/```yaml\n(.*?)```/s.exec(page)[1]).manifests);

  cloud.edit("web", "resize?size=5");
  cloud.edit("web", { versions: [{ instanceTemplate: `projects/${PROJECT}/global/instanceTemplates/hotfix` }] });
  await cloud.advance("30m");
  expect(cloud.conditionOf("web", "Synced")).toMatchObject({ reason: "Drifted" });
  expect(cloud.statusOf("web").drift).toMatchObject({ by: COLLEAGUE, fields: [{ path: "manager.versions" }] });

  await cloud.send({ type: "group.delete", group: "web", allowDestroy: true });
  await cloud.advance("30m");
  expect(cloud.writes).toEqual([]);
  expect(cloud.vms("web")).toHaveLength(5);
});

test("a Pulumi YAML program converges", async () => {
  const cloud = await sandboxWith(converted(readFileSync(fixture("Pulumi.yaml"), "utf8"), {}).manifests);

  expect(cloud.templatesOf("ledger")).toEqual({ "ledger-v1": 3 });
  expect(cloud.configsOf("ledger")).toMatchObject([
    { name: "ledger-primary", status: "EFFECTIVE", preservedState: { disks: { archive: { mode: "READ_ONLY" } } } },
  ]);
});

describeWithTools(["tofu"], "a plan of a module that passes nulls on", () => {
  test("leaves those arguments out", async () => {
    const { manifests } = converted(await planFromOpenTofu("nulls"), {});

    expect(Object.fromEntries(manifests.map(({ metadata, spec }) => [metadata.name, spec.manager.targetSize]))).toEqual(
      { sized: 3 },
    );
    expect(manifests.map(({ spec }) => spec.manager.distributionPolicy)).toEqual(Array(3).fill(undefined));
  });

  test("still refuses a size that only an apply would tell", async () => {
    expect(problemOf(await planFromOpenTofu("nulls", "unknown-size"), {})).toMatch(
      /target_size is not known until apply/,
    );
  });
});
