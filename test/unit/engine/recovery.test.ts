import { expect, test } from "vitest";
import { dbGroup, group, sandboxWith, webGroup } from "../../support/cloud.ts";

const web = (options = {}) => group({ template: "v1", size: 2, ...options });
const requestIds = (cloud) => cloud.writes.map(({ query }) => query.requestId);

function loseEveryHint(cloud) {
  cloud.addFault({ type: "lost-events", sources: ["audit", "timer"] });
}

test("with every audit entry and timer lost, the sweep alone finishes a rollout", async () => {
  const cloud = await sandboxWith(webGroup());
  loseEveryHint(cloud);

  await cloud.apply(webGroup({ template: "v2" }));
  await cloud.advance("1h");

  expect(cloud.templatesOf("web")).toEqual({ v2: 3 });
  expect(cloud.rolloutOf("web").phase).toBe("Succeeded");
});

test("with no audit entry, a changed group is found in ten minutes and a changed config in an hour", async () => {
  const cloud = await sandboxWith([web(), dbGroup()]);
  loseEveryHint(cloud);
  cloud.edit("web", "resize?size=5");
  await cloud.advance("12m");
  expect(cloud.managerOf("web").targetSize).toBe(2);

  const perInstanceConfigs = [{ name: "db-0", preservedState: { metadata: { role: "theirs" } } }];
  cloud.edit("db", "patchPerInstanceConfigs", { perInstanceConfigs });
  await cloud.advance("5s");
  cloud.edit("db", "applyUpdatesToInstances", { instances: ["zones/us-central1-a/instances/db-0"] });
  await cloud.advance("70m");
  expect(cloud.vm("db", "db-0").metadata.role).toBe("replica");
});

test("groups at rest cost two Compute calls a scan, and no write to a record", async () => {
  const cloud = await sandboxWith(["a", "b", "c"].map((name) => web({ name })));
  await cloud.advance("20m");
  cloud.forget();

  await cloud.advance("1h");

  expect(cloud.calls).toHaveLength(12);
  expect(cloud.world.counts.recordWrites).toBe(0);
});

test("a request that got no answer is repeated with its id", async () => {
  const cloud = await sandboxWith(web());
  cloud.addFault({ type: "api-error", path: "resize", status: 503, count: 2 });

  await cloud.apply(web({ size: 4 }));
  await cloud.settle();

  expect(cloud.vms("web")).toHaveLength(4);
  expect(requestIds(cloud)).toEqual(Array(3).fill(requestIds(cloud)[0]));
});

test.each(["before", "after"])("a restart whose request is lost %s taking effect happens once", async (when) => {
  const cloud = await sandboxWith(dbGroup());
  cloud.addFault({ type: "api-error", path: "applyUpdatesToInstances", status: 503, when, count: 2 });

  await cloud.send({ type: "rollout.restart", group: "db" });
  await cloud.settle();

  expect(cloud.vms("db").map(({ startCount }) => startCount)).toEqual([2, 2, 2]);
});

test("a call that keeps failing backs off, whatever hints arrive, until there is new intent", async () => {
  const cloud = await sandboxWith(web());
  cloud.addFault({ type: "operation-error", path: "resize", count: 1000 });

  await cloud.apply(web({ size: 4 }));
  await cloud.advance("1h");
  expect(cloud.writes.length).toBeLessThanOrEqual(11);
  expect(cloud.events.filter(({ type }) => type === "drover.group.failed")).toHaveLength(1);

  cloud.clearFaults();
  await cloud.apply(web({ size: 4 }));
  await cloud.advance("10s");
  expect(cloud.managerOf("web").targetSize).toBe(4);
});

test("a failing change does not hold up another", async () => {
  const cloud = await sandboxWith(web());
  cloud.addFault({ type: "api-error", method: "PATCH", status: 400, reason: "invalid", count: 1000 });

  await cloud.apply(web({ size: 1, manager: { description: "refused" } }));
  await cloud.advance("2m");

  expect(cloud.vms("web")).toHaveLength(1);
  expect(cloud.conditionOf("web", "Synced").reason).toBe("CallFailed");
});

test("an update policy that Compute refuses does not hold up a rollback", async () => {
  const cloud = await sandboxWith(webGroup());
  await cloud.apply(webGroup({ template: "v2" }));
  await cloud.advance("3m");
  expect(cloud.templatesOf("web")).toEqual({ v1: 2, v2: 1 });

  // The group's own minimal action is REPLACE, which Compute will not cap at less.
  const updatePolicy = { mostDisruptiveAllowedAction: "REFRESH" };
  // An apply of it is refused, but the first release stored such manifests.
  const { record, version } = await cloud.world.store.load(cloud.keyOf("web"));
  record.intent.spec.manager.updatePolicy = updatePolicy;
  await cloud.world.store.save(record, version);
  expect(await cloud.apply(webGroup({ template: "v2", manager: { updatePolicy } }))).toMatchObject({ accepted: true });
  await cloud.send({ type: "rollout.abort", group: "web" });
  await cloud.advance("10m");

  expect(cloud.templatesOf("web")).toEqual({ v1: 3 });
  expect(cloud.conditionOf("web", "Synced").reason).toBe("CallFailed");
});

test("a group is not synced while its manifest names a template that was rolled back", async () => {
  const cloud = await sandboxWith(webGroup());
  cloud.addTemplate("v2", { health: "failing" });
  await cloud.apply(webGroup({ template: "v2" }));
  await cloud.settle();
  expect(cloud.conditionOf("web", "Synced")).toMatchObject({ status: "False", reason: "RolledBack" });

  await cloud.apply(webGroup());

  expect(cloud.conditionOf("web", "Synced").status).toBe("True");
});

test("a rate-limited call is not tried again within its minute", async () => {
  const cloud = await sandboxWith(web());
  cloud.addFault({ type: "api-error", path: "resize", status: 403, reason: "rateLimitExceeded", count: 2 });

  await cloud.apply(web({ size: 4 }));
  await cloud.settle();

  expect(new Set(cloud.writes.map(({ time }) => Math.floor(time / 60_000))).size).toBe(3);
  expect(cloud.vms("web")).toHaveLength(4);
});

test("a group that may not be read says so, and recovers once it may", async () => {
  const cloud = await sandboxWith(web());
  cloud.addFault({ type: "api-error", method: "GET", status: 403, reason: "forbidden", count: 1000 });

  expect(await cloud.apply(web({ size: 4 }))).toMatchObject({ accepted: true });
  expect(cloud.conditionOf("web", "Ready")).toMatchObject({ status: "Unknown", reason: "CannotRead" });

  cloud.clearFaults();
  await cloud.advance("5m");
  expect(cloud.vms("web")).toHaveLength(4);
});

test("a destructive apply that could not be checked when it came is still held back", async () => {
  const cloud = await sandboxWith(dbGroup({ each: { onRemove: "deleteInstance" } }));
  cloud.addFault({ type: "api-error", method: "GET", status: 503 });

  expect(await cloud.apply(dbGroup({ size: 2, each: { onRemove: "deleteInstance" } }))).toMatchObject({
    accepted: true,
  });
  await cloud.advance("1h");

  expect(cloud.vms("db")).toHaveLength(3);
  expect(cloud.conditionOf("db", "Synced").reason).toBe("NeedsAllowDestroy");
});

test("events that could not be published are published later, in order", async () => {
  const cloud = await sandboxWith(webGroup());
  const { messenger } = cloud.world.ports;
  const { publishEvents } = messenger;
  messenger.publishEvents = () => Promise.reject(new Error("Pub/Sub is down"));

  await cloud.apply(webGroup({ template: "v2" }));
  await cloud.advance("1h");
  expect(cloud.events).toEqual([]);
  messenger.publishEvents = publishEvents;
  await cloud.advance("2m");

  const numbers = cloud.events.map(({ id }) => Number(id.split("/").at(-1)));
  expect(numbers).toEqual(numbers.map((_, index) => numbers[0] + index));
  expect(cloud.events.map(({ type }) => type)).toEqual(
    expect.arrayContaining(["drover.rollout.started", "drover.rollout.succeeded"]),
  );
  expect(cloud.recordOf("web").outbox.events).toEqual([]);
});
