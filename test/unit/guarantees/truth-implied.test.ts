import { describe, expect, test } from "vitest";
import { group, REGION, sandboxWith, webGroup } from "../../support/cloud.ts";

const STATEFUL = { statefulPolicy: { preservedState: { internalIPs: { nic0: { autoDelete: "NEVER" } } } } };
const FOR_STATE = { instanceRedistributionType: "NONE", replacementMethod: "RECREATE", maxSurge: { fixed: 0 } };
const USUAL = { instanceRedistributionType: "PROACTIVE", replacementMethod: "SUBSTITUTE", maxSurge: { fixed: 3 } };

const web = (manager = {}, options = {}) => webGroup({ rollout: undefined, manager, ...options });
const policy = (cloud) => cloud.managerOf("web").updatePolicy;

async function change(cloud, manifest) {
  expect(await cloud.apply(manifest, { allowDestroy: true })).toMatchObject({ accepted: true });
  await cloud.settle();
  expect(cloud.conditionOf("web", "Synced").status).toBe("True");
}

describe("what is no longer implied is cleared", () => {
  test.each([
    ["shape BALANCED, then EVEN", { distributionPolicy: { targetShape: "BALANCED" } }],
    ["RECREATE, then nothing", { updatePolicy: { replacementMethod: "RECREATE" } }],
    ["a stateful policy, then none", STATEFUL],
  ])("%s", async (_story, manager) => {
    const cloud = await sandboxWith(web(manager));
    expect(policy(cloud)).not.toMatchObject(USUAL);

    await change(cloud, web({ distributionPolicy: { targetShape: "EVEN" } }));

    expect(policy(cloud)).toMatchObject(USUAL);
    expect(cloud.vmLog("web")).toEqual([]);
  });

  test("a proactive group that was stateful for a while", async () => {
    const proactive = { updatePolicy: { type: "PROACTIVE" } };
    const cloud = await sandboxWith(web(proactive));
    await change(cloud, web({ ...proactive, ...STATEFUL }));
    expect(policy(cloud)).toMatchObject(FOR_STATE);

    await change(cloud, web(proactive));

    expect(policy(cloud)).toMatchObject(USUAL);
  });

  test("a group that could grow large, and then cannot", async () => {
    const upTo = (maxNumReplicas) =>
      web({}, { autoscaler: { autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas } } });
    const cloud = await sandboxWith(upTo(10));
    await change(cloud, upTo(2500));
    expect(cloud.managerOf("web").listManagedInstancesResults).toBe("PAGINATED");

    await change(cloud, upTo(10));

    expect(cloud.managerOf("web").listManagedInstancesResults).toBe("PAGELESS");
  });
});

describe("but it stays", () => {
  test("where the group had it before Drover needed it", async () => {
    const cloud = await sandboxWith(web());
    cloud.edit("web", { updatePolicy: FOR_STATE });
    await cloud.advance("1m");
    await change(cloud, web(STATEFUL));

    await change(cloud, web());

    expect(policy(cloud)).toMatchObject(FOR_STATE);
  });

  test("where the manifest has come to name it", async () => {
    const cloud = await sandboxWith(web(STATEFUL));

    await change(cloud, web({ updatePolicy: { instanceRedistributionType: "NONE" } }));

    expect(policy(cloud)).toMatchObject({ ...USUAL, instanceRedistributionType: "NONE" });
  });

  test("where evening out the zones would delete a VM", async () => {
    const plain = (manager) => group({ location: REGION, template: "v1", manager });
    const cloud = await sandboxWith(web(STATEFUL, { size: 6 }));
    await change(cloud, plain(STATEFUL));
    const inOneZone = cloud.vms("web").filter(({ zone }) => zone === cloud.vms("web")[0].zone);
    cloud.edit("web", "deleteInstances", { instances: inOneZone.map((vm) => `zones/${vm.zone}/instances/${vm.name}`) });
    await cloud.advance("5m");
    cloud.forget();

    await change(cloud, plain({}));
    await cloud.advance("1h");

    expect(policy(cloud).instanceRedistributionType).toBe("NONE");
    expect(cloud.vmLog("web")).toEqual([]);
  });
});
