import { expect, test } from "vitest";
import { autohealing, cloud, proactive, REGION, tally, template, ZONE } from "./harness.ts";

const zones = (...letters) => ({
  distributionPolicy: { zones: letters.map((l) => ({ zone: `zones/us-central1-${l}` })) },
});
const twoVersions = {
  versions: [{ instanceTemplate: template("v1") }, { instanceTemplate: template("v2"), targetSize: { fixed: 1 } }],
};
const stateful = { statefulPolicy: { preservedState: { disks: { data: {} } } } };
const noRedistribution = { updatePolicy: { instanceRedistributionType: "NONE" } };

test("an insert is done, and its version reached, before any VM exists", () => {
  const c = cloud();
  const operation = c.change("POST", "instanceGroupManagers", {
    name: "web",
    instanceTemplate: template("v1"),
    targetSize: 3,
  });
  expect(operation.status).toBe("DONE");
  expect(c.group()).toMatchObject({
    currentActions: { creating: 3 },
    status: { isStable: false, versionTarget: { isReached: true } },
  });
  expect(c.ok("GET", "instances").items).toBeUndefined();

  c.wait(60);
  expect(c.group().status.isStable).toBe(true);
  expect(BigInt(c.group().id)).toBeGreaterThan(2n ** 53n);
  expect(c.sim.nextEventAt()).toBeUndefined();
});

test("the same seed gives the same history, and another seed does not", () => {
  const history = (seed) => cloud({ seed }).create().audit;
  expect(history(7)).toEqual(history(7));
  expect(history(7)).not.toEqual(history(8));
});

test("a patch merges objects, replaces arrays and removes with null", () => {
  const c = cloud().create({ ...autohealing(), allInstancesConfig: { properties: { metadata: { a: "1", b: "2" } } } });
  c.patch({ allInstancesConfig: { properties: { metadata: { b: null, c: "3" } } }, autoHealingPolicies: [] });
  expect(c.group().allInstancesConfig).toEqual({ properties: { metadata: { a: "1", c: "3" } } });
  expect(c.group()).not.toHaveProperty("autoHealingPolicies");
  c.patch({ allInstancesConfig: null });
  expect(c.group()).not.toHaveProperty("allInstancesConfig");
});

test("going from fixed to percent needs the fixed value nulled", () => {
  const c = cloud().create({ targetSize: 10 });
  expect(c.send("PATCH", c.web, { updatePolicy: { maxSurge: { percent: 25 } } }).status).toBe(400);
  c.patch({ updatePolicy: { maxSurge: { percent: 25, fixed: null } } });
  expect(c.group().updatePolicy.maxSurge).toEqual({ percent: 25, calculated: 3 });
});

test("a stale fingerprint is refused, and none at all is accepted", () => {
  const c = cloud().create();
  const { fingerprint } = c.group();
  c.patch({ description: "first" });
  const refusal = c.send("PATCH", c.web, { description: "second", fingerprint });
  expect(refusal).toMatchObject({ status: 412, body: { error: { errors: [{ reason: "conditionNotMet" }] } } });
});

test("named ports change only through the instance group", () => {
  const c = cloud().create();
  const namedPorts = [{ name: "http", port: 80 }];
  c.patch({ namedPorts });
  expect(c.group().namedPorts).toBeUndefined();
  c.change("POST", "instanceGroups/web/setNamedPorts", { namedPorts });
  expect(c.group().namedPorts).toEqual(namedPorts);
  expect(c.ok("POST", "instanceGroups/web/listInstances").items).toMatchObject(Array(3).fill({ namedPorts }));
});

test("of instanceTemplate and versions the one that changed wins, and both changing is refused", () => {
  const c = cloud().create();
  const both = (legacy, version) => ({
    instanceTemplate: template(legacy),
    versions: [{ instanceTemplate: template(version) }],
  });
  c.patch(both("v1", "v2"));
  expect(c.group().instanceTemplate).toMatch(/v2$/);
  c.patch(both("v3", "v2"));
  expect(c.group().instanceTemplate).toMatch(/v3$/);
  expect(c.send("PATCH", c.web, both("v4", "v5")).status).toBe(400);
});

test("setTargetPools and setInstanceTemplate change the group", () => {
  const c = cloud().create({ targetPools: ["regions/us-central1/targetPools/old"] });
  c.post("setTargetPools", { targetPools: [] });
  c.post("setInstanceTemplate", { instanceTemplate: "regions/us-central1/instanceTemplates/v2" });
  expect(c.group().targetPools).toBeUndefined();
  expect(c.group().instanceTemplate).toMatch(/regions\/us-central1\/instanceTemplates\/v2$/);
});

test("PUT and minReadySec exist only in beta", () => {
  const c = cloud().create({ description: "old", updatePolicy: { minReadySec: 5 } });
  const body = { instanceTemplate: template("v1"), targetSize: 1 };
  const path = `/compute/beta/projects/shop/zones/${ZONE}/${c.web}`;
  expect(c.sim.request({ method: "GET", path }).body.updatePolicy.minReadySec).toBe(0);
  expect(c.send("PUT", c.web, body).status).toBe(404);
  expect(c.sim.request({ method: "PUT", path, body }).body.selfLink).toContain("/compute/beta/");
  c.wait(3);
  expect(c.group().targetSize).toBe(1);
  expect(c.group().description).toBeUndefined();
});

test.each([
  ["a bare template name", ZONE, { instanceTemplate: "v1" }, /malformed/],
  ["surge with RECREATE", ZONE, { updatePolicy: { replacementMethod: "RECREATE" } }, /maxSurge must be 0/],
  ["no surge and nothing unavailable", ZONE, proactive(0, 0), /both be 0/],
  ["a percentage in a small group", ZONE, { updatePolicy: { maxUnavailable: { percent: 50 } } }, /at least 10/],
  ["too many VMs", ZONE, { targetSize: 1001 }, /1000/],
  ["a proactive stateful surge", ZONE, { ...stateful, ...proactive(1, 1) }, /RECREATE/],
  [
    "two remainders",
    ZONE,
    { versions: ["v1", "v2"].map((name) => ({ instanceTemplate: template(name) })) },
    /Exactly one/,
  ],
  [
    "a canary with a scale-out pool",
    ZONE,
    { ...twoVersions, standbyPolicy: { mode: "SCALE_OUT_POOL" } },
    /SCALE_OUT_POOL/,
  ],
  ["a long initial delay", ZONE, autohealing(3601), /initialDelaySec/],
  ["a limit below the zone count", REGION, { ...zones("a", "b", "c", "f"), ...proactive(4, 3) }, /number of zones/],
  ["a stateful group that redistributes", REGION, stateful, /NONE/],
  ["a balanced group that redistributes", REGION, { distributionPolicy: { targetShape: "BALANCED" } }, /NONE/],
  [
    "a balanced canary",
    REGION,
    { ...twoVersions, ...noRedistribution, distributionPolicy: { targetShape: "BALANCED" } },
    /BALANCED/,
  ],
  ["sequential names in several zones", REGION, { baseInstanceName: "vm-###" }, /Sequential/],
])("%s is refused", (_what, location, fields, message) => {
  const c = cloud({ location });
  expect(c.insert(fields)).toMatchObject({ status: 400, body: { error: { message: expect.stringMatching(message) } } });
  expect(c.sim.groups()).toEqual([]);
});

test("zones are fixed, though their order is free", () => {
  const c = cloud({ location: REGION }).create(zones("a", "b"));
  expect(c.send("PATCH", c.web, zones("b", "a")).status).toBe(200);
  expect(c.send("PATCH", c.web, zones("a", "c")).status).toBe(400);
});

test("sequential names count up", () => {
  expect(cloud().create({ baseInstanceName: "vm-###[9]" }).names()).toEqual(["vm-009", "vm-010", "vm-011"]);
});

test.each([
  ["PROACTIVE", [1, 1, 2]],
  ["NONE", [2, 2]],
])("after a zone is emptied, redistribution %s leaves %j", (instanceRedistributionType, sizes) => {
  const c = cloud({ location: REGION }).create({ targetSize: 6, updatePolicy: { instanceRedistributionType } });
  c.onVms(
    "deleteInstances",
    c.vms().flatMap((vm) => (vm.zone.endsWith("b") ? vm.name : [])),
  );
  c.wait(600);
  expect(Object.values(tally(c.vms().map((vm) => vm.zone))).sort()).toEqual(sizes);
});

test("scale-in takes out-of-date VMs first", () => {
  const c = cloud().create({ targetSize: 2 });
  c.patch({ instanceTemplate: template("v2"), targetSize: 4 });
  c.wait(60);
  c.post("resize", undefined, { size: "2" });
  c.wait(60);
  expect(c.templates()).toEqual({ v2: 2 });
});

test("one departing VM fails a whole deleteInstances call, unless told to skip it", () => {
  const c = cloud().create({ targetSize: 4 });
  const [a, b, d, kept] = c.names();
  c.onVms("deleteInstances", [b]);
  expect(c.send("POST", `${c.web}/deleteInstances`, { instances: c.links([a, b, d]) }).status).toBe(400);
  expect(c.onVms("deleteInstances", [a, b, d], { skipInstancesOnValidationError: true }).warnings).toHaveLength(1);
  c.wait(60);
  expect(c.names()).toEqual([kept]);
  expect(c.group().targetSize).toBe(1);
});

test("an abandoned VM runs on outside the group", () => {
  const c = cloud().create();
  const [name] = c.names();
  c.onVms("abandonInstances", [name]);
  c.wait(60);
  expect(c.names()).toHaveLength(2);
  const instance = c.ok("GET", `instances/${name}`);
  expect(instance.status).toBe("RUNNING");
  expect(instance.metadata.items.map((item) => item.key)).not.toContain("created-by");
});

test("a delete waits for the VMs, and is refused while a backend service uses the group", () => {
  const c = cloud().create();
  c.sim.addBackendService("shop", "front", [c.key]);
  expect(c.send("DELETE", c.web).body.error.message).toMatch(/backendServices\/front/);
  c.sim.addBackendService("shop", "front", []);

  const { name, status } = c.change("DELETE", c.web);
  expect(status).toBe("RUNNING");
  expect(c.send("PATCH", c.web, {}).body.error.errors[0].reason).toBe("resourceNotReady");
  c.wait(60);
  expect(c.ok("GET", `operations/${name}`).status).toBe("DONE");
  expect(c.send("GET", c.web).status).toBe(404);
});

test("resources exist when first named, unless they were deleted or the simulator is strict", () => {
  expect(cloud({ strict: true }).insert().status).toBe(404);
  const c = cloud().create();
  expect(c.send("DELETE", `/${template("v1")}`).body.error.errors[0].reason).toBe("resourceInUseByAnotherResource");
  c.ok("GET", `/${template("v2")}`);
  c.sim.deleteTemplate("shop", "v2");
  expect(c.send("GET", `/${template("v2")}`).status).toBe(404);
  expect(c.send("PATCH", c.web, { instanceTemplate: template("v2") }).status).toBe(404);
});

test("a template can be read by its id", () => {
  const c = cloud();
  const { id } = c.ok("GET", `/${template("v1")}`);
  expect(c.ok("GET", `/${template(id)}`).name).toBe("v1");
  expect(c.send("GET", `/${template("123")}`).status).toBe(404);
});

test("only a paginated group pages its VMs", () => {
  const c = cloud().create({ targetSize: 501 });
  const page = (query) => c.ok("POST", `${c.web}/listManagedInstances`, undefined, query);
  expect(page({ maxResults: "10" }).managedInstances).toHaveLength(501);
  c.patch({ listManagedInstancesResults: "PAGINATED" });
  const first = page();
  const second = page({ pageToken: first.nextPageToken });
  expect([...first.managedInstances, ...second.managedInstances].map((vm) => vm.name)).toEqual(c.names());
  expect(first.managedInstances).toHaveLength(500);
  expect(second.nextPageToken).toBeUndefined();
});

test.each([
  ['name eq "db-.*"', ["db-1", "db-2"]],
  ['name eq "(db-1|db-3)"', ["db-1"]],
  ["name eq ^(db-2|x)$", ["db-2"]],
  [String.raw`(name eq ".*\bdb\b.*") (name ne db-1)`, ["db-2"]],
  ["name = db-1", ["db-1"]],
  ['(name = "db-1" OR name = "db-2") AND status != RUNNING', []],
  ["labels.team = shop", ["db-1", "db-2"]],
])("the filter %s", (filter, names) => {
  const c = cloud().create({
    targetSize: 2,
    baseInstanceName: "db-#",
    allInstancesConfig: { properties: { labels: { team: "shop" } } },
  });
  const { items } = c.ok("GET", "/aggregated/instances", undefined, { filter });
  expect(items[`zones/${ZONE}`]?.instances.map((vm) => vm.name) ?? []).toEqual(names);
});

test.each(["name", "name eq (", "(name = a", "(name = a) (name eq b)"])("the filter %s is refused", (filter) => {
  expect(cloud().send("GET", "instances", undefined, { filter }).status).toBe(400);
});

test("changing an answer does not change the simulator", () => {
  const c = cloud().create();
  c.group().standbyPolicy.mode = "CHANGED";
  expect(c.group().standbyPolicy.mode).toBe("MANUAL");
});
