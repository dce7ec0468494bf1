import { describe, expect, test } from "vitest";
import { dbGroup, isDown, REGION, sandboxWith, ZONE } from "../../support/cloud.ts";
import { BAKED, controls, GATED, given, SWITCHES, WAYS } from "./support.ts";

const AUTOSCALER = { autoscalingPolicy: { minNumReplicas: 6, maxNumReplicas: 12 } };
const STEPS = [{ canary: 1 }, { bake: "2m" }, { canary: "50%" }, { approve: true }];
const GROUPS = WAYS.flatMap((way) =>
  [ZONE, REGION].flatMap((location) => ["fixed", "autoscaled"].map((sizing) => ({ ...way, location, sizing }))),
);

describe.each(GROUPS)("$strategy, $sizing in $location, $switches switches", ({ sizing, ...way }) => {
  const group = {
    ...way,
    rollout: { steps: STEPS },
    ...(sizing === "fixed" ? { size: 6 } : { autoscaler: AUTOSCALER }),
  };
  const leastHealthy = way.strategy === "proportional" ? 6 : 5;

  test("a good release reaches each VM once, step by step, and leaves the group as it found it", async () => {
    const { cloud, manifest, tell, reach, rollout, templates, mostOn, healthy } = await given(group);
    const policy = cloud.managerOf("web").updatePolicy;
    const [fresh, serving] = [mostOn("v2"), healthy()];

    await cloud.apply(manifest({ template: "v2" }));
    await reach("AwaitingApproval");
    await cloud.advance("1m");
    expect(rollout().strategy).toBe(way.strategy);
    expect(templates()).toEqual({ v1: 3, v2: 3 });
    expect(fresh.max).toBe(3);

    await tell("promote");
    await reach("Succeeded");
    await cloud.settle();
    expect(templates()).toEqual({ v2: 6 });
    expect(serving.min).toBe(leastHealthy);
    expect(cloud.vmLog("web", "created", "recreated", "restarted").map(({ template }) => template)).toEqual(
      Array(6).fill("v2"),
    );
    expect(cloud.managerOf("web").updatePolicy).toEqual(policy);

    cloud.forget();
    await cloud.advance("12m");
    expect(cloud.writes).toEqual([]);
    expect(cloud.vmLog("web")).toEqual([]);
  });

  test("a failing release reaches one VM, is rolled back, and is not tried again", async () => {
    const { cloud, manifest, reach, rollout, templates, mostOn, healthy } = await given(group);
    const { updatePolicy, versions } = cloud.managerOf("web");
    const [fresh, serving] = [mostOn("bad"), healthy()];

    await cloud.apply(manifest({ template: "bad" }));
    await reach("RolledBack", "15m");
    await cloud.settle();
    expect(rollout().reason).toBe("CanaryUnhealthy");
    expect(templates()).toEqual({ v1: 6 });
    expect(fresh.max).toBe(1);
    expect(serving.min).toBe(leastHealthy);
    expect(cloud.managerOf("web").updatePolicy).toEqual(updatePolicy);
    expect(cloud.managerOf("web").versions).toEqual(versions);

    cloud.forget();
    await cloud.apply(manifest({ template: "bad" }));
    await cloud.advance("12m");
    expect(cloud.writes).toEqual([]);
  });
});

describe.each(Object.keys(SWITCHES))("with the %s switches", (switches) => {
  test("a second rollout and its rollback leave the VMs of the first alone", async () => {
    const { cloud, ship, start, reach } = await given({ switches });
    await ship("v2");
    const { versions } = cloud.managerOf("web");
    cloud.forget();

    await start("bad");
    await reach("RolledBack");

    expect(cloud.managerOf("web").versions).toEqual(versions);
    expect(cloud.vmLog("web", "deleted", "recreated").filter(({ template }) => template === "v2").length).toBeLessThan(
      2,
    );
  });

  test.each([
    ["abort", {}],
    ["undo", { toRevision: 2 }],
  ])("%s in the last stretch does not replace the VMs that never left", async (verb, fields) => {
    const { cloud, ship, start, tell, reach, templates } = await given({ switches, size: 8, location: ZONE });
    await ship("v2");
    await start("v3");
    await tell("promote", { full: true });
    await cloud.advanceUntil(() => templates().v2 === 6);
    cloud.forget();

    await tell(verb, fields);
    await reach("RolledBack");

    expect(templates()).toEqual({ v2: 8 });
    expect(cloud.vmLog("web", "created").length).toBeLessThan(4);
  });

  test("an update policy that someone else set is back afterwards", async () => {
    const { cloud, ship } = await given({ switches, size: 10, location: ZONE });
    cloud.edit("web", { updatePolicy: { maxSurge: { fixed: 0 }, maxUnavailable: { fixed: null, percent: 30 } } });
    await cloud.advance("1m");
    const policy = cloud.managerOf("web").updatePolicy;
    const serving = cloud.track("web", (vms) => vms.filter((vm) => vm.healthy).length);

    await ship("v2");

    expect(serving.min).toBe(10);
    expect(cloud.managerOf("web").updatePolicy).toEqual(policy);
  });

  test("a manifest that forbids a surge gets none", async () => {
    const manager = { updatePolicy: { maxSurge: { fixed: 0 }, maxUnavailable: { fixed: 2 } } };
    const { cloud, ship, templates, healthy } = await given({ switches, location: ZONE, manager });
    const [members, serving] = [
      cloud.track("web", (vms) => vms.filter((vm) => vm.currentAction !== "DELETING").length),
      healthy(),
    ];

    await ship("v2");

    expect(templates()).toEqual({ v2: 4 });
    expect([members.max, serving.min]).toEqual([4, 2]);
  });

  test("a share follows the autoscaler", async () => {
    const rollout = { steps: [{ canary: "50%" }, { approve: true }] };
    const { cloud, start, reach, templates } = await given({ switches, autoscaler: AUTOSCALER, rollout });
    await start("v2");
    await reach("AwaitingApproval");

    cloud.setLoad("web", 12);
    await cloud.advance("15m");

    expect(templates()).toEqual({ v1: 6, v2: 6 });
  });

  test("while an ordered rollout holds, scale-out and repair use the last good template", async () => {
    const { cloud, start, reach, templates, vmOn, mostOn } = await given({
      switches,
      strategy: "ordered",
      autoscaler: AUTOSCALER,
      rollout: GATED,
    });
    const fresh = mostOn("v2");
    await start("v2");
    await reach("AwaitingApproval");
    await cloud.settle();
    expect(cloud.managerOf("web").instanceTemplate).toMatch(/\/v1$/);

    cloud.setLoad("web", 9);
    cloud.addFault({ type: "crash-vm", group: "web", vm: vmOn("v1") });
    await cloud.advance("15m");

    expect(templates()).toEqual({ v1: 8, v2: 1 });
    expect(fresh.max).toBe(1);
  });

  test("a stateful group goes in its order, one VM down at a time, and keeps its disks", async () => {
    const db = { rollout: BAKED, disruption: { order: ["db-2", "db-1", "db-0"] } };
    const cloud = await sandboxWith(dbGroup(db), { switches: SWITCHES[switches] });
    const disks = cloud.vms("db").map((vm) => vm.disks.data);
    const down = cloud.track("db", (vms) => vms.filter(isDown).length);

    await cloud.apply(dbGroup({ ...db, template: "v2" }));
    await controls(cloud, "db").reach("Succeeded");

    expect(cloud.vmLog("db", "recreated").map(({ vm }) => vm)).toEqual(["db-2", "db-1", "db-0"]);
    expect(cloud.vms("db").map((vm) => vm.disks.data)).toEqual(disks);
    expect(down.max).toBe(1);
  });

  test("a stateful group pauses on a failure, having tried one VM once, and abort brings it back", async () => {
    const cloud = await sandboxWith(dbGroup({ rollout: BAKED }), { switches: SWITCHES[switches] });
    const { start, tell, reach, rollout, templates, stateOf } = controls(cloud, "db");
    cloud.addTemplate("bad", { health: "failing" });

    const receipt = await start("bad");
    await reach("Paused");
    await cloud.advance("10m");
    expect(rollout().reason).toBe("CanaryUnhealthy");
    expect(stateOf(receipt)).toBe("held");
    expect(cloud.writes.filter(({ verb }) => verb === "applyUpdatesToInstances")).toHaveLength(1);
    expect(cloud.managerOf("db").instanceTemplate).toMatch(/\/v1$/);

    await tell("abort");
    await reach("RolledBack");
    expect(templates()).toEqual({ v1: 3 });
    expect(cloud.vms("db").filter(isDown)).toEqual([]);
  });
});

test("without a rollout block the template is patched in, and the update policy decides", async () => {
  const { cloud, start, templates, stateOf } = await given({ rollout: undefined });

  const receipt = await start("v2");
  await cloud.advance("10m");

  expect(cloud.managerOf("web").instanceTemplate).toMatch(/\/v2$/);
  expect(templates()).toEqual({ v1: 4 });
  expect(stateOf(receipt)).toBe("done");
});
