import { expect, test } from "vitest";
import { dbGroup, sandboxWith } from "../../support/cloud.ts";

test("a failing canary that sleeps and wakes is still rolled back", async () => {
  const rollout = { steps: [{ canary: 1 }, { bake: "5m" }], onFailure: "rollback" };
  const cloud = await sandboxWith(dbGroup({ rollout }));
  cloud.addTemplate("v2", { health: "failing" });
  await cloud.apply(dbGroup({ rollout, template: "v2" }));
  await cloud.advance("1m");

  await cloud.send({ type: "schedule.override", group: "db", size: 0, for: "20m" });
  await cloud.advance("2h");

  expect(cloud.vms("db")).toMatchObject(Array(3).fill({ template: "v1", healthy: true }));
  expect(cloud.rolloutOf("db")).toMatchObject({ phase: "RolledBack" });
});

test("an apply that calls off a delete still wakes the VMs that were asleep", async () => {
  const cloud = await sandboxWith(dbGroup());
  await cloud.send({ type: "schedule.override", group: "db", size: 0, for: "30m" });
  await cloud.advance("10m");
  cloud.addFault({ type: "api-error", method: "DELETE", status: 403, reason: "rateLimitExceeded" });
  await cloud.send({ type: "group.delete", group: "db", allowDestroy: true });

  await cloud.apply(dbGroup());
  await cloud.advance("1h");

  expect(cloud.vms("db")).toMatchObject(Array(3).fill({ status: "RUNNING" }));
  expect(cloud.vmLog("db", "deleted")).toEqual([]);
});

test("a deadline that ends while the canary is being created pauses, and does not blame the release", async () => {
  const rollout = { steps: [{ canary: 1 }, { bake: "5m" }], deadline: "10s", onFailure: "rollback" };
  const cloud = await sandboxWith(dbGroup({ rollout }));

  await cloud.apply(dbGroup({ rollout, template: "v2" }));
  await cloud.advance("30m");

  expect(cloud.events.map(({ type }) => type)).not.toContain("drover.rollout.failed");
  expect(cloud.rolloutOf("db")).toMatchObject({ phase: "Paused", reason: "DeadlineExceeded" });
});
