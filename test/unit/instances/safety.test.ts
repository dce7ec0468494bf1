import { expect, test } from "vitest";
import { dbGroup, group, REGION, ZONE } from "../../support/cloud.ts";
import {
  DESTROY,
  DOOMED,
  DRAIN,
  describeBothWays,
  namesIn,
  planOf,
  story,
  withInstances,
} from "../../support/stateful.ts";

const withDisk = (source, more = {}) => ({ preservedState: { disks: { data: { source, ...more } } } });
const withAddress = (address) => ({ preservedState: { internalIPs: { nic0: { ipAddress: { address } } } } });
const put = (instances, more = {}) => ({ type: "instance.put", group: "db", instances, ...more });
const statefulPolicy = { preservedState: { disks: { data: { autoDelete: DOOMED } } } };
/** Unnamed VMs, each with a disk that goes when it does. */
const underPolicy = (size, options = {}) =>
  dbGroup({ size: 0, manager: { statefulPolicy, targetSize: size }, ...options });

describeBothWays("bad input", (start) => {
  const manager = { targetSize: 4, allInstancesConfig: { properties: { metadata: { cluster: "main" } } } };
  const manifest = withInstances(dbGroup({ manager }), { "db-2": withAddress("db-ip") });

  test.each([
    ["a disk in another zone", { x: withDisk("zones/us-central1-b/disks/far") }, "us-central1-b"],
    ["a read-write disk given to two VMs", { x: withDisk("db-data-0") }, "already has"],
    ["an address given to two VMs", { x: withAddress("db-ip") }, "already has"],
    ["a key of the all-instances config", { x: { preservedState: { metadata: { cluster: "b" } } } }, "allInstances"],
    ["a size below the config count", { x: {}, y: {} }, "raise it to 5"],
  ])("%s is refused before any write, in an apply or a put", async (_, instances, words) => {
    const cloud = await start(manifest);
    const refusal = { accepted: false, message: expect.stringContaining(words) };

    expect(await cloud.apply(withInstances(manifest, instances), DESTROY)).toMatchObject(refusal);
    expect(await cloud.send(put(instances, DESTROY))).toMatchObject(refusal);
    await cloud.advance("10m");
    expect(cloud.writes).toEqual([]);
  });

  test.each(["db-0", "new"])("a disk outside the zones open to %s in a regional group is refused", async (name) => {
    const cloud = await start(dbGroup({ location: REGION }));

    const receipt = await cloud.send(put({ [name]: withDisk("zones/us-central1-b/disks/far") }, DESTROY));

    expect(receipt).toMatchObject({ accepted: false, reason: "DiskInAnotherZone" });
    expect(cloud.writes).toEqual([]);
  });

  test("a key of an all-instances config that someone else set is refused", async () => {
    const cloud = await start(dbGroup());
    cloud.edit("db", { allInstancesConfig: { properties: { metadata: { cluster: "main" } } } });
    await cloud.advance("1m");

    const receipt = await cloud.apply(dbGroup({ metadata: { cluster: "other" } }));

    expect(receipt).toMatchObject({ accepted: false, message: expect.stringContaining("all-instances config") });
    expect(cloud.writes).toEqual([]);
  });

  test("a disk that a VM outside the manifest still holds is refused", async () => {
    const cloud = await start(dbGroup());
    await cloud.apply(dbGroup({ size: 2 }), DESTROY);
    await cloud.settle();
    cloud.forget();

    const receipt = await cloud.send(put({ "db-3": withDisk("db-data-2") }));

    expect(receipt).toMatchObject({ accepted: false, message: expect.stringContaining("db-2 already has") });
    expect(cloud.writes).toEqual([]);
  });
});

describeBothWays("allowDestroy", (start) => {
  const manifest = withInstances(dbGroup(), { "db-2": withAddress("db-ip") });

  test.each([
    ["dropping a config", { "db-0": undefined }],
    ["dropping a disk", { "db-0": {} }],
    ["swapping a disk", { "db-0": withDisk("other") }],
    ["making a disk deletable", { "db-0": withDisk("db-data-0", { autoDelete: DOOMED }) }],
    ["dropping an address", { "db-2": {} }],
    ["swapping an address", { "db-2": withAddress("other") }],
  ])("is needed for %s", async (_, instances) => {
    const cloud = await start(manifest);

    const receipt = await cloud.apply(withInstances(manifest, instances));
    await cloud.advance("10m");

    expect(receipt).toMatchObject({ accepted: false, reason: "NeedsAllowDestroy" });
    expect(cloud.writes).toEqual([]);
  });

  test.each(["removeStateLater", "removeStateNow", "deleteInstance"])("is needed to remove by %s", async (onRemove) => {
    const cloud = await start(manifest);

    const receipt = await cloud.send({ type: "instance.remove", group: "db", names: ["db-0"], onRemove });

    expect(receipt).toMatchObject({ accepted: false, reason: "NeedsAllowDestroy" });
  });

  test("is needed for a config that makes a disk of the stateful policy deletable", async () => {
    const keeping = { preservedState: { disks: { data: { autoDelete: "NEVER" } } } };
    const cloud = await start(dbGroup({ size: 0, manager: { statefulPolicy: keeping, targetSize: 1 } }));
    const [{ name, disks }] = cloud.vms("db");

    const receipt = await cloud.send(put({ [name]: withDisk(disks.data, { autoDelete: DOOMED }) }));
    await cloud.advance("5m");

    expect(cloud.configsOf("db")).toEqual([]);
    expect(receipt.reason).toBe("NeedsAllowDestroy");
    expect(await cloud.send(put({ [name]: withDisk(disks.data) }))).toMatchObject({ accepted: true });
  });

  test("is needed, and is enough, to shrink a group in the apply that makes it stateful", async () => {
    const cloud = await start(dbGroup({ size: 0, manager: { targetSize: 3 } }));
    expect(await cloud.apply(underPolicy(2))).toMatchObject({ reason: "NeedsAllowDestroy" });

    await cloud.apply(underPolicy(2), DESTROY);
    await cloud.advance("10m");

    expect(cloud.vms("db")).toHaveLength(2);
  });

  test("covers no later command, even while its own work is under way", async () => {
    const cloud = await start(dbGroup({ disruption: { before: { webhook: DRAIN } } }));
    cloud.onWebhook(DRAIN, 202);
    await cloud.send(put({ "db-0": withDisk("other") }, DESTROY));
    await cloud.advance("1m");

    expect(await cloud.send(put({ "db-1": withDisk("another") }))).toMatchObject({ reason: "NeedsAllowDestroy" });
    expect(await cloud.send({ type: "instance.remove", group: "db", names: ["db-0"] })).toMatchObject({
      reason: "NeedsAllowDestroy",
    });
  });

  test("is not needed to take back a change that no VM was given", async () => {
    const guarded = dbGroup({ disruption: { before: { webhook: DRAIN } } });
    const cloud = await start(guarded);
    cloud.onWebhook(DRAIN, 202);
    await cloud.apply(withInstances(guarded, { "db-0": withDisk("mistyped") }), DESTROY);
    await cloud.advance("1m");

    expect(await cloud.apply(guarded)).toMatchObject({ accepted: true });
    cloud.onWebhook(DRAIN, 200);
    await cloud.advance("30m");

    expect(story(cloud, "db")).toEqual([]);
    expect(cloud.conditionOf("db", "Synced").status).toBe("True");
  });

  test("shrinks a stateful group by the VMs that the plan named, though another falls ill", async () => {
    const cloud = await start(underPolicy(3));
    expect(await cloud.apply(underPolicy(2))).toMatchObject({ reason: "NeedsAllowDestroy" });
    const [{ name: planned }] = (await planOf(cloud, underPolicy(2), DESTROY)).changes[0].vms;
    const kept = namesIn(cloud, "db").filter((name) => name !== planned);

    cloud.addFault({ type: "crash-vm", group: "db", vm: kept[0] });
    await cloud.apply(underPolicy(2), DESTROY);
    await cloud.advance("30m");

    expect(namesIn(cloud, "db")).toEqual(kept);
    expect(cloud.writes.map(({ verb }) => verb)).toEqual(["deleteInstances"]);
  });

  test("for a shrink does not stretch to VMs that someone adds meanwhile", async () => {
    const disruption = { before: { webhook: DRAIN } };
    const cloud = await start(underPolicy(3, { disruption }));
    const [{ name: planned }] = (await planOf(cloud, underPolicy(2), DESTROY)).changes[0].vms;
    cloud.onWebhook(DRAIN, 202);
    await cloud.apply(underPolicy(2, { disruption }), DESTROY);

    cloud.edit("db", "resize?size=5");
    await cloud.advance("2m");
    cloud.onWebhook(DRAIN, 200);
    await cloud.advance("1h");

    expect(cloud.vmLog("db", "deleted").map(({ vm }) => vm)).toEqual([planned]);
    expect(cloud.conditionOf("db", "Synced").reason).toBe("NeedsAllowDestroy");
  });

  test("on an apply to a paused group does not cover the VMs that others add", async () => {
    const cloud = await start(underPolicy(2));
    await cloud.send({ type: "group.pause", group: "db" });
    cloud.edit("db", "resize?size=3");
    await cloud.advance("5m");
    await cloud.apply(underPolicy(2), DESTROY);
    cloud.edit("db", "resize?size=5");
    await cloud.advance("5m");

    await cloud.send({ type: "group.resume", group: "db", revert: true });
    await cloud.advance("30m");

    expect(cloud.vms("db")).toHaveLength(5);
    expect(cloud.conditionOf("db", "Synced").reason).toBe("NeedsAllowDestroy");
  });

  test("on an apply to a paused group does not cover a disk that others swapped in", async () => {
    const cloud = await start(dbGroup());
    await cloud.send({ type: "group.pause", group: "db" });
    const perInstanceConfigs = [{ name: "db-0", ...withDisk(`zones/${ZONE}/disks/restored`) }];
    cloud.edit("db", "patchPerInstanceConfigs", { perInstanceConfigs });
    await cloud.advance("1m");
    cloud.edit("db", "applyUpdatesToInstances", { instances: [`zones/${ZONE}/instances/db-0`] });
    await cloud.advance("5m");
    await cloud.apply(dbGroup(), DESTROY);

    await cloud.send({ type: "group.resume", group: "db", revert: true });
    await cloud.advance("30m");

    expect(cloud.vm("db", "db-0").disks.data).toBe("restored");
  });

  test("on an apply to a paused group covers the VM whose place a new name takes", async () => {
    const cloud = await start(underPolicy(2));
    await cloud.send({ type: "group.pause", group: "db" });
    await cloud.apply(underPolicy(2, { instances: { named: {} } }), DESTROY);
    await cloud.advance("5m");

    await cloud.send({ type: "group.resume", group: "db" });
    await cloud.advance("30m");

    expect(namesIn(cloud, "db")).toEqual([expect.any(String), "named"]);
  });

  test.each([
    { type: "instance.remove", group: "db", names: ["db-0"], onRemove: "deleteInstance", ...DESTROY },
    put({ "db-0": withDisk("other") }, DESTROY),
    { type: "schedule.override", group: "db", size: 0, for: "24h" },
  ])("on $type is not kept until the policies allow Update", async (command) => {
    const cloud = await start(dbGroup());
    await cloud.send({ type: "group.delete", group: "db", orphan: true });
    await cloud.apply(dbGroup({ size: 0, management: { policies: ["Observe"] } }));

    const receipt = await cloud.send(command);
    await cloud.apply(dbGroup({ size: 0 }));
    await cloud.advance("30m");

    expect(cloud.writes).toEqual([]);
    expect(receipt).toMatchObject({ accepted: false, reason: "NotPermitted" });
  });

  test("on a put deletes no more VMs than the put adds", async () => {
    const cloud = await start(underPolicy(2));
    cloud.edit("db", "resize?size=4");
    await cloud.advance("5m");

    await cloud.send(put({ named: {} }, DESTROY));
    await cloud.advance("1h");

    expect(cloud.vmLog("db", "deleted").length).toBeLessThanOrEqual(1);
  });

  test("a shrink under a quota deletes the VMs that were never made", async () => {
    const cloud = await start(underPolicy(2));
    const made = namesIn(cloud, "db");
    cloud.addFault({ type: "vm-quota", limit: 2 });
    await cloud.apply(underPolicy(6));
    await cloud.advance("5m");

    await cloud.apply(underPolicy(2), DESTROY);
    await cloud.advance("10m");

    expect(namesIn(cloud, "db")).toEqual(made);
  });
});

describeBothWays("drift repair", (start) => {
  test("leaves stateful VMs that someone added, and says so", async () => {
    const cloud = await start();
    await cloud.apply(underPolicy(2), DESTROY);
    await cloud.settle();

    cloud.edit("db", "resize?size=4");
    await cloud.advance("2h");

    expect(cloud.vms("db")).toHaveLength(4);
    expect(cloud.conditionOf("db", "Synced").reason).toBe("NeedsAllowDestroy");
  });

  test("does not take away a disk that someone swapped in", async () => {
    const cloud = await start(dbGroup());
    const perInstanceConfigs = [{ name: "db-0", ...withDisk(`zones/${ZONE}/disks/restored`) }];
    cloud.addFault({ type: "late-events", sources: ["audit"], by: "30s" });
    cloud.edit("db", "patchPerInstanceConfigs", { perInstanceConfigs });
    await cloud.advance("3s");
    cloud.edit("db", "applyUpdatesToInstances", { instances: [`zones/${ZONE}/instances/db-0`] });
    await cloud.advance("2h");

    expect(cloud.vm("db", "db-0").disks.data).toBe("restored");
    expect(cloud.conditionOf("db", "Synced").reason).toBe("NeedsAllowDestroy");
  });

  test("puts back a deleted config without a restart", async () => {
    const cloud = await start(dbGroup({ each: { minimalAction: "RESTART" } }));

    cloud.edit("db", "deletePerInstanceConfigs", { names: ["db-1"] });
    await cloud.advance("10m");

    expect(story(cloud, "db")).toEqual([]);
    expect(cloud.configsOf("db")[1]).toMatchObject({ name: "db-1", status: "EFFECTIVE" });
  });

  test("makes a deleted VM again, with its disk", async () => {
    const cloud = await start(dbGroup({ manager: { targetSize: 3 } }));

    cloud.edit("db", "deleteInstances", { instances: [`zones/${ZONE}/instances/db-1`] });
    await cloud.advance("30m");

    expect(story(cloud, "db")).toEqual(["deleted db-1", "created db-1"]);
    expect(cloud.vm("db", "db-1").disks.data).toBe("db-data-1");
  });

  test("puts back a config that someone deletes during a rollout, before its VM is replaced", async () => {
    const rollout = { steps: [{ canary: 1 }, { approve: true }] };
    const cloud = await start(dbGroup({ rollout }));
    await cloud.apply(dbGroup({ rollout, template: "v2" }));
    await cloud.settle();

    cloud.edit("db", "deletePerInstanceConfigs", { names: ["db-2"] });
    await cloud.advance("1m");
    await cloud.send({ type: "rollout.promote", group: "db" });
    const attached = cloud.track("db", (vms) => vms.filter(({ disks }) => disks.data).length);
    await cloud.settle();

    expect(cloud.templatesOf("db")).toEqual({ v2: 3 });
    expect(attached.min).toBe(3);
  });

  test("when only reporting, a restart does not carry out someone's deletion of a config", async () => {
    const cloud = await start(dbGroup({ management: { drift: "report" } }));
    cloud.edit("db", "deletePerInstanceConfigs", { names: ["db-0"] });
    await cloud.advance("1m");

    await cloud.send({ type: "rollout.restart", group: "db" });
    await cloud.advance("1h");

    expect(cloud.vm("db", "db-0").disks.data).toBe("db-data-0");
    expect(cloud.conditionOf("db", "Synced").reason).toBe("StateAtRisk");
  });

  test("removes unnamed VMs that hold nothing, and never a named one", async () => {
    const cloud = await start(group({ name: "db", template: "v1", size: 2, instances: { y: {}, z: {} } }));

    cloud.edit("db", "resize?size=4");
    await cloud.advance("30m");

    expect(namesIn(cloud, "db")).toEqual(["y", "z"]);
    expect(cloud.writes.map(({ verb }) => verb)).toContain("deleteInstances");
  });
});
