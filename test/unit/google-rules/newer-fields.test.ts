import { expect, test } from "vitest";
import { importGroup } from "../../../shared/convert/pipeline/live.ts";
import { group, REGION, sandboxWith } from "../../support/cloud.ts";
import { converted, planOf } from "../convert/support.ts";

const NEWER = {
  distributionPolicy: { targetShape: "BALANCED" },
  instanceLifecyclePolicy: { forceUpdateOnRepair: "YES", onRepair: { allowChangingZone: "YES" } },
  instanceFlexibilityPolicy: {
    instanceSelections: { fast: { machineTypes: ["n2-standard-4"], minCpuPlatform: "Intel Ice Lake" } },
  },
  allInstancesConfig: { properties: { exposeHostTopology: true } },
};
const BACKLOG = {
  filter: 'metric.type = "custom.googleapis.com/jobs" AND resource.type = global',
  singleInstanceAssignment: 5,
};
const scaledOn = (metric) => ({
  autoscalingPolicy: { minNumReplicas: 1, maxNumReplicas: 5, customMetricUtilizations: [metric] },
});
const web = (manager, metric = BACKLOG) =>
  group({ location: REGION, template: "v1", manager, autoscaler: scaledOn(metric) });
const liveOf = (cloud) => ({
  id: web().metadata,
  manager: cloud.managerOf("web"),
  autoscaler: cloud.autoscalerOf("web"),
  configs: [],
});
const selectionOf = (cloud) => cloud.managerOf("web").instanceFlexibilityPolicy.instanceSelections.fast;

test.each(["a new group", "an existing group"])(
  "the newer v1 fields reach %s, and import and convert keep them",
  async (which) => {
    const cloud = await sandboxWith(
      which === "a new group" ? [] : web({}, { metric: "a.example.com/b", utilizationTarget: 1 }),
    );

    await cloud.apply(web(NEWER));
    await cloud.settle();

    const live = liveOf(cloud);
    expect(live).toMatchObject({ manager: NEWER, autoscaler: scaledOn(BACKLOG) });
    expect(live.autoscaler.autoscalingPolicy.customMetricUtilizations).toEqual([BACKLOG]);
    // Under an opportunistic policy, VMs that were there already lack the all-instances config.
    expect(cloud.conditionOf("web", "Synced").reason).toBe(which === "a new group" ? "Synced" : "VmsOutOfDate");
    for (const { manifests } of [importGroup(live), converted([live.manager, live.autoscaler])]) {
      expect(manifests).toMatchObject([{ spec: { manager: NEWER, autoscaler: scaledOn(BACKLOG) } }]);
    }
  },
);

test("they are cleared when they leave the manifest", async () => {
  const cloud = await sandboxWith(web(NEWER));
  const instanceSelections = { fast: { machineTypes: ["n2-standard-4"] } };

  await cloud.apply(
    web({ distributionPolicy: NEWER.distributionPolicy, instanceFlexibilityPolicy: { instanceSelections } }),
  );
  await cloud.settle();

  const { instanceLifecyclePolicy, allInstancesConfig } = cloud.managerOf("web");
  expect(instanceLifecyclePolicy.onRepair?.allowChangingZone ?? "NO").toBe("NO");
  expect(allInstancesConfig?.properties?.exposeHostTopology).toBeUndefined();
  expect(selectionOf(cloud)).toEqual(instanceSelections.fast);
  // The VM keeps the all-instances config that it was made with, until it is updated.
  expect(cloud.conditionOf("web", "Synced").reason).toBe("VmsOutOfDate");
  await cloud.send({ type: "rollout.restart", group: "web" });
  await cloud.settle();
  expect(cloud.conditionOf("web", "Synced").status).toBe("True");
});

test("a metric that is named nowhere is refused", async () => {
  const cloud = await sandboxWith();

  const receipt = await cloud.apply(web({}, { filter: "resource.type = global", singleInstanceAssignment: 5 }));

  expect(receipt).toMatchObject({ accepted: false, message: expect.stringContaining("needs metric, or a filter") });
  expect(cloud.simulator.groups()).toEqual([]);
});

test("a selection's disks are named by import, and outlast a change to the selection", async () => {
  const cloud = await sandboxWith(web(NEWER));
  const disks = [{ deviceName: "scratch", initializeParams: { diskType: "pd-ssd" } }];
  cloud.edit("web", { instanceFlexibilityPolicy: { instanceSelections: { fast: { disks } } } });
  await cloud.advance("1m");

  const { manifests, notes } = importGroup(liveOf(cloud));
  manifests[0].spec.manager.instanceFlexibilityPolicy.instanceSelections.fast.rank = 2;
  await cloud.apply(manifests[0]);
  await cloud.settle();

  expect(notes.join()).toContain("disks is not carried");
  expect(selectionOf(cloud)).toMatchObject({ disks, rank: 2 });
});

test("the provider's arguments for them convert", () => {
  const selection = { name: "fast", machine_types: ["n2-standard-4"], min_cpu_platform: "Intel Ice Lake" };
  const { manifests } = converted(
    planOf({
      "google_compute_region_instance_group_manager.web": {
        name: "web",
        region: REGION,
        version: [{ instance_template: "v1" }],
        distribution_policy_target_shape: "BALANCED",
        instance_lifecycle_policy: [{ force_update_on_repair: "YES", on_repair: [{ allow_changing_zone: "YES" }] }],
        instance_flexibility_policy: [{ instance_selections: [selection] }],
      },
    }),
  );

  const { allInstancesConfig: _notInTheProvider, ...manager } = NEWER;
  expect(manifests).toMatchObject([{ spec: { manager } }]);
});
