import { expect, test } from "vitest";
import { sendAction } from "../../../shared/engine/groups/send.ts";
import { dbGroup, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";
import { pipelineWith } from "../../support/pipelines.ts";

const BEFORE = { http: { port: 8008, path: "/drain" } };
const nothingListens = () => Promise.reject(Object.assign(new Error("refused"), { code: "ECONNREFUSED" }));
const ROLE = "https://ops.example.com/role";

test("a group that is let go just as Compute refuses a call is woken no more", async () => {
  const cloud = await sandboxWith(webGroup());
  await cloud.apply(webGroup({ size: 4 }));
  const sending = await cloud.world.store.load(cloud.keyOf("web"));
  await cloud.send({ type: "group.delete", group: "web", orphan: true });
  cloud.addFault({ type: "api-error", path: "resize" });
  await sendAction(cloud.world.ports, sending, { method: "resize", size: 4 });
  expect(cloud.recordOf("web").dueAt).toBe(cloud.now);
  cloud.forget();

  await cloud.advance("10m");

  expect([cloud.recordOf("web").dueAt, cloud.world.counts.tasks]).toEqual([undefined, 0]);
});

test("a group that a pipeline claims while it cannot be read waits out its backoff", async () => {
  const { cloud, release, until } = await pipelineWith(["staging", "prod-a", "prod-b", "prod-c"]);
  cloud.addFault({ type: "api-error", path: "Managers/staging$", status: 403, reason: "forbidden", count: 1000 });
  await cloud.send({ type: "schedule.override", group: "staging", min: 1, for: "1m" });
  await cloud.advance("20m");

  await release("start", { template: "v2" });
  await cloud.advance("5s");

  const { dueAt, calls } = cloud.recordOf("staging");
  expect(dueAt).toBe(calls.readBackoff.notBefore);
  cloud.clearFaults();
  await until("Succeeded");
  expect(cloud.templatesOf("staging")).toEqual({ v2: cloud.vms("staging").length });
});

test.each([
  ["no leader", undefined],
  ["a leader", { check: { webhook: ROLE } }],
])("a refused order for a VM that cannot drain itself backs off, with %s", async (_, leader) => {
  const manager = { autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 3600 }] };
  const disruption = { before: BEFORE, leader };
  const web = (size) => webGroup({ location: ZONE, size, rollout: undefined, manager, disruption });
  const cloud = await sandboxWith(web(3), { callVm: async () => ({ status: 503 }) });
  const [sick, leading] = cloud.vms("web").map(({ name }) => name);
  cloud.onWebhook(ROLE, ({ instances }) => (instances[0] === leading ? 200 : 503));
  cloud.addFault({ type: "vm-health", group: "web", vm: sick, healthy: false });
  await cloud.advance("2m");
  cloud.addFault({ type: "api-error", path: "deleteInstances", status: 403, reason: "forbidden", count: 5 });
  cloud.forget();

  await cloud.apply(web(2));
  await cloud.advance("10m");
  expect([cloud.writes.length, cloud.conditionOf("web", "Synced").reason]).toEqual([5, "CallFailed"]);

  await cloud.advance("10m");
  expect(cloud.vms("web").map(({ healthy }) => healthy)).toEqual([true, true]);
});

test("a refused order stays on show while its VM is asked again to drain", async () => {
  const manifest = dbGroup({ disruption: { before: BEFORE } });
  manifest.spec.manager.autoHealingPolicies = [];
  const cloud = await sandboxWith(manifest, { callVm: nothingListens });
  cloud.addFault({ type: "api-error", path: "applyUpdates", status: 403, reason: "forbidden", count: 5 });

  await cloud.send({ type: "instance.restart", group: "db", names: ["db-2"] });
  await cloud.advance("45m");
  expect(cloud.conditionOf("db", "Synced")).toMatchObject({
    reason: "CallFailed",
    message: expect.stringContaining("forbidden"),
  });
  expect(cloud.events.filter(({ type }) => type === "drover.group.failed")).toHaveLength(1);

  await cloud.advance("1h");
  expect([cloud.vm("db", "db-2").startCount, cloud.statusOf("db").activity]).toEqual([2, "settled"]);
});

test("another call's failure is not kept on show while a VM is asked again to drain", async () => {
  const manager = { standbyPolicy: { initialDelaySec: 10 }, autoHealingPolicies: [] };
  const manifest = webGroup({ location: ZONE, rollout: undefined, manager, disruption: { before: BEFORE } });
  const cloud = await sandboxWith(manifest, { callVm: nothingListens });
  const edit = (initialDelaySec) =>
    cloud.request("PATCH", cloud.managerPath("web"), { standbyPolicy: { initialDelaySec } });
  cloud.addFault({ type: "api-error", path: "applyUpdates" });
  await cloud.send({ type: "instance.restart", group: "web", names: [cloud.vms("web")[0].name] });
  await cloud.advance("14m");

  edit(20);
  cloud.addFault({ type: "api-error", method: "PATCH", status: 403, reason: "forbidden" });
  await cloud.advance("15s");
  expect(cloud.conditionOf("web", "Synced").reason).toBe("CallFailed");
  edit(10);
  await cloud.advance("1m");

  expect(cloud.conditionOf("web", "Synced").reason).toBe("WaveInProgress");
});
