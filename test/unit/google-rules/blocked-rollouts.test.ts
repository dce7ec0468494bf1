import { expect, test } from "vitest";
import { sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";

test("a resize request holds a release back, but does not protect a bad canary", async () => {
  const manager = { instanceLifecyclePolicy: { defaultActionOnFailure: "DO_NOTHING" } };
  const disruption = { minReady: "10s" };
  const web = (template) => webGroup({ location: ZONE, template, manager, disruption });
  const cloud = await sandboxWith(web("v1"));
  await cloud.apply(web("v2"));
  await cloud.advanceUntil(() => cloud.rolloutOf("web").reason === "Baking");
  cloud.edit("web", "resizeRequests", { name: "job", resizeBy: 1, requestedRunDuration: { seconds: "14400" } });
  await cloud.advance("3m");
  expect(cloud.rolloutOf("web")).toMatchObject({ phase: "Paused", reason: "ResizeRequest" });

  const canary = cloud.vms("web").find((vm) => vm.template === "v2");
  cloud.addFault({ type: "vm-health", group: "web", vm: canary.name, healthy: false });
  await cloud.advance("20m");

  expect(cloud.templatesOf("web")).toEqual({ v1: 4 });
});

test("a canary is not taken for the VM of a resize request that cannot be traced", async () => {
  const manager = { instanceLifecyclePolicy: { defaultActionOnFailure: "DO_NOTHING" } };
  const rollout = { steps: [{ canary: 1 }, { approve: true }] };
  const web = (template) => webGroup({ location: ZONE, template, manager, rollout, disruption: { minReady: "10s" } });
  const cloud = await sandboxWith(web("v1"));
  await cloud.apply(web("v2"));
  await cloud.settle();
  cloud.edit("web", "resizeRequests", { name: "job", resizeBy: 2 });
  await cloud.advance("10m");

  await cloud.send({ type: "rollout.abort", group: "web" });
  await cloud.advance("10m");

  expect(cloud.templatesOf("web")).toEqual({ v1: 5 });
});

test.each([
  ["rollout.resume", 2],
  ["rollout.retry", 3],
])("%s gives a rollout that waits for health data another deadline", async (type, revision) => {
  const cloud = await sandboxWith(webGroup({ location: ZONE }));
  await cloud.apply(webGroup({ location: ZONE, template: "v2" }));
  await cloud.advanceUntil(() => cloud.rolloutOf("web").reason === "Baking");
  cloud.addFault({ type: "health-signal-loss", group: "web", seconds: 7200 });
  await cloud.advance("40m");
  expect(cloud.rolloutOf("web").phase).toBe("Paused");

  await cloud.send({ type, group: "web" });
  await cloud.advance("5m");

  expect(cloud.rolloutOf("web")).toMatchObject({ phase: "Progressing", revision });
  expect(cloud.templatesOf("web")).toEqual({ v1: 2, v2: 1 });
});
