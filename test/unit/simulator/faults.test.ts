import { expect, test } from "vitest";
import { cloud, REGION, template, ZONE } from "./harness.ts";

test.each([
  ["before", 3],
  ["after", 5],
])("an API error %s the call leaves the size at %i", (when, size) => {
  const c = cloud().create();
  c.sim.addFault({ type: "api-error", method: "patch", count: 2, when });
  expect(c.send("GET", c.web).status).toBe(200);
  expect([4, 5].map((targetSize) => c.send("PATCH", c.web, { targetSize }).status)).toEqual([503, 503]);
  c.wait(10);
  expect(c.group().targetSize).toBe(size);
  expect(c.send("PATCH", c.web, {}).status).toBe(200);
});

test("an operation can vanish although it took effect", () => {
  const c = cloud().create();
  c.sim.addFault({ type: "operation-vanishes" });
  const { name } = c.ok("PATCH", c.web, { targetSize: 4 });
  c.wait(3);
  expect(c.send("GET", `operations/${name}`).status).toBe(404);
  expect(c.group().targetSize).toBe(4);
});

test("a patch can succeed and change nothing", () => {
  const c = cloud().create();
  c.sim.addFault({ type: "no-effect", method: "PATCH" });
  expect(c.patch({ targetSize: 4 })).not.toHaveProperty("error");
  expect(c.group().targetSize).toBe(3);
});

test("a stale read shows the old, stable group once, and peeking neither sees nor spends it", () => {
  const c = cloud().create();
  c.sim.addFault({ type: "stale-read" });
  c.patch({ targetSize: 4 });
  c.sim.resetCalls();
  expect(c.sim.peek({ method: "GET", path: `/compute/v1/projects/shop/zones/${ZONE}/${c.web}` }).body.targetSize).toBe(
    4,
  );
  expect(c.sim.calls).toEqual([]);
  expect(c.group()).toMatchObject({ targetSize: 3, status: { isStable: true } });
  expect(c.group().targetSize).toBe(4);
  expect([c.managed().length, c.managed().length]).toEqual([3, 4]);
});

test("the rate quota is shared by a region's zones and refills when the minute changes", () => {
  const c = cloud();
  c.sim.addFault({ type: "rate-quota", perMinute: 2 });
  const list = (scope) => c.send("GET", `/${scope}/instanceGroupManagers`);
  c.wait(50);
  const scopes = [`zones/${ZONE}`, `regions/${REGION}`, "zones/us-central1-b", "regions/us-east1"];
  expect(scopes.map((scope) => list(scope).status)).toEqual([200, 200, 403, 200]);
  c.wait(9);
  expect(list(scopes[0]).body.error.errors[0].reason).toBe("rateLimitExceeded");
  c.wait(1);
  expect(list(scopes[0]).status).toBe(200);
});

test("too many operations in flight are refused", () => {
  const c = cloud();
  c.sim.addFault({ type: "operation-quota", limit: 1 });
  c.insert();
  expect(c.insert({ name: "other" }).body.error.details[0].reason).toBe("CONCURRENT_OPERATIONS_QUOTA_EXCEEDED");
  c.wait(3);
  expect(c.insert({ name: "other" }).status).toBe(200);
});

test("VMs over quota are retried and reported, and a shrink drops them first", () => {
  const c = cloud();
  c.sim.addFault({ type: "vm-quota", limit: 8 });
  c.create({ targetSize: 10 });
  const stuck = c.managed().filter((vm) => vm.lastAttempt);
  expect(stuck).toMatchObject(
    Array(2).fill({ currentAction: "CREATING", lastAttempt: { errors: { errors: [{ code: "QUOTA_EXCEEDED" }] } } }),
  );
  expect(c.ok("GET", `${c.web}/listErrors`).items[0].instanceActionDetails.instance).toContain(ZONE);

  const since = c.mark();
  c.patch({ targetSize: 8 });
  c.wait(10);
  expect(c.group().status.isStable).toBe(true);
  expect(since()).toEqual([]);
});

test.each([
  ["EVEN", 2],
  ["BALANCED", 3],
])("with one zone out of stock, an %s group gets %i of 3 VMs until it ends", (targetShape, healthy) => {
  const c = cloud({ location: REGION });
  c.sim.addFault({ type: "stock-out", zone: "us-central1-b" });
  c.create({ distributionPolicy: { targetShape }, updatePolicy: { instanceRedistributionType: "NONE" } });
  expect(c.vms().filter((vm) => vm.healthy)).toHaveLength(healthy);
  c.sim.clearFaults();
  c.wait(300);
  expect(c.vms().filter((vm) => vm.healthy)).toHaveLength(3);
});

test("odd answers read differently and can be sent back unchanged", () => {
  const c = cloud({ location: REGION }).create({ updatePolicy: { type: "PROACTIVE" } });
  const plain = c.group();
  c.sim.addFault({
    type: "odd-answers",
    betaLinks: true,
    projectNumbers: true,
    reorderZones: true,
    unknownEnums: true,
  });
  const odd = c.group();
  expect(odd.instanceTemplate).toMatch(new RegExp(`/compute/beta/projects/\\d+/${template("v1")}$`));
  expect(odd.distributionPolicy.zones[0].zone.slice(-1)).toBe(plain.distributionPolicy.zones[2].zone.slice(-1));
  expect(odd.targetSizePolicy).not.toEqual(plain.targetSizePolicy);

  const since = c.mark();
  c.patch(odd);
  c.wait(600);
  expect(since()).toEqual([]);
});

test("a malformed fault, or one for a VM that does not exist, is refused", () => {
  const { sim, key } = cloud().create();
  expect(() => sim.addFault({ type: "api-error", path: "(" })).toThrow(/regular expression/);
  expect(() => sim.crashVm(key, "nobody")).toThrow(/no VM named nobody/);
});
