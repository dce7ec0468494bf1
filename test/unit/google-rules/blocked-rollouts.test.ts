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
