import { expect, test } from "vitest";
import { dbGroup, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";
import { CAUGHT_UP, DRAIN } from "../../support/stateful.ts";

const autoscaler = { autoscalingPolicy: { minNumReplicas: 2, maxNumReplicas: 10 } };
const autoscaledWeb = (more) => sandboxWith(webGroup({ autoscaler, management: { drift: "report" }, ...more }));
const deleteAutoscaler = (cloud) => cloud.request("DELETE", `${cloud.locationPath("web")}/autoscalers/web`);

test("a release whose after hook fails on a VM that a repair gave it is rolled back", async () => {
  const db = (template) =>
    dbGroup({
      template,
      disruption: { before: { webhook: DRAIN }, after: { webhook: CAUGHT_UP, timeout: "3m" } },
      rollout: { steps: [{ canary: 1 }, { bake: "5m" }], onFailure: "rollback" },
      manager: { instanceLifecyclePolicy: { forceUpdateOnRepair: "YES" } },
    });
  const cloud = await sandboxWith(db("v1"));
  const isGoingBack = () => cloud.rolloutOf("db").phase === "RollingBack";
  const passesOrElse =
    (status) =>
    ({ instances }) =>
      instances.includes("db-0") || isGoingBack() ? 200 : status;
  cloud.onWebhook(DRAIN, passesOrElse(202));
  cloud.onWebhook(CAUGHT_UP, passesOrElse(409));
  await cloud.apply(db("v2"));
  await cloud.advanceUntil(() => cloud.webhookCalls.some(({ instances }) => instances.includes("db-1")));
  await cloud.advance("30s");

  cloud.addFault({ type: "crash-vm", group: "db", vm: "db-1", heal: "autohealing" });
  await cloud.advance("5m");
  expect(cloud.templatesOf("db")).toEqual({ v1: 1, v2: 2 });
  await cloud.advance("1h");

  expect(cloud.templatesOf("db")).toEqual({ v1: 3 });
});

test("a retry does not wait for ever for a rollback's VM that never gets healthy", async () => {
  const rollout = { steps: [{ canary: 1 }, { bake: "5m" }] };
  const web = (template) => webGroup({ template, size: 4, location: "us-central1-a", rollout });
  const cloud = await sandboxWith(web("v1"));
  await cloud.apply(web("v2"));
  await cloud.advanceUntil(() => cloud.rolloutOf("web").reason === "Baking");
  const known = new Set(cloud.vms("web").map(({ name }) => name));
  const runWithSickNewVms = async (minutes) => {
    for (let look = 0; look < minutes * 6; look++) {
      await cloud.advance("10s");
      for (const { name } of cloud.vms("web").filter((vm) => vm.template === "v1" && !known.has(vm.name))) {
        known.add(name);
        cloud.addFault({ type: "vm-health", group: "web", vm: name, healthy: false });
      }
    }
  };
  await cloud.send({ type: "rollout.abort", group: "web" });
  await runWithSickNewVms(5);

  await cloud.send({ type: "rollout.retry", group: "web" });
  await runWithSickNewVms(60);

  expect(cloud.templatesOf("web")).toEqual({ v2: 4 });
});

test("a colleague's lower minimum that is left standing under an override raises no alarm", async () => {
  const cloud = await autoscaledWeb();
  await cloud.send({ type: "schedule.override", group: "web", min: 7, for: "20h" });
  await cloud.advance("10m");
  const path = `${cloud.locationPath("web")}/autoscalers?autoscaler=web`;
  cloud.request("PATCH", path, { autoscalingPolicy: { minNumReplicas: 3 } });
  await cloud.advance("40m");

  await cloud.send({ type: "instance.restart", group: "web", names: [cloud.vms("web")[0].name] });
  await cloud.advance("1h");

  expect(cloud.vms("web")).toHaveLength(3);
  expect(cloud.statusOf("web").activity).toBe("settled");
});

test.each([
  ["no window", undefined, 9],
  ["a closed window", [{ name: "closed", start: "0 10 * * *", duration: "10h", size: 0 }], 0],
])("a minimum removes no VM when a colleague deletes the autoscaler, with %s", async (_, schedules, afterwards) => {
  const cloud = await autoscaledWeb({ schedules });
  await cloud.send({ type: "schedule.override", group: "web", min: 3, for: "1h" });
  cloud.world.simulator.setLoad(cloud.keyOf("web"), 9);
  await cloud.advance("10m");

  deleteAutoscaler(cloud);
  await cloud.advance("45m");
  expect(cloud.vms("web")).toHaveLength(9);

  await cloud.advance("1h");
  expect(cloud.vms("web")).toHaveLength(afterwards);
});

test.each([
  ["a floor", { min: 3 }, { size: 0 }, 9],
  ["a floor over standby", { min: 3 }, { standby: "stop" }, 9],
  ["an exact size", { size: 4 }, { size: 0 }, 4],
  ["an exact size over partial standby", { size: 4 }, { standby: "stop", size: 1 }, 4],
])("%s that outlasts a window and the autoscaler takes no VM down as it ends", async (_, asked, sleep, running) => {
  const schedules = [{ name: "closed", start: "0 10 * * *", duration: "3h", ...sleep }];
  const cloud = await autoscaledWeb({ location: ZONE, schedules });
  await cloud.send({ type: "schedule.override", group: "web", for: "2h", ...asked });
  cloud.setLoad("web", 9);
  await cloud.advance("15m");
  deleteAutoscaler(cloud);
  const serving = cloud.track("web", (vms) => vms.filter(({ healthy }) => healthy).length);

  await cloud.advance("3h");

  expect(serving).toEqual({ min: running, max: running });
});

test.each([0, 9])("a size of %i that outlasts a window and the autoscaler ends at the window's size", async (size) => {
  const schedules = [{ name: "peak", start: "0 10 * * *", duration: "3h", size: 6 }];
  const cloud = await autoscaledWeb({ schedules });
  await cloud.send({ type: "schedule.override", group: "web", for: "2h", size });
  await cloud.advance("15m");

  deleteAutoscaler(cloud);
  await cloud.advance("4h");

  expect(cloud.vms("web")).toHaveLength(6);
});

test("a release cures a sick group though a canary that a shrink took while it was down waits for the budget", async () => {
  const rollout = { steps: [{ canary: "50%" }, { bake: "10m" }] };
  const disruption = { before: { webhook: DRAIN } };
  const manager = { instanceLifecyclePolicy: { onFailedHealthCheck: "DO_NOTHING" } };
  const web = (template, size) => webGroup({ location: ZONE, template, size, rollout, disruption, manager });
  const cloud = await sandboxWith([]);
  cloud.onWebhook(DRAIN, 200);
  cloud.addTemplate("sick", { labels: { "sandbox-health": "failing" } });
  await cloud.apply(web("sick", 8));
  await cloud.advance("10m");
  await cloud.apply(web("v2", 8));
  await cloud.advanceUntil(() => cloud.rolloutOf("web").reason === "Baking");
  const { name } = cloud.vms("web").findLast(({ template }) => template === "v2");

  cloud.onWebhook(DRAIN, 202);
  cloud.addFault({ type: "vm-health", group: "web", vm: name, healthy: false });
  await cloud.apply(web("v2", 6));
  await cloud.advance("20s");
  cloud.addFault({ type: "vm-health", group: "web", vm: name, healthy: true });
  await cloud.advance("1m");
  cloud.onWebhook(DRAIN, 200);
  await cloud.advance("2h");

  expect(cloud.templatesOf("web")).toEqual({ v2: 6 });
});
