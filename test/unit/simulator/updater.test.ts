import { expect, test } from "vitest";
import { autohealing, cloud, proactive, REGION, tally, template } from "./harness.ts";

const only = (name) => ({ versions: [{ instanceTemplate: template(name) }] });
const canary = (targetSize) => ({
  versions: [{ instanceTemplate: template("v1") }, { instanceTemplate: template("v2"), targetSize }],
});
const recreate = { replacementMethod: "RECREATE" };

test("an opportunistic policy leaves running VMs alone and gives new ones the new template", () => {
  const c = cloud().create();
  c.patch(only("v2"));
  c.post("resize", undefined, { size: "4" });
  c.wait(600);
  expect(c.templates()).toEqual({ v1: 3, v2: 1 });
  expect(c.group().status).toMatchObject({ isStable: true, versionTarget: { isReached: false } });
});

test("a surge replaces every VM under a new name and never drops below the group's size", () => {
  const c = cloud().create({ targetSize: 6, ...autohealing(), ...proactive(2, 0) });
  const before = c.names();
  const seen = c.watch();
  c.patch(only("v2"));
  c.wait(3600);
  expect(c.templates()).toEqual({ v2: 6 });
  expect(c.names().filter((name) => before.includes(name))).toEqual([]);
  expect(seen).toMatchObject({ fewestHealthy: 6, mostVms: 8 });
  expect(c.group().status).toMatchObject({ isStable: true, versionTarget: { isReached: true } });
  expect(c.sim.nextEventAt()).toBeUndefined();
});

test("without a health check the updater does not wait for a VM to boot", () => {
  const c = cloud().create(proactive(1, 0));
  const seen = c.watch();
  c.patch(only("v2"));
  c.wait(600);
  expect(seen.fewestHealthy).toBeLessThan(3);
});

test("RECREATE keeps names and takes down no more than maxUnavailable", () => {
  const c = cloud().create({ targetSize: 5, ...autohealing(), ...proactive(0, 2, recreate) });
  const before = c.names();
  const seen = c.watch();
  c.patch(only("v2"));
  c.wait(3600);
  expect(c.vms()).toMatchObject(before.map((name) => ({ name, template: "v2", startCount: 2 })));
  expect(seen).toMatchObject({ fewestHealthy: 3, mostVms: 5 });
});

test("a VM shows its intended version, and the target counts as reached, before the instance has changed", () => {
  const c = cloud().create({ targetSize: 1, ...proactive(0, 1, recreate) });
  c.patch(only("v2"));
  expect(c.managed()[0].version.instanceTemplate).toMatch(/v2$/);
  expect(c.group().status.versionTarget.isReached).toBe(true);
  const { metadata } = c.ok("GET", `instances/${c.names()[0]}`);
  expect(metadata.items).toContainEqual({
    key: "instance-template",
    value: expect.stringMatching(/^projects\/\d+\/.*v1$/),
  });
});

test("a canary is spread over the zones, and promoting it leaves the canary VMs alone", () => {
  const c = cloud({ location: REGION }).create({ targetSize: 12, ...autohealing(), ...proactive(3, 0) });
  c.patch(canary({ fixed: 4 }));
  c.wait(3600);
  const canaries = c.vms().filter((vm) => vm.template === "v2");
  expect(Object.values(tally(canaries.map((vm) => vm.zone))).sort()).toEqual([1, 1, 2]);

  c.patch(only("v2"));
  c.wait(3600);
  expect(c.templates()).toEqual({ v2: 12 });
  expect(c.vms()).toEqual(expect.arrayContaining(canaries));
  expect(Object.values(tally(c.vms().map((vm) => vm.zone)))).toEqual([4, 4, 4]);
});

test("a smaller canary moves VMs back, and a fixed size is capped at the group's", () => {
  const c = cloud().create({ targetSize: 5, ...proactive(1, 0), ...canary({ fixed: 9 }) });
  expect(c.group().versions.map((version) => version.targetSize.calculated)).toEqual([0, 5]);
  c.patch(canary({ fixed: 2 }));
  c.wait(600);
  expect(c.templates()).toEqual({ v1: 3, v2: 2 });
});

test.each([
  [true, 3],
  [false, 2],
])("25%% of ten VMs, rounding up: %s", (versionPercentRoundsUp, count) => {
  const c = cloud({ switches: { versionPercentRoundsUp } }).create({ targetSize: 10, ...canary({ percent: 25 }) });
  expect(c.templates().v2).toBe(count);
});

test("a failing template stalls within the surge, and rolling back touches no old VM", () => {
  const c = cloud().create({ targetSize: 4, ...autohealing(), ...proactive(1, 0) });
  const before = c.vms();
  c.sim.addTemplate("shop", "v2", { labels: { "sandbox-health": "failing" } });
  c.patch(only("v2"));
  c.wait(3600);
  expect(c.templates()).toEqual({ v1: 4, v2: 1 });
  expect(c.group().status.isStable).toBe(false);

  c.patch(only("v1"));
  c.wait(60);
  expect(c.vms()).toEqual(before);
});

test("a VM that is down for another reason uses up maxUnavailable, and is itself updated for free", () => {
  const c = cloud().create({ ...autohealing(), ...proactive(0, 1, recreate) });
  const seen = c.watch();
  c.sim.crashVm(c.key, c.names()[1], "restart");
  c.patch(only("v2"));
  c.wait(3600);
  expect(c.templates()).toEqual({ v2: 3 });
  expect(seen.fewestHealthy).toBe(2);
});

test("renaming the version replaces every VM", () => {
  const c = cloud().create(proactive(1, 1));
  const since = c.mark();
  c.patch({ versions: [{ name: "again", instanceTemplate: template("v1") }] });
  c.wait(600);
  expect(tally(since().map((event) => event.kind))).toEqual({ created: 3, deleted: 3 });
});

test.each([
  ["labels", { labels: { team: "shop" } }, "refreshed"],
  ["machine type", { machineType: "e2-medium" }, "restarted"],
  ["boot image", { disks: [{ boot: true, initializeParams: { sourceImage: "other" } }] }, "recreated"],
])("a change of %s needs only the least action", (_what, difference, kind) => {
  const c = cloud();
  const properties = { disks: [{ boot: true, initializeParams: { sourceImage: "same" } }] };
  c.sim.addTemplate("shop", "v1", { properties });
  c.sim.addTemplate("shop", "v2", { properties: { ...properties, ...difference } });
  c.create(proactive(0, 1, { ...recreate, minimalAction: "REFRESH" }));
  const since = c.mark();
  c.patch(only("v2"));
  c.wait(600);
  expect(tally(since().map((event) => event.kind))).toEqual({ [kind]: 3 });
  expect(c.templates()).toEqual({ v2: 3 });
});

test("an update that needs more than is allowed fails the request, or later shows in listErrors", () => {
  const c = cloud().create();
  c.patch(only("v2"));
  const capped = { allInstances: true, mostDisruptiveAllowedAction: "RESTART" };
  expect(c.send("POST", `${c.web}/applyUpdatesToInstances`, capped).status).toBe(400);

  c.patch(proactive(1, 1, { minimalAction: "REFRESH", mostDisruptiveAllowedAction: "RESTART" }));
  c.wait(600);
  expect(c.templates()).toEqual({ v1: 3 });
  expect(c.ok("GET", `${c.web}/listErrors`).items).toHaveLength(3);
});

test.each([
  [true, { v1: 5, v2: 1 }],
  [false, { v2: 6 }],
])("going opportunistic in mid-update, if that pauses it: %s", (opportunisticPausesUpdater, templates) => {
  const c = cloud({ switches: { opportunisticPausesUpdater } }).create({
    targetSize: 6,
    ...autohealing(),
    ...proactive(1, 0),
  });
  c.patch(only("v2"));
  c.patch({ updatePolicy: { type: "OPPORTUNISTIC" } });
  c.wait(3600);
  expect(c.templates()).toEqual(templates);
});

test.each([true, false])("applyUpdatesToInstances updates only the named VM, keeping its name: %s", (keeps) => {
  const c = cloud({ switches: { applyUpdatesKeepsNames: keeps } }).create();
  const [first] = c.names();
  c.patch(only("v2"));
  c.onVms("applyUpdatesToInstances", [first]);
  c.wait(600);
  expect(c.templates()).toEqual({ v1: 2, v2: 1 });
  expect(c.names().includes(first)).toBe(keeps);
});

test("applyUpdatesToInstances has no requestId, so sending it twice restarts a VM twice", () => {
  const c = cloud().create({ targetSize: 1 });
  const body = { allInstances: true, minimalAction: "RESTART" };
  for (const _ of [1, 2])
    c.post("applyUpdatesToInstances", body, { requestId: "11111111-0000-4000-8000-000000000000" });
  c.wait(600);
  expect(c.vms()[0].startCount).toBe(3);
});

test("the all-instances config reaches VMs with their next update", () => {
  const c = cloud().create({ targetSize: 1 });
  c.patch({ allInstancesConfig: { properties: { metadata: { a: "1" } } } });
  expect(c.group().status.allInstancesConfig.effective).toBe(false);
  c.post("applyUpdatesToInstances", { allInstances: true });
  c.wait(10);
  expect(c.vms()).toMatchObject([{ metadata: { a: "1" }, startCount: 1 }]);
  expect(c.group().status.allInstancesConfig.effective).toBe(true);
});

test("a group of 4,000 VMs rolls to a new template", () => {
  const c = cloud({ location: REGION, onAuditEntry: undefined, onVmChange: undefined });
  c.create({ targetSize: 4000, listManagedInstancesResults: "PAGINATED", ...autohealing(), ...proactive(3, 0) });
  c.patch(only("v2"));
  c.wait(86_400);
  expect(c.templates()).toEqual({ v2: 4000 });
});
