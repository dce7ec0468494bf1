import { expect, test } from "vitest";
import { autohealing, cloud, template } from "./harness.ts";

const healthOf = (c) => c.managed().map((vm) => [vm.currentAction, vm.instanceHealth?.[0].detailedHealthState]);

test("a VM is VERIFYING until it has booted, and reports no health without a health check", () => {
  const c = cloud();
  c.insert({ targetSize: 1, ...autohealing() });
  c.wait(20);
  expect(healthOf(c)).toEqual([["VERIFYING", "TIMEOUT"]]);
  c.wait(30);
  expect(healthOf(c)).toEqual([["NONE", "HEALTHY"]]);
  c.patch({ autoHealingPolicies: [] });
  expect(healthOf(c)).toEqual([["NONE", undefined]]);
});

test("a boot longer than the initial delay loops until the delay is raised", () => {
  const c = cloud();
  c.sim.addTemplate("shop", "v1", { labels: { "sandbox-boot-seconds": "200" } });
  c.create({ targetSize: 1, ...autohealing(30) });
  c.wait(600);
  expect(c.vms()[0].startCount).toBeGreaterThan(5);
  const repairs = c.ok("GET", "operations", undefined, { filter: "operationType eq .*repair.*" }).items;
  expect(repairs[0].statusMessage).toContain("Instance Group Manager 'web' initiated recreateInstance");

  c.patch(autohealing(300));
  c.wait(600);
  expect(healthOf(c)).toEqual([["NONE", "HEALTHY"]]);
});

test.each([
  ["recreated", autohealing(60)],
  ["restarted", {}],
])("a crashed VM is %s and shows a later start", (kind, fields) => {
  const c = cloud().create({ targetSize: 1, ...fields });
  const [name] = c.names();
  const startOf = () => Date.parse(c.ok("GET", `instances/${name}`).lastStartTimestamp);
  const before = startOf();
  const since = c.mark();
  c.sim.crashVm(c.key, name);
  expect(c.vms()[0].healthy).toBe(false);
  c.wait(120);
  expect(since().map((event) => event.kind)).toEqual(["crashed", kind]);
  expect(c.vms()[0].healthy).toBe(true);
  expect(startOf()).toBeGreaterThan(before);
});

test.each([
  [{}, "NO", "v1"],
  [{}, "YES", "v2"],
  [{ repairUsesGroupTemplate: true }, "NO", "v2"],
])("with switches %j and forceUpdateOnRepair %s a repair uses %s", (switches, forceUpdateOnRepair, used) => {
  const c = cloud({ switches }).create({
    targetSize: 1,
    ...autohealing(60),
    instanceLifecyclePolicy: { forceUpdateOnRepair },
  });
  c.patch({ instanceTemplate: template("v2") });
  c.sim.crashVm(c.key, c.names()[0]);
  c.wait(120);
  expect(c.vms()).toMatchObject([{ template: used, healthy: true }]);
});

test.each([true, false])("recreateInstances takes the group's template and a new id: %s", (usual) => {
  const c = cloud({ switches: { recreateUsesGroupTemplate: usual, idSurvivesRecreation: !usual } }).create({
    targetSize: 1,
  });
  const [before] = c.vms();
  c.patch({ instanceTemplate: template("v2") });
  c.onVms("recreateInstances", [before.name]);
  c.wait(120);
  expect(c.vms()).toMatchObject([{ name: before.name, template: usual ? "v2" : "v1", startCount: 2 }]);
  expect(c.vms()[0].id !== before.id).toBe(usual);
});

test.each([
  ["POST", "/stop"],
  ["DELETE", ""],
])("the group repairs a VM after a direct %s%s, unless repairs are off", (method, verb) => {
  for (const defaultActionOnFailure of ["REPAIR", "DO_NOTHING"]) {
    const c = cloud().create({ targetSize: 1, instanceLifecyclePolicy: { defaultActionOnFailure } });
    const [name] = c.names();
    c.change(method, `instances/${name}${verb}`);
    c.wait(120);
    expect(c.vms()).toMatchObject([{ name, healthy: defaultActionOnFailure === "REPAIR" }]);
  }
});

test("forced ill health outlasts repairs and ends with the template", () => {
  const c = cloud().create({ targetSize: 1, ...autohealing() });
  c.sim.setVmHealth(c.key, c.names()[0], false);
  expect(healthOf(c)).toEqual([["NONE", "UNHEALTHY"]]);
  const seen = c.mark();
  c.wait(600);
  expect(seen().length).toBeGreaterThan(2);
  c.patch({ instanceTemplate: template("v2") });
  c.post("applyUpdatesToInstances", { allInstances: true });
  c.wait(120);
  expect(healthOf(c)).toEqual([["NONE", "HEALTHY"]]);
});

test("a backend service reports on its own groups, and one that was only named reports on any", () => {
  const c = cloud().create({ targetSize: 2 });
  c.sim.setVmHealth(c.key, c.names()[0], false);
  const getHealth = (service) => c.send("POST", `/${service}/getHealth`, { group: c.group().instanceGroup });
  const states = getHealth("regions/us-central1/backendServices/front").body.healthStatus.map((vm) => vm.healthState);
  expect(states.sort()).toEqual(["HEALTHY", "UNHEALTHY"]);
  c.sim.addBackendService("shop", "other", []);
  expect(getHealth("global/backendServices/other").status).toBe(400);
});
