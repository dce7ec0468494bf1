import { describe, expect, test } from "vitest";
import { sandboxWith, webGroup } from "../../support/cloud.ts";

// Each story begins at noon.
const nights = (size) => [{ name: "nights", start: "0 19 * * *", duration: "12h", size }];
const scaled = (minNumReplicas, maxNumReplicas) => ({ autoscalingPolicy: { minNumReplicas, maxNumReplicas } });
const gated = (canary) => ({ steps: [{ canary }, { approve: true }] });
const tell = (cloud, verb, fields) => cloud.send({ type: `rollout.${verb}`, group: "web", ...fields });
const trackApproved = (cloud) =>
  cloud.track("web", (vms) => vms.filter((vm) => vm.healthy && vm.template === "v1").length);

describe("a release that is held", () => {
  const checks = [
    { name: "errors", promql: 'max by (instance_name) (error_ratio{instance_name=~"${instances}"})', max: 0.01 },
  ];

  test.each([
    ["fails a check", { errorPercent: 50 }],
    ["is unhealthy", { health: "failing" }],
  ])("gets no new VM after a night that deleted its canaries, if it %s", async (_how, script) => {
    const rollout = { steps: [{ canary: "30%" }, { bake: "20m" }], checks, onFailure: "pause" };
    const cloud = await sandboxWith(webGroup({ size: 10, rollout, schedules: nights(2) }));
    cloud.addTemplate("v2", script);
    await cloud.advance("6h");
    await tell(cloud, "start", { template: "v2" });
    await cloud.advance("2h");
    expect([cloud.rolloutOf("web").phase, cloud.templatesOf("web")]).toEqual(["Paused", { v1: 2 }]);

    await cloud.advance("12h");
    expect(cloud.templatesOf("web")).toEqual({ v1: 10 });
  });

  test("keeps to its share when the load falls, and the group scales in once it goes on", async () => {
    const cloud = await sandboxWith(webGroup({ autoscaler: scaled(2, 30), rollout: gated("50%") }));
    cloud.setLoad("web", 20);
    await cloud.advance("1h");
    await tell(cloud, "start", { template: "v2" });
    await cloud.settle();
    await tell(cloud, "pause");

    cloud.setLoad("web", 2);
    await cloud.advance("2h");
    expect(cloud.templatesOf("web")).toEqual({ v1: 9, v2: 10 });

    await tell(cloud, "resume");
    await cloud.advance("3h");
    expect(cloud.vms("web").length).toBeLessThanOrEqual(3);
  });
});

describe("a release that starts in a group of one VM", () => {
  test("waits for the morning if a window has made it so", async () => {
    const cloud = await sandboxWith(webGroup({ size: 6, rollout: gated(1), schedules: nights(1) }));
    await cloud.advance("8h");

    await tell(cloud, "start", { template: "v2" });
    await cloud.advance("10h");
    expect([cloud.rolloutOf("web").reason, cloud.templatesOf("web")]).toEqual(["NoCanaryVms", { v1: 1 }]);

    await cloud.advance("2h");
    expect([cloud.rolloutOf("web").phase, cloud.templatesOf("web")]).toEqual(["AwaitingApproval", { v1: 5, v2: 1 }]);
  });

  test("has the autoscaler add a VM until it is done", async () => {
    const cloud = await sandboxWith(webGroup({ autoscaler: scaled(1, 10), rollout: gated(1) }));
    cloud.setLoad("web", 1);
    await cloud.advance("1h");
    const approved = trackApproved(cloud);

    await tell(cloud, "start", { template: "v2" });
    await cloud.advance("1h");
    expect([approved.min, cloud.templatesOf("web")]).toEqual([1, { v1: 1, v2: 1 }]);

    await tell(cloud, "promote");
    await cloud.advance("1h");
    expect(cloud.templatesOf("web")).toEqual({ v2: 1 });
  });

  test.each([{ size: 1 }, { autoscaler: scaled(1, 1) }])("tries that VM if it never has more: %j", async (sizing) => {
    const cloud = await sandboxWith(webGroup({ ...sizing, rollout: gated(1) }));

    await tell(cloud, "start", { template: "v2" });
    await cloud.advance("30m");

    expect([cloud.rolloutOf("web").phase, cloud.templatesOf("web")]).toEqual(["AwaitingApproval", { v2: 1 }]);
  });
});
