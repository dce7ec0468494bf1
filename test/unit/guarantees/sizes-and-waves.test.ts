import { expect, test } from "vitest";
import { dbGroup, group, sandboxWith } from "../../support/cloud.ts";
import { DRAIN } from "../../support/stateful.ts";

const running = (cloud, name) => cloud.vms(name).filter(({ status }) => status === "RUNNING");

test("--min stops none of the VMs that it made before the group had state", async () => {
  const cloud = await sandboxWith(group({ template: "v1", size: 2 }));
  await cloud.send({ type: "schedule.override", group: "web", min: 4, for: "1h" });
  await cloud.advance("5m");

  const instances = { "web-0": { preservedState: { metadata: { role: "first" } } } };
  await cloud.send({ type: "instance.put", group: "web", instances });
  await cloud.advance("10m");

  expect([running(cloud, "web").length, cloud.vmLog("web", "stopped")]).toEqual([5, []]);
});

test("a named VM that Drover makes again in a sleep goes to sleep too, where drift is only reported", async () => {
  const db = (role) => dbGroup({ size: 2, metadata: { role }, management: { drift: "report" } });
  const cloud = await sandboxWith(db("old"));
  await cloud.send({ type: "schedule.override", group: "db", size: 0, for: "5h" });
  await cloud.advance("10m");
  await cloud.apply(db("new"));
  await cloud.advance("10m");

  cloud.edit("db", "deleteInstances", { instances: ["zones/us-central1-a/instances/db-0"] });
  await cloud.advance("20m");

  expect([cloud.vms("db").length, running(cloud, "db")]).toEqual([2, []]);
});

test("a drained VM that the budget stops gives its turn to one that has gone down meanwhile", async () => {
  const disruption = { before: { webhook: DRAIN } };
  const manager = { instanceLifecyclePolicy: { onFailedHealthCheck: "DO_NOTHING" } };
  const db = (cache) => dbGroup({ metadata: { cache }, each: { minimalAction: "RESTART" }, disruption, manager });
  const cloud = await sandboxWith(db("1g"));
  cloud.onWebhook(DRAIN, 202);
  await cloud.apply(db("2g"));
  await cloud.advance("30s");

  cloud.addFault({ type: "vm-health", group: "db", vm: "db-2", healthy: false });
  await cloud.advance("1m");
  cloud.onWebhook(DRAIN, 200);
  await cloud.advance("5m");

  expect(cloud.vmLog("db", "restarted")[0]?.vm).toBe("db-2");
});

test("a sleeper that someone deletes is reported as drift of its pool", async () => {
  const schedules = [{ name: "noon", start: "0 12 * * *", duration: "5h", standby: "stop" }];
  const cloud = await sandboxWith(group({ template: "v1", size: 2, schedules, management: { drift: "report" } }));

  cloud.edit("web", "deleteInstances", { instances: [`zones/us-central1-a/instances/${cloud.vms("web")[0].name}`] });
  await cloud.advance("20m");

  expect(cloud.conditionOf("web", "Synced")?.message).toBe("manager.targetStoppedSize is 1, not 2");
});

test("what an autoscaler does before an override has turned it off is not drift", async () => {
  const autoscaler = { autoscalingPolicy: { minNumReplicas: 1, maxNumReplicas: 3, stabilizationPeriodSec: 0 } };
  const cloud = await sandboxWith(group({ template: "v1", autoscaler, management: { drift: "report" } }));
  cloud.setLoad("web", 3);
  await cloud.advance("10m");
  cloud.addFault({ type: "api-error", method: "PATCH", count: 1000 });
  await cloud.send({ type: "schedule.override", group: "web", size: 3, for: "5h" });

  cloud.setLoad("web", 1);
  await cloud.advanceUntil(() => cloud.vms("web").length === 1);
  cloud.clearFaults();
  await cloud.advance("30m");

  expect(running(cloud, "web")).toHaveLength(3);
});
