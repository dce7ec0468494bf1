import { describe, expect, test } from "vitest";
import { group, REGION, sandboxWith, ZONE } from "../../support/cloud.ts";
import { planOf } from "../../support/stateful.ts";

const link = (ending) => expect.stringMatching(new RegExp(`^https://.*/${ending}$`));

async function expectAtRest(cloud, reason = "Synced") {
  await cloud.settle();
  expect(cloud.conditionOf("web", "Synced")).toMatchObject({ reason });
  cloud.forget();
  await cloud.advance("2h");
  expect(cloud.writes).toEqual([]);
}

const MANAGER = {
  description: "storefront",
  namedPorts: [{ name: "http", port: 8080 }],
  targetPools: ["pool"],
  autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 200 }],
  updatePolicy: {
    type: "PROACTIVE",
    minimalAction: "RESTART",
    mostDisruptiveAllowedAction: "REPLACE",
    maxSurge: { percent: 40 },
    maxUnavailable: { fixed: 4 },
  },
  standbyPolicy: { mode: "SCALE_OUT_POOL", initialDelaySec: 30 },
  targetStoppedSize: 1,
  targetSuspendedSize: 2,
  allInstancesConfig: { properties: { metadata: { empty: "", mode: "fast" }, labels: { team: "shop" } } },
  instanceLifecyclePolicy: { forceUpdateOnRepair: "YES", onFailedHealthCheck: "DO_NOTHING" },
  resourcePolicies: { workloadPolicy: "packed" },
  listManagedInstancesResults: "PAGINATED",
};
const MANAGER_READ_BACK = {
  ...MANAGER,
  targetPools: [link("regions/us-central1/targetPools/pool")],
  autoHealingPolicies: [{ healthCheck: link("global/healthChecks/alive"), initialDelaySec: 200 }],
  resourcePolicies: { workloadPolicy: link("regions/us-central1/resourcePolicies/packed") },
};
const AUTOSCALER = {
  description: "follows the queue",
  autoscalingPolicy: {
    minNumReplicas: 2,
    maxNumReplicas: 12,
    coolDownPeriodSec: 90,
    stabilizationPeriodSec: 300,
    mode: "ONLY_SCALE_OUT",
    cpuUtilization: { utilizationTarget: 0.5, predictiveMethod: "OPTIMIZE_AVAILABILITY" },
    loadBalancingUtilization: { utilizationTarget: 0.7 },
    customMetricUtilizations: [
      { metric: "custom.googleapis.com/load", utilizationTarget: 5, utilizationTargetType: "DELTA_PER_MINUTE" },
      {
        metric: "pubsub.googleapis.com/backlog",
        filter: "resource.type = pubsub_subscription",
        singleInstanceAssignment: 100,
      },
    ],
    scaleInControl: { maxScaledInReplicas: { percent: 10 }, timeWindowSec: 600 },
    scalingSchedules: {
      day: {
        schedule: "0 8 * * MON-FRI",
        durationSec: 3600,
        minRequiredReplicas: 3,
        timeZone: "Europe/Berlin",
        description: "open",
      },
    },
  },
};

describe.each([ZONE, REGION])("in %s", (location) => {
  const web = (options = {}) => group({ location, template: "v1", size: 12, ...options });
  const plainAutoscaler = { autoscalingPolicy: { minNumReplicas: 2, maxNumReplicas: 12 } };

  test.each(["at creation", "by a change"])("every field of a group is set %s", async (when) => {
    const cloud = await sandboxWith(when === "by a change" ? web() : []);

    await cloud.apply(web({ manager: { ...MANAGER, baseInstanceName: "shop" } }));

    await expectAtRest(cloud);
    expect(cloud.managerOf("web")).toMatchObject({ ...MANAGER_READ_BACK, baseInstanceName: "shop" });
  });

  test("fields that leave the manifest go back to what a plain group has", async () => {
    const cloud = await sandboxWith([web({ manager: MANAGER }), web({ name: "plain" })]);

    await cloud.apply(web());

    await expectAtRest(cloud, "VmsOutOfDate");
    const [stripped, plain] = [cloud.managerOf("web"), cloud.managerOf("plain")];
    expect(stripped.updatePolicy).toEqual(plain.updatePolicy);
    expect(stripped.instanceLifecyclePolicy).toEqual(plain.instanceLifecyclePolicy);
    expect(stripped).toMatchObject({ targetStoppedSize: 0, targetSuspendedSize: 0, standbyPolicy: { mode: "MANUAL" } });
    expect(stripped.description || undefined).toBeUndefined();
    expect([stripped.namedPorts, stripped.targetPools, stripped.autoHealingPolicies].flat().filter(Boolean)).toEqual(
      [],
    );
    expect(JSON.stringify([stripped.allInstancesConfig, stripped.resourcePolicies])).not.toMatch(
      /empty|fast|shop|packed/,
    );
  });

  test.each(["at creation", "by a change"])("every field of an autoscaler is set %s", async (when) => {
    const cloud = await sandboxWith(when === "by a change" ? web({ autoscaler: plainAutoscaler }) : []);

    await cloud.apply(web({ autoscaler: AUTOSCALER }));

    await expectAtRest(cloud);
    expect(cloud.autoscalerOf("web")).toMatchObject(AUTOSCALER);
  });

  test("an autoscaler's dropped signals go, and it is left with the defaults", async () => {
    const cloud = await sandboxWith([
      web({ autoscaler: AUTOSCALER }),
      web({ name: "plain", autoscaler: plainAutoscaler }),
    ]);

    await cloud.apply(web({ autoscaler: plainAutoscaler }));

    await expectAtRest(cloud);
    const {
      scalingSchedules = {},
      customMetricUtilizations = [],
      ...policy
    } = cloud.autoscalerOf("web").autoscalingPolicy;
    expect([scalingSchedules, customMetricUtilizations]).toEqual([{}, []]);
    expect(policy).toEqual({ stabilizationPeriodSec: 600, ...cloud.autoscalerOf("plain").autoscalingPolicy });
  });

  test("a static split stays as written, and can move between fixed and percent", async () => {
    const split = (targetSize) =>
      web({
        template: undefined,
        manager: {
          versions: [
            { name: "trial", instanceTemplate: "v2", targetSize },
            { name: "main", instanceTemplate: "v1" },
          ],
          updatePolicy: { type: "PROACTIVE" },
        },
      });
    const cloud = await sandboxWith(split({ fixed: 2 }));
    expect(cloud.templatesOf("web")).toEqual({ v1: 10, v2: 2 });

    await cloud.apply(split({ percent: 50 }));

    await expectAtRest(cloud);
    expect(cloud.templatesOf("web")).toEqual({ v1: 6, v2: 6 });
    expect(cloud.managerOf("web").versions.map(({ name }) => name)).toEqual(["main", "trial"]);
  });

  test("without a rollout block, a new template is patched in and the update policy decides", async () => {
    const cloud = await sandboxWith(web({ size: 3 }));

    await cloud.apply(web({ size: 4, template: "v2" }));

    await expectAtRest(cloud, "VmsOutOfDate");
    expect(cloud.templatesOf("web")).toEqual({ v1: 3, v2: 1 });
  });

  test("a delete takes the autoscaler with it", async () => {
    const cloud = await sandboxWith(web({ autoscaler: { name: "other-name", ...plainAutoscaler } }));

    expect(await cloud.send({ type: "group.delete", group: "web" })).toMatchObject({ reason: "NeedsAllowDestroy" });
    await cloud.send({ type: "group.delete", group: "web", allowDestroy: true });
    await cloud.settle();

    expect([cloud.managerOf("web"), cloud.autoscalerOf("web")]).toEqual([undefined, undefined]);
    expect(cloud.events.map(({ type }) => type)).toEqual(["drover.group.deleted"]);
  });
});

test("a flexible group's shape and machine choices are set, changed and removed", async () => {
  const flexible = (instanceSelections) =>
    group({
      location: REGION,
      template: "v1",
      size: 3,
      manager: { distributionPolicy: { targetShape: "BALANCED" }, instanceFlexibilityPolicy: { instanceSelections } },
    });
  const cloud = await sandboxWith(
    flexible({ best: { machineTypes: ["n2-standard-4"], rank: 1 }, spare: { machineTypes: ["e2-standard-4"] } }),
  );

  await cloud.apply(flexible({ best: { machineTypes: ["c3-standard-4"], rank: 0 } }));

  await expectAtRest(cloud);
  expect(cloud.managerOf("web").instanceFlexibilityPolicy.instanceSelections).toEqual({
    best: { machineTypes: ["c3-standard-4"], rank: 0 },
  });
  expect(cloud.managerOf("web").distributionPolicy.targetShape).toBe("BALANCED");
});

test.each([undefined, "SUBSTITUTE"])("a group surges again when RECREATE becomes %s", async (replacementMethod) => {
  const manifest = (updatePolicy) => group({ template: "v1", size: 2, manager: { updatePolicy } });
  const cloud = await sandboxWith(manifest({ replacementMethod: "RECREATE" }));

  await cloud.apply(manifest({ replacementMethod, maxUnavailable: { fixed: 0 } }));
  await cloud.settle();

  expect(cloud.managerOf("web").updatePolicy).toMatchObject({
    replacementMethod: "SUBSTITUTE",
    maxSurge: { fixed: 1 },
    maxUnavailable: { fixed: 0 },
  });
});

describe("the redistribution that a shape turned off", () => {
  const shaped = (targetShape, rest = {}) =>
    group({ location: REGION, template: "v1", size: 3, manager: { distributionPolicy: { targetShape } }, ...rest });
  const redistribution = (cloud) => cloud.managerOf("web").updatePolicy.instanceRedistributionType;

  test.each([
    ["BALANCED", "EVEN", "PROACTIVE"],
    ["BALANCED", undefined, "PROACTIVE"],
    ["BALANCED", "ANY_SINGLE_ZONE", "NONE"],
  ])("after %s becomes %s, is %s", async (before, after, expected) => {
    const cloud = await sandboxWith(shaped(before));

    await cloud.apply(shaped(after));
    await cloud.settle();

    expect(redistribution(cloud)).toBe(expected);
    expect(cloud.conditionOf("web", "Synced").status).toBe("True");
  });

  test("is a warning in the plan, since evening out the zones replaces VMs", async () => {
    const cloud = await sandboxWith(shaped("ANY_SINGLE_ZONE"));
    const kept = { manager: { updatePolicy: { instanceRedistributionType: "NONE" } } };

    expect((await planOf(cloud, shaped("EVEN"))).warnings).toEqual([expect.stringContaining("replace VMs")]);
    expect((await planOf(cloud, shaped("EVEN", kept))).warnings).toEqual([]);
  });

  test("stays off while someone else's config keeps the group stateful", async () => {
    const cloud = await sandboxWith(shaped("BALANCED"));
    const perInstanceConfigs = [{ name: cloud.vms("web")[0].name, preservedState: { metadata: { role: "leader" } } }];
    cloud.edit("web", "updatePerInstanceConfigs", { perInstanceConfigs });
    await cloud.advance("1m");

    await cloud.apply(shaped("EVEN"));
    await cloud.settle();

    expect(cloud.managerOf("web").distributionPolicy.targetShape).toBe("EVEN");
    expect(redistribution(cloud)).toBe("NONE");
  });

  test("stays off when the shape was only set once", async () => {
    const cloud = await sandboxWith(shaped("BALANCED", { management: { initOnly: ["manager.distributionPolicy"] } }));

    await cloud.apply(shaped(undefined));
    await cloud.settle();

    expect(redistribution(cloud)).toBe("NONE");
    expect(cloud.conditionOf("web", "Synced").status).toBe("True");
  });

  test.each([
    ["implied", { distributionPolicy: { targetShape: "BALANCED" } }],
    ["named", { updatePolicy: { instanceRedistributionType: "NONE" } }],
  ])("is not turned on before the sleeping VMs are awake (%s)", async (_how, manager) => {
    const schedules = [{ name: "nap", start: "10 12 * * *", duration: "5h", standby: "stop" }];
    const cloud = await sandboxWith(shaped(undefined, { manager, schedules }));
    await cloud.advance("20m");
    const sleepers = cloud.vms("web").map(({ id, status }) => ({ id, status }));

    await cloud.apply(shaped(undefined));
    await cloud.advance("20m");

    expect(sleepers.map(({ status }) => status)).toEqual(["TERMINATED", "TERMINATED", "TERMINATED"]);
    expect(cloud.vms("web")).toMatchObject(sleepers.map(({ id }) => ({ id, status: "RUNNING" })));
    expect(redistribution(cloud)).toBe("PROACTIVE");
  });
});
