import { expect, test } from "vitest";
import { autohealing, cloud, proactive, REGION, tally, template, ZONE } from "./harness.ts";

const PERMANENT = "ON_PERMANENT_INSTANCE_DELETION";
const disk = (name, autoDelete = "NEVER", zone = ZONE) => ({
  disks: { data: { source: `zones/${zone}/disks/${name}`, autoDelete } },
});
const ip = (name, autoDelete = "NEVER") => ({
  internalIPs: { nic0: { ipAddress: { address: `regions/${REGION}/addresses/${name}` }, autoDelete } },
});
const config = (name, preservedState) => ({ name, preservedState });
const namesOf = (resources) => resources.map((resource) => resource.name).sort();

function database(instances, options, fields) {
  const c = cloud(options).create({ targetSize: 0, ...fields });
  c.post("createInstances", { instances });
  c.wait(100);
  return c;
}

test("createInstances makes exactly the named VMs with their state", () => {
  const c = database([config("a", { ...disk("d-a"), ...ip("ip-a"), metadata: { role: "primary" } }), config("b")]);
  expect(c.vms()).toMatchObject([
    { name: "a", disks: { data: "d-a" }, addresses: { "internalIPs/nic0": "ip-a" }, metadata: { role: "primary" } },
    { name: "b" },
  ]);
  expect(c.group()).toMatchObject({ targetSize: 2, status: { stateful: { hasStatefulConfig: true } } });
  const { networkInterfaces } = c.ok("GET", "instances/a");
  expect(c.ok("GET", `/regions/${REGION}/addresses/ip-a`)).toMatchObject({
    status: "IN_USE",
    address: networkInterfaces[0].networkIP,
  });
  expect(c.send("POST", `${c.web}/createInstances`, { instances: [config("a")] }).status).toBe(409);
  expect(c.send("POST", `${c.web}/updatePerInstanceConfigs`, { perInstanceConfigs: [config("c")] }).status).toBe(400);
});

test("flipped, named VMs run on top of targetSize until it is set", () => {
  const c = database([config("a"), config("b")], { switches: { createInstancesRaisesTargetSize: false } });
  expect(c.group().targetSize).toBe(0);
  c.patch({ targetSize: 2 });
  c.wait(60);
  expect(c.names()).toEqual(["a", "b"]);
});

test.each([
  [true, 400],
  [false, 200],
])("createInstances needs an opportunistic policy: %s", (createInstancesNeedsOpportunistic, status) => {
  const c = cloud({ switches: { createInstancesNeedsOpportunistic } }).create(proactive(1, 1));
  expect(c.send("POST", `${c.web}/createInstances`, { instances: [config("a")] }).status).toBe(status);
});

test("a config waits for an update, which also applies the pending template", () => {
  const c = database([config("a", { metadata: { role: "primary", tier: "1" } })]);
  c.patch({ instanceTemplate: template("v2") });
  c.post("patchPerInstanceConfigs", { perInstanceConfigs: [config("a", { metadata: { role: "replica" } })] });
  c.wait(600);
  expect(c.configs()[0].status).toBe("UNAPPLIED");
  expect(c.group().status.stateful.perInstanceConfigs.allEffective).toBe(false);
  expect(c.vms()[0].metadata.role).toBe("primary");

  c.onVms("applyUpdatesToInstances", ["a"]);
  expect(c.configs()[0].status).toBe("APPLYING");
  c.wait(60);
  expect(c.configs()[0].status).toBe("EFFECTIVE");
  expect(c.vms()).toMatchObject([{ template: "v2", metadata: { role: "replica", tier: "1" } }]);
});

test("a proactive group applies configs by itself, one VM at a time", () => {
  const c = database([config("a", disk("d-a")), config("b", disk("d-b"))], {}, autohealing());
  c.patch(proactive(0, 1, { replacementMethod: "RECREATE" }));
  const seen = c.watch();
  c.post("patchPerInstanceConfigs", {
    perInstanceConfigs: ["a", "b"].map((name) => config(name, { metadata: { k: "v" } })),
  });
  c.wait(600);
  expect(c.vms()).toMatchObject([{ metadata: { k: "v" }, disks: { data: "d-a" } }, { metadata: { k: "v" } }]);
  expect(seen.fewestHealthy).toBe(1);
});

test("a deleted config lingers until an update, which detaches its disk and keeps the VM", () => {
  const c = database([config("a", disk("d-a", PERMANENT))]);
  c.post("deletePerInstanceConfigs", { names: ["a"] });
  expect(c.configs()[0].status).toBe("UNAPPLIED_DELETION");
  c.onVms("applyUpdatesToInstances", ["a"]);
  expect(c.configs()[0].status).toBe("DELETING");
  c.wait(10);
  expect(c.configs()).toEqual([]);
  expect(c.vms()[0].startCount).toBe(1);
  expect(c.sim.disks).toMatchObject([{ name: "d-a", users: [] }]);
});

test("a config written back before its deletion was applied is effective at once", () => {
  const c = database([config("a", disk("d-a"))]);
  c.post("deletePerInstanceConfigs", { names: ["a"] });
  c.post("updatePerInstanceConfigs", { perInstanceConfigs: [config("a", disk("d-a"))] });
  expect(c.configs()[0].status).toBe("EFFECTIVE");
});

test("a disk dropped from a config stays on a device the template defines, and is lost at the next recreation", () => {
  const c = cloud();
  c.sim.addTemplate("shop", "v1", {
    properties: { disks: [{ boot: true }, { deviceName: "data", autoDelete: true }] },
  });
  c.create({ targetSize: 0 }).post("createInstances", { instances: [config("a", disk("d-a"))] });
  c.wait(60);
  c.post("deletePerInstanceConfigs", { names: ["a"] });
  c.onVms("applyUpdatesToInstances", ["a"]);
  expect(c.vms()[0].disks.data).toBe("d-a");
  c.onVms("recreateInstances", ["a"]);
  c.wait(60);
  expect(namesOf(c.sim.deletedDisks)).toEqual(["d-a"]);
});

test("delete rules apply when a VM goes for good, and not when it is recreated", () => {
  const c = database([
    config("a", { ...disk("d-a", PERMANENT), ...ip("ip-a", PERMANENT) }),
    config("b", { ...disk("d-b"), ...ip("ip-b") }),
  ]);
  c.onVms("recreateInstances", ["a", "b"]);
  c.wait(60);
  expect([...c.sim.deletedDisks, ...c.sim.deletedAddresses]).toEqual([]);
  c.change("DELETE", c.web);
  c.wait(60);
  expect(namesOf([...c.sim.deletedDisks, ...c.sim.deletedAddresses])).toEqual(["d-a", "ip-a"]);
  expect(namesOf([...c.sim.disks, ...c.sim.addresses])).toEqual(["d-b", "ip-b"]);
});

test("the stateful policy preserves a disk without disruption, and stops when the disk is removed from it", () => {
  const c = cloud().create({ targetSize: 1 });
  const [name] = c.names();
  const policy = (entry) => ({ statefulPolicy: { preservedState: { disks: { "persistent-disk-0": entry } } } });
  const recreate = () => c.onVms("recreateInstances", [name]) && c.wait(60);
  c.patch(policy({}));
  expect(c.managed()[0]).toMatchObject({
    currentAction: "NONE",
    preservedStateFromPolicy: { disks: { "persistent-disk-0": { autoDelete: "NEVER" } } },
  });
  recreate();
  expect(c.sim.deletedDisks).toEqual([]);
  c.patch(policy(null));
  recreate();
  expect(namesOf(c.sim.deletedDisks)).toEqual([name]);
});

test("a metadata key cannot be in both a config and the all-instances config, whichever comes second", () => {
  const common = (metadata) => ({ allInstancesConfig: { properties: { metadata } } });
  const c = database([config("a", { metadata: { role: "primary" } })], {}, common({ team: "shop" }));
  const perInstanceConfigs = [config("a", { metadata: { team: "other" } })];
  expect(c.send("PATCH", c.web, common({ role: "any" })).status).toBe(400);
  expect(c.send("POST", `${c.web}/patchPerInstanceConfigs`, { perInstanceConfigs }).status).toBe(400);
});

test("two VMs cannot write to one disk", () => {
  const c = database([config("a", disk("shared")), config("b", disk("shared"))]);
  expect(c.managed()[1].lastAttempt.errors.errors[0].code).toBe("RESOURCE_IN_USE_BY_ANOTHER_RESOURCE");
});

test("a regional group takes named VMs only without redistribution, and puts each with its disk", () => {
  const instances = [config("a", disk("d-a", "NEVER", "us-central1-f"))];
  const even = cloud({ location: REGION }).create();
  expect(even.send("POST", `${even.web}/createInstances`, { instances }).status).toBe(400);
  const c = database(instances, { location: REGION }, { updatePolicy: { instanceRedistributionType: "NONE" } });
  expect(c.vms()[0].zone).toBe("us-central1-f");
});

test.each([
  ["stop", "start", "TERMINATED", "targetStoppedSize", 2],
  ["suspend", "resume", "SUSPENDED", "targetSuspendedSize", 1],
])("%s and %s move a VM between pools and keep its state", (sleep, wake, status, pool, startCount) => {
  const c = database([config("a", disk("d-a", PERMANENT))]);
  c.onVms(`${sleep}Instances`, ["a"]);
  c.wait(600);
  expect(c.group()).toMatchObject({ targetSize: 0, [pool]: 1, status: { isStable: true } });
  expect(c.vms()).toMatchObject([{ status, healthy: false }]);
  expect(c.send("POST", `${c.web}/${sleep}Instances`, { instances: c.links(["a"]) }).status).toBe(400);

  c.onVms(`${wake}Instances`, ["a"]);
  c.wait(60);
  expect(c.group()).toMatchObject({ targetSize: 1, [pool]: 0 });
  expect(c.vms()).toMatchObject([{ name: "a", healthy: true, disks: { data: "d-a" }, startCount }]);
});

test("a regional group that redistributes refuses to stop a VM", () => {
  const c = cloud({ location: REGION }).create();
  expect(c.send("POST", `${c.web}/stopInstances`, { instances: c.links(c.names()) }).status).toBe(400);
});

test.each([
  ["MANUAL", { created: 3 }],
  ["SCALE_OUT_POOL", { resumed: 1, started: 1, created: 3, stopped: 1, suspended: 1 }],
])("scaling out in standby mode %s", (mode, events) => {
  const c = cloud().create({
    targetSize: 0,
    targetStoppedSize: 1,
    targetSuspendedSize: 1,
    standbyPolicy: { mode, initialDelaySec: 60 },
  });
  const since = c.mark();
  c.patch({ targetSize: 3 });
  c.wait(600);
  expect(tally(since().map((event) => event.kind))).toEqual(events);
  expect(tally(c.vms().map((vm) => vm.status))).toEqual({ RUNNING: 3, TERMINATED: 1, SUSPENDED: 1 });
});
