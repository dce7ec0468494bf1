import { expect, test } from "vitest";
import { MINUTE } from "../../../shared/time/duration.ts";
import { dbGroup, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";
import { describeBothWays, trackHealthy } from "../../support/stateful.ts";

const steps = [{ canary: 1 }, { bake: "10m" }];
const web = (template, rollout = {}) => webGroup({ location: ZONE, template, rollout: { steps, ...rollout } });
const db = (template, rollout = {}) => dbGroup({ template, rollout: { steps, onFailure: "rollback", ...rollout } });
const healthIn = (cloud, name) => cloud.statusOf(name).instances.map(({ health }) => health);

describeBothWays("health that is UNKNOWN", (start) => {
  const kinds = test.each([
    ["web", web],
    ["db", db],
  ]);

  async function baking(name, manifest) {
    const cloud = await start(manifest("v1"));
    await cloud.apply(manifest("v2"));
    await cloud.advanceUntil(() => cloud.rolloutOf(name).reason === "Baking");
    return cloud;
  }

  kinds("%s: a good release waits for monitoring to begin, even past a short deadline", async (name, manifest) => {
    const cloud = await start(manifest("v1"));
    cloud.addFault({ type: "health-delay", seconds: 600, verifySeconds: 20 });
    const healthy = trackHealthy(cloud, name);
    await cloud.apply(manifest("v2", { deadline: "5m" }));
    await cloud.advance("9m");
    expect(cloud.templatesOf(name).v2).toBe(1);
    expect(healthIn(cloud, name)).toContain("UNKNOWN");

    await cloud.advance("90m");
    expect(cloud.templatesOf(name)).toEqual({ v2: 3 });
    expect(cloud.rolloutOf(name).phase).toBe("Succeeded");
    expect(healthy.min).toBe(name === "db" ? 2 : 3);
  });

  kinds("%s: a bad release still goes back, and the return is not called stalled", async (name, manifest) => {
    const cloud = await start(manifest("v1"));
    cloud.addTemplate("v2", { health: "failing" });
    cloud.addFault({ type: "health-delay", seconds: 600 });
    const spread = cloud.track(
      name,
      (vms) => vms.filter((vm) => vm.template === "v2" && vm.status === "RUNNING").length,
    );
    await cloud.apply(manifest("v2", { deadline: "8m" }));
    await cloud.advance("40m");

    expect(cloud.templatesOf(name)).toEqual({ v1: 3 });
    expect(spread.max).toBe(1);
    expect(cloud.rolloutOf(name)).toMatchObject({ phase: "RolledBack", reason: "CanaryUnhealthy" });
    expect(cloud.events.filter(({ data }) => data.reason === "RollbackStalled")).toEqual([]);
  });

  kinds("%s: a bake stands still while the signal is lost, however often", async (name, manifest) => {
    const cloud = await baking(name, manifest);
    for (let loss = 0; loss < 4; loss++) {
      cloud.addFault({ type: "health-signal-loss", group: name, seconds: 360 });
      await cloud.advance("7m");
      expect(cloud.templatesOf(name)).toEqual({ v1: 2, v2: 1 });
    }
    await cloud.advance("8m30s");
    expect(cloud.templatesOf(name).v2).toBeGreaterThan(1);
    await cloud.advance("20m");
    expect(cloud.templatesOf(name)).toEqual({ v2: 3 });
  });

  kinds("%s: a signal that stays lost pauses the rollout, and status says why", async (name, manifest) => {
    const cloud = await baking(name, manifest);
    cloud.addFault({ type: "health-signal-loss", group: name, seconds: 7200 });
    await cloud.advance("1h");

    expect(cloud.templatesOf(name)).toEqual({ v1: 2, v2: 1 });
    expect(cloud.rolloutOf(name)).toMatchObject({ phase: "Paused", reason: "NoData" });
    expect(cloud.rolloutOf(name).message).toContain("UNKNOWN");
    expect(cloud.conditionOf(name, "Ready").message).toContain("UNKNOWN");

    cloud.clearFaults();
    await cloud.send({ type: "rollout.resume", group: name });
    await cloud.advance("30m");
    expect(cloud.templatesOf(name)).toEqual({ v2: 3 });
  });

  kinds("%s: a rollout that paused for want of the signal goes on when it is back", async (name, manifest) => {
    const cloud = await baking(name, manifest);
    cloud.addFault({ type: "health-signal-loss", group: name, seconds: 1800 });
    await cloud.advance("29m");
    expect(cloud.rolloutOf(name).phase).toBe("Paused");

    await cloud.advance("40m");
    expect(cloud.templatesOf(name)).toEqual({ v2: 3 });
  });

  test.each([
    ["web", web, 1150],
    ["web", web, 1500],
    ["db", db, 1150],
    ["db", db, 1500],
  ])("%s: a bad release that a lost signal hid goes back afterwards (%#)", async (name, manifest, seconds) => {
    const cloud = await start(manifest("v1"));
    cloud.addTemplate("v2", { health: "failing" });
    await cloud.apply(manifest("v2"));
    await cloud.advance("40s");
    cloud.addFault({ type: "health-signal-loss", group: name, seconds });
    await cloud.advance("50m");

    expect(cloud.vms(name)).toMatchObject(Array(3).fill({ template: "v1", healthy: true }));
  });

  test("a canary that is repaired once is not blamed for the wait that follows", async () => {
    const cloud = await baking("web", web);
    cloud.addFault({ type: "health-delay", seconds: 300 });
    cloud.addFault({ type: "crash-vm", group: "web", vm: cloud.vms("web").find((vm) => vm.template === "v2").name });
    await cloud.advance("1h");
    expect(cloud.templatesOf("web")).toEqual({ v2: 3 });
  });

  test("a gap in the signal stops the unhealthy clock, and does not reset it", async () => {
    const manager = { instanceLifecyclePolicy: { onFailedHealthCheck: "DO_NOTHING" } };
    const manifest = (template) => webGroup({ location: ZONE, template, manager, rollout: { steps } });
    const cloud = await baking("web", manifest);
    const canary = cloud.vms("web").find((vm) => vm.template === "v2").name;
    cloud.addFault({ type: "vm-health", group: "web", vm: canary, healthy: false });
    await cloud.advance("3m");
    cloud.addFault({ type: "health-signal-loss", group: "web", seconds: 360 });
    await cloud.advance("6m");
    expect(cloud.vm("web", canary).currentAction).toBe("NONE");

    await cloud.advanceUntil(() => !cloud.templatesOf("web").v2, 3 * MINUTE);
    expect(cloud.rolloutOf("web").reason).toBe("CanaryUnhealthy");
  });

  test("no VM is taken down while the health of the others is not known", async () => {
    const cloud = await start(dbGroup());
    cloud.addFault({ type: "health-signal-loss", group: "db", seconds: 360 });
    await cloud.apply(dbGroup({ metadata: { role: "new" }, each: { minimalAction: "RESTART" } }));
    await cloud.advance("5m");
    expect(cloud.vmLog("db")).toEqual([]);

    await cloud.advance("15m");
    expect(cloud.vms("db").map(({ metadata }) => metadata.role)).toEqual(["new", "new", "new"]);
  });
});

test("one bad reading, and then a gap that ends in UNKNOWN, is no verdict", async () => {
  const cloud = await sandboxWith(web("v1"));
  await cloud.apply(web("v2"));
  await cloud.advanceUntil(() => cloud.rolloutOf("web").reason === "Baking");
  const vm = cloud.vms("web").find(({ template }) => template === "v2").name;
  cloud.addFault({ type: "vm-health", group: "web", vm, healthy: false });
  await cloud.advanceUntil(() => cloud.recordOf("web").rollouts.current.canaries[vm].ailing);

  cloud.addFault({ type: "vm-health", group: "web", vm, healthy: true });
  cloud.addFault({ type: "health-signal-loss", group: "web", seconds: 900 });
  cloud.addFault({ type: "api-error", path: "listManagedInstances", status: 403, reason: "forbidden", count: 4 });
  await cloud.advance("2h");

  expect([cloud.rolloutOf("web").phase, cloud.templatesOf("web")]).toEqual(["Succeeded", { v2: 3 }]);
});
