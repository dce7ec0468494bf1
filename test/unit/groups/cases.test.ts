import { describe, expect, test } from "vitest";
import { flippedSwitches } from "../../../sandbox/compute/core/switches.ts";
import { group, REGION, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";

const scaled = (policy = {}) => ({ autoscalingPolicy: { minNumReplicas: 1, maxNumReplicas: 20, ...policy } });
const zones = (...letters) => letters.map((letter) => ({ zone: `${REGION}-${letter}` }));
const verbs = (cloud) => cloud.writes.map(({ verb }) => verb);

describe.each([
  ["zonal", ZONE, undefined],
  ["regional", REGION, undefined],
  ["regional, with every unverified fact reversed", REGION, flippedSwitches],
])("a group that is %s", (_, location, switches) => {
  const web = (options = {}) => group({ location, template: "v1", size: 2, ...options });
  const start = (manifests) => sandboxWith(manifests, { switches });

  test.each(["ours", "someone else's"])(
    "editing a named port never resizes under an autoscaler that is %s",
    async (owner) => {
      const autoscaler = owner === "ours" ? scaled() : undefined;
      const withPort = (port) => web({ autoscaler, manager: { namedPorts: [{ name: "http", port }] } });
      const cloud = await start(withPort(80));
      const target = cloud.managerPath("web");
      if (!autoscaler)
        cloud.request("POST", `${cloud.locationPath("web")}/autoscalers`, { name: "theirs", target, ...scaled() });
      cloud.setLoad("web", 9);
      await cloud.advance("30m");

      await cloud.apply(withPort(8080));
      await cloud.advance("30m");

      expect(cloud.managerOf("web").namedPorts).toEqual([{ name: "http", port: 8080 }]);
      expect(cloud.vms("web")).toHaveLength(9);
      expect(verbs(cloud)).toEqual(["setNamedPorts"]);
      expect(cloud.statusOf("web").size.owner).toBe("autoscaler");
    },
  );

  test("the autoscaler goes before the size is set to 0, and done means that no VM is left", async () => {
    const cloud = await start(web({ size: undefined, autoscaler: scaled({ minNumReplicas: 6 }) }));
    expect(cloud.vms("web")).toHaveLength(6);

    await cloud.apply(web({ size: 0 }));
    await cloud.settle();

    expect(cloud.vms("web")).toEqual([]);
    expect(cloud.autoscalerOf("web")).toBeUndefined();
    expect(verbs(cloud)).toEqual(["delete", "resize"]);
  });

  test("a metadata key and a target pool that leave the manifest are gone when read back", async () => {
    const config = (metadata) => ({ allInstancesConfig: { properties: { metadata } } });
    const cloud = await start(web({ manager: { ...config({ a: "1", b: "2" }), targetPools: ["pool"] } }));

    await cloud.apply(web({ manager: config({ a: "1" }) }));
    await cloud.settle();

    expect(cloud.managerOf("web").allInstancesConfig.properties.metadata).toEqual({ a: "1" });
    expect(cloud.managerOf("web").targetPools ?? []).toEqual([]);
    expect(cloud.conditionOf("web", "Synced").reason).toBe("VmsOutOfDate");
  });

  test("a stateful disk leaves the policy only with allowDestroy, and then really does", async () => {
    const keeping = (disks) => web({ manager: { statefulPolicy: { preservedState: { disks } } } });
    const cloud = await start([]);
    const disks = [{ deviceName: "boot", boot: true }, { deviceName: "data" }, { deviceName: "logs" }];
    cloud.addTemplate("v1", { properties: { disks } });
    await cloud.apply(keeping({ data: {}, logs: {} }));
    await cloud.settle();
    cloud.forget();

    expect(await cloud.apply(keeping({ data: {} }))).toMatchObject({ accepted: false, reason: "NeedsAllowDestroy" });
    await cloud.advance("1h");
    expect(cloud.writes).toEqual([]);

    await cloud.apply(keeping({ data: {} }), { allowDestroy: true });
    await cloud.settle();
    expect(Object.keys(cloud.managerOf("web").statefulPolicy.preservedState.disks)).toEqual(["data"]);
  });

  test("zeros and false reach the wire", async () => {
    const withValues = (number, flag) =>
      web({
        size: undefined,
        manager: {
          autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: number * 60 }],
          updatePolicy: { maxSurge: { fixed: number } },
          standbyPolicy: { initialDelaySec: number },
        },
        autoscaler: scaled({
          minNumReplicas: number,
          coolDownPeriodSec: number * 30,
          stabilizationPeriodSec: number,
          scaleInControl: { maxScaledInReplicas: { fixed: number }, timeWindowSec: number },
          scalingSchedules: {
            day: { schedule: "0 8 * * *", durationSec: 600, minRequiredReplicas: number, disabled: flag },
          },
        }),
      });
    const cloud = await start(withValues(3, true));

    await cloud.apply(withValues(0, false));
    await cloud.advance("5m");

    expect(cloud.managerOf("web")).toMatchObject({
      autoHealingPolicies: [{ initialDelaySec: 0 }],
      updatePolicy: { maxSurge: { fixed: 0 } },
      standbyPolicy: { initialDelaySec: 0 },
    });
    expect(cloud.autoscalerOf("web").autoscalingPolicy).toMatchObject({
      minNumReplicas: 0,
      coolDownPeriodSec: 0,
      stabilizationPeriodSec: 0,
      scaleInControl: { maxScaledInReplicas: { fixed: 0 }, timeWindowSec: 0 },
      scalingSchedules: { day: { minRequiredReplicas: 0, disabled: false } },
    });
  });

  test("a patch that never takes effect is reported, and not sent for ever", async () => {
    const cloud = await start(web());
    cloud.addFault({ type: "no-effect", method: "PATCH", count: 1000 });

    await cloud.apply(web({ manager: { description: "new" } }));
    await cloud.advance("24h");

    expect(cloud.conditionOf("web", "Synced")).toMatchObject({ status: "False", reason: "NotConverging" });
    expect(verbs(cloud)).toEqual(["patch", "patch", "patch"]);
  });

  test("a native schedule that we drop goes; one that a person added stays and is reported", async () => {
    const schedule = { schedule: "0 8 * * MON-FRI", durationSec: 3600, minRequiredReplicas: 2 };
    const cloud = await start(web({ autoscaler: scaled({ scalingSchedules: { weekday: schedule } }) }));
    const launch = { autoscalingPolicy: { scalingSchedules: { launch: schedule } } };
    cloud.request("PATCH", `${cloud.locationPath("web")}/autoscalers?autoscaler=web`, launch);
    await cloud.advance("1m");

    await cloud.apply(web({ autoscaler: scaled() }));
    await cloud.settle();

    expect(Object.keys(cloud.autoscalerOf("web").autoscalingPolicy.scalingSchedules)).toEqual(["launch"]);
    expect(cloud.statusOf("web").warnings).toEqual([expect.stringContaining("launch")]);
  });

  test("a quota error shows with its zone, and a shrink does not wait for it", async () => {
    const cloud = await start(web());
    cloud.addFault({ type: "vm-quota", limit: 8 });

    await cloud.apply(web({ size: 10 }));
    await cloud.advance("5m");
    expect(cloud.conditionOf("web", "Ready")).toMatchObject({ reason: "NoCapacity" });
    expect(cloud.conditionOf("web", "Ready").message).toMatch(/us-central1-[a-f].*QUOTA_EXCEEDED/);

    await cloud.apply(web({ size: 4 }));
    await cloud.advance("5m");
    expect(cloud.vms("web").filter((vm) => vm.healthy)).toHaveLength(4);
    expect(cloud.conditionOf("web", "Ready").status).toBe("True");
  });

  test.each([
    ["is DONE with an error", { type: "operation-error" }],
    ["has vanished", { type: "operation-vanishes", takesEffect: false }],
  ])("an operation that %s is no success", async (_, fault) => {
    const cloud = await start(web());
    cloud.addFault({ ...fault, path: "resize", count: 3 });

    await cloud.apply(web({ size: 5 }));
    await cloud.advance("8s");
    expect(cloud.conditionOf("web", "Synced").status).toBe("False");

    await cloud.advance("30m");
    expect(cloud.vms("web")).toHaveLength(5);
    expect(new Set(cloud.writes.map(({ query }) => query.requestId)).size).toBe(4);
  });

  test("status names the backend service that blocks a delete", async () => {
    const cloud = await start(web());
    cloud.simulator.addBackendService("shop-prod", "storefront", [cloud.keyOf("web")]);

    await cloud.send({ type: "group.delete", group: "web", allowDestroy: true });
    await cloud.advance("10m");

    expect(cloud.conditionOf("web", "Synced").message).toContain("storefront");
    expect(cloud.statusOf("web").activity).toBe("failed");
    expect(cloud.vms("web")).toHaveLength(2);
  });

  test("two projects each have their own web", async () => {
    const cloud = await start([web({ project: "one", size: 1 }), web({ project: "two", size: 3 })]);

    await cloud.send({ type: "group.delete", group: `one/${location}/web`, allowDestroy: true });
    await cloud.settle();

    expect(cloud.managerOf(`one/${location}/web`)).toBeUndefined();
    expect(cloud.vms(`two/${location}/web`)).toHaveLength(3);
  });

  test("200 events in five seconds cause no extra mutation", async () => {
    const cloud = await start(web());
    await cloud.apply(web({ size: 4 }));

    for (let count = 0; count < 200; count += 1) {
      cloud.world.publishJson("drover-wakeups", { type: "wake", group: cloud.keyOf("web"), cause: "scan" });
      if (count % 10 === 9) await cloud.advance(250);
    }
    await cloud.settle();

    expect(verbs(cloud)).toEqual(["resize"]);
    expect(cloud.vms("web")).toHaveLength(4);
  });

  test("an id above 2^53 and an enum value that we do not know pass through unharmed", async () => {
    const cloud = await start(web());
    cloud.addFault({ type: "odd-answers", unknownEnums: true });

    await cloud.apply(web({ size: 3 }));
    await cloud.settle();

    const { manager } = cloud.statusOf("web");
    expect(BigInt(manager.id)).toBeGreaterThan(2n ** 53n);
    const { body } = cloud.request("GET", cloud.managerPath("web"));
    expect({ ...manager, distributionPolicy: undefined }).toEqual({ ...body, distributionPolicy: undefined });
    expect(verbs(cloud)).toEqual(["resize"]);
  });
});

test("reordered zones, added defaults, beta links and project numbers are not drift", async () => {
  const manager = { distributionPolicy: { zones: zones("a", "b", "c") }, targetPools: ["one", "two"] };
  const cloud = await sandboxWith(webGroup({ manager, autoscaler: scaled({ minNumReplicas: 3 }) }));
  cloud.addFault({ type: "odd-answers", betaLinks: true, projectNumbers: true, reorderZones: true });

  for (let pass = 0; pass < 10; pass += 1) {
    cloud.world.publishJson("drover-wakeups", { type: "wake", group: cloud.keyOf("web"), cause: "scan" });
    await cloud.advance("1m");
  }

  expect(cloud.calls.filter(({ verb }) => verb === "listManagedInstances").length).toBeGreaterThanOrEqual(10);
  expect(cloud.writes).toEqual([]);
  expect(cloud.statusOf("web").drift).toBeUndefined();
});

test("a change of zones is refused by name, and the group is never recreated", async () => {
  const cloud = await sandboxWith(webGroup({ manager: { distributionPolicy: { zones: zones("a", "b") } } }));

  const receipt = await cloud.apply(webGroup({ manager: { distributionPolicy: { zones: zones("a", "c") } } }), {
    allowDestroy: true,
  });
  await cloud.advance("1h");

  expect(receipt).toMatchObject({ accepted: false, message: expect.stringContaining("distributionPolicy.zones") });
  expect(cloud.writes).toEqual([]);
});

test("maxUnavailable 3 in four zones is refused before any write", async () => {
  const cloud = await sandboxWith();
  const manager = {
    distributionPolicy: { zones: zones("a", "b", "c", "f") },
    updatePolicy: { maxUnavailable: { fixed: 3 } },
  };

  const receipt = await cloud.apply(webGroup({ manager }));

  expect(receipt).toMatchObject({ accepted: false, message: expect.stringContaining("0 or at least 4") });
  expect(cloud.writes).toEqual([]);
});

test("a stateful group with an autoscaler and a proactive surge hears of every conflict at once", async () => {
  const cloud = await sandboxWith();
  const manager = {
    statefulPolicy: { preservedState: { disks: { data: {} } } },
    updatePolicy: { type: "PROACTIVE", maxSurge: { fixed: 3 } },
  };

  const { accepted, message } = await cloud.apply(webGroup({ manager, autoscaler: scaled() }));

  expect(accepted).toBe(false);
  expect(message).toContain("spec.autoscaler");
  expect(message).toContain("maxSurge");
});
