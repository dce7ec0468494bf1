import { cpSync, readFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { startSandbox } from "../../sandbox/server/start.ts";
import { type Cloud, PROJECT, sandboxWith } from "../support/cloud.ts";
import { describeWithTools, openTofu } from "../support/real-clients.ts";
import { converted } from "../unit/convert/support.ts";

const fixture = (path) => new URL(`../fixtures/convert/${path}`, import.meta.url);

async function planFromOpenTofu() {
  const sandbox = await startSandbox({ port: 0, speed: 0 });
  const tofu = await openTofu({ endpoint: sandbox.endpoint, project: PROJECT });
  try {
    cpSync(fixture("plan"), tofu.folder, { recursive: true });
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
    conversion = converted(await planFromOpenTofu(), {});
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

test("a Pulumi YAML program converges", async () => {
  const cloud = await sandboxWith(converted(readFileSync(fixture("Pulumi.yaml"), "utf8"), {}).manifests);

  expect(cloud.templatesOf("ledger")).toEqual({ "ledger-v1": 3 });
  expect(cloud.configsOf("ledger")).toMatchObject([
    { name: "ledger-primary", status: "EFFECTIVE", preservedState: { disks: { archive: { mode: "READ_ONLY" } } } },
  ]);
});
