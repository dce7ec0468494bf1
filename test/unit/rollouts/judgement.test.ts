import { describe, expect, test } from "vitest";
import { MINUTE } from "../../../shared/time/duration.ts";
import { PROJECT, ZONE } from "../../support/cloud.ts";
import { BAKED, GATED, given, WAYS } from "./support.ts";

describe.each(WAYS)("$strategy, $switches switches", (way) => {
  test("canaries that turn unhealthy are all replaced, although the manifest still names them", async () => {
    const steps = [{ canary: 2 }, { bake: "30m" }];
    const { cloud, manifest, baking, reach, templates, vmOn, history } = await given({ ...way, rollout: { steps } });
    await cloud.apply(manifest({ template: "v2" }));
    await baking();

    const vm = vmOn("v2");
    const relapse = () =>
      cloud.vm("web", vm).template === "v2" && cloud.addFault({ type: "vm-health", group: "web", vm, healthy: false });
    for (let minute = 0; minute < 15 && history().includes("v2 InProgress"); minute += 1) {
      relapse();
      await cloud.advance("1m");
    }
    await reach("RolledBack");
    await cloud.advance("2m");

    expect(templates()).toEqual({ v1: 4 });
    expect(history()).toEqual(["v1 Succeeded", "v2 Failed"]);
  });

  test("a first read that still shows the old, stable group does not finish the step", async () => {
    const { cloud, start, reach } = await given({ ...way, rollout: GATED });
    cloud.addFault({ type: "stale-read", count: 5 });

    await start("v2");
    await reach("AwaitingApproval");

    expect(cloud.vms("web").filter((vm) => vm.template === "v2")).toMatchObject([{ healthy: true }]);
  });

  test("a newer template takes over from one that never gets healthy, and keeps the rollback target", async () => {
    const { cloud, start, reach, rollout, templates, history, stateOf } = await given(way);
    const first = await start("bad");
    await cloud.advance("1m");

    await start("v3");
    await cloud.advanceUntil(() => templates().v3 === 1, "2m");
    expect(rollout()).toMatchObject({ template: "v3", rollbackTarget: "v1", step: 1 });
    expect(stateOf(first)).toBe("superseded");

    await reach("Succeeded");
    expect(templates()).toEqual({ v3: 4 });
    expect(history()).toEqual(["v1 Succeeded", "bad Superseded", "v3 Succeeded"]);
  });

  test("a delete does not wait for a template that never gets healthy", async () => {
    const { cloud, start, stateOf } = await given(way);
    const receipt = await start("bad");
    await cloud.advance("1m");

    await cloud.send({ type: "group.delete", group: "web", allowDestroy: true });
    await cloud.advance("2m");

    expect(cloud.managerOf("web")).toBeUndefined();
    expect(stateOf(receipt)).toBe("superseded");
  });

  test("a rollout whose old template is deleted pauses, and goes on when it is back", async () => {
    const { cloud, start, reach, rollout, templates } = await given({ ...way, size: 8, location: ZONE });
    await start("v2");
    await cloud.advanceUntil(() => templates().v2 === 3);

    cloud.simulator.deleteTemplate(PROJECT, "v1");
    await reach("Paused", "2m");
    await cloud.advance("10m");
    expect(rollout()).toMatchObject({ phase: "Paused", reason: "NoRollbackTarget" });
    if (way.switches === "default") expect(templates().v1).toBeGreaterThan(0);

    cloud.addTemplate("v1");
    await reach("Succeeded");
    expect(templates()).toEqual({ v2: 8 });
  });

  test("a boot that outlasts autohealing's delay is named as a loop", async () => {
    const manager = { autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 30 }] };
    const { cloud, start, reach, rollout } = await given({ ...way, manager });
    cloud.addTemplate("slow", { bootSeconds: 200 });

    await start("slow");
    await reach("RolledBack");

    expect(rollout().message).toMatch(/autohealing loop.*initialDelaySec/);
  });

  test("a slow boot within autohealing's delay is no failure", async () => {
    const manager = { autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 600 }] };
    const { cloud, start, reach, templates } = await given({ ...way, size: 2, manager });
    cloud.addTemplate("slow", { bootSeconds: 500 });

    await start("slow");
    await reach("Succeeded");

    expect(templates()).toEqual({ slow: 2 });
  });

  test.each(["restart", "autohealing"])("a canary that crashes and heals by %s bakes again", async (heal) => {
    const { cloud, start, baking, reach, templates, vmOn } = await given(way);
    await start("v2");
    await baking();
    await cloud.advance("4m");

    cloud.addFault({ type: "crash-vm", group: "web", vm: vmOn("v2"), heal });
    const crashedAt = cloud.now;
    await cloud.advanceUntil(() => templates().v2 > 1, "20m");

    expect(cloud.now - crashedAt).toBeGreaterThan(5 * MINUTE);
    await reach("Succeeded");
  });

  test("a crash that heals between two looks restarts the bake", async () => {
    const { cloud, start, baking, templates, vmOn } = await given(way);
    await start("v2");
    await baking();
    await cloud.advance("4m");

    cloud.addFault({ type: "api-error", method: "GET", path: "nstanceGroupManagers", count: 1000 });
    cloud.addFault({ type: "crash-vm", group: "web", vm: vmOn("v2"), heal: "restart" });
    await cloud.advanceUntil(() => cloud.vms("web").every((vm) => vm.healthy));
    await cloud.advance("15s");
    cloud.clearFaults();
    await cloud.advance("5m");

    expect(templates()).toEqual({ v1: 3, v2: 1 });
  });

  test("time that nobody watched is not baked", async () => {
    const { cloud, start, baking, reach, templates } = await given(way);
    await start("v2");
    await baking();

    cloud.addFault({ type: "api-error", path: "nstanceGroupManagers", count: 1000 });
    await cloud.advance("10m");
    cloud.clearFaults();
    await cloud.advance("4m");

    expect(templates()).toEqual({ v1: 3, v2: 1 });
    await reach("Succeeded");
  });

  test("one old VM remains when the group shrinks below its canary", async () => {
    const rollout = { steps: [{ canary: 5 }, { approve: true }] };
    const { cloud, manifest, reach, templates } = await given({ ...way, size: 20, location: ZONE, rollout });
    await cloud.apply(manifest({ template: "v2" }));
    await reach("AwaitingApproval");

    await cloud.apply(manifest({ template: "v2", size: 4 }));
    await cloud.advance("15m");

    expect(templates()).toEqual({ v1: 1, v2: 3 });
  });

  test("a stock-out pauses at the deadline, and is not held against the release", async () => {
    const { cloud, start, tell, reach, rollout, templates } = await given({
      ...way,
      rollout: { ...BAKED, deadline: "8m" },
    });
    cloud.addFault({ type: "stock-out" });

    await start("v2");
    await cloud.advance("7m");
    expect(rollout()).toMatchObject({ phase: "Progressing", reason: "NoCapacity" });
    await cloud.advance("2m");
    expect(rollout()).toMatchObject({ phase: "Paused", reason: "NoCapacity" });

    cloud.clearFaults();
    await tell("resume");
    await reach("Succeeded");
    expect(templates()).toEqual({ v2: 4 });
  });

  test("a halt that begins long after the last call is not reported as timed out", async () => {
    const steps = [{ canary: 1 }, { bake: "2h" }];
    const freeze = [{ start: "45 12 * * *", end: "0 15 * * *" }];
    const { cloud, start, reach } = await given({ ...way, rollout: { steps, freeze } });

    await start("v2");
    await reach("Frozen");

    expect(cloud.events.filter(({ data }) => data.reason === "TimedOut")).toEqual([]);
  });

  test("onFailure: pause keeps the failed canary from spreading, and fails again when resumed", async () => {
    const { cloud, start, tell, reach, rollout, mostOn } = await given({
      ...way,
      rollout: { ...BAKED, onFailure: "pause" },
    });
    const fresh = mostOn("bad");
    await start("bad");
    await reach("Paused");

    await tell("resume");
    expect(rollout().phase).toBe("Progressing");
    await reach("Paused");
    await cloud.advance("10m");

    expect(rollout().reason).toBe("CanaryUnhealthy");
    expect(fresh.max).toBe(1);
  });
});

describe.each(["proportional", "ordered"])("%s steps of a tenth, a quarter and a half", (strategy) => {
  const rollout = { steps: [{ canary: "10%" }, { canary: "25%" }, { canary: "50%" }] };

  test.each([
    [1, ["1 done", "1 merged", "1 merged", "1 done"]],
    [2, ["1 done", "1 merged", "1 merged", "2 done"]],
    [4, ["1 done", "1 merged", "2 done", "4 done"]],
  ])("on %i VMs show their counts, and equal ones merge", async (size, steps) => {
    const web = await given({ strategy, size, rollout });

    await web.start("v2");
    await web.reach("Succeeded");

    expect(web.templates()).toEqual({ v2: size });
    expect(web.rollout().steps.map(({ vms, state }) => `${vms} ${state}`)).toEqual(steps);
  });

  test("on no VMs never pass", async () => {
    const web = await given({ strategy, size: 0, rollout });

    await web.start("v2");
    await web.reach("Paused");
    expect(web.rollout().reason).toBe("NoCanaryVms");
    expect(web.cloud.managerOf("web").instanceTemplate).toMatch(/\/v1$/);

    await web.tell("promote", { full: true });
    await web.reach("Succeeded");
    expect(web.cloud.managerOf("web").instanceTemplate).toMatch(/\/v2$/);
  });
});

test("a BALANCED group, which refuses two versions, is rolled in order", async () => {
  const { start, reach, rollout, templates } = await given({
    manager: { distributionPolicy: { targetShape: "BALANCED" } },
  });

  await start("v2");
  await reach("Succeeded");

  expect(rollout().strategy).toBe("ordered");
  expect(templates()).toEqual({ v2: 4 });
});

test("an approval before the first canary changes nothing until it is given", async () => {
  const { cloud, start, tell, reach } = await given({ rollout: { steps: [{ approve: true }, { canary: 1 }] } });

  await start("v2");
  await cloud.advance("30m");
  expect(cloud.writes).toEqual([]);

  await tell("promote");
  await reach("Succeeded");
});

test("a rollback that cannot finish says so, and keeps trying", async () => {
  const { cloud, ship, tell, reach, rollout, templates, stateOf } = await given();
  await ship("v2");
  cloud.addFault({ type: "stock-out" });

  const receipt = await tell("undo");
  await reach("Failed");
  expect(rollout().reason).toBe("RollbackStalled");
  expect(stateOf(receipt)).toBe("failed");

  cloud.clearFaults();
  await reach("RolledBack");
  expect(templates()).toEqual({ v1: 4 });
});

test("a canary that has only just been created is not blamed for the time spent waiting for it", async () => {
  const { cloud, start, reach, templates } = await given({
    size: 2,
    location: ZONE,
    rollout: { ...BAKED, deadline: "5m" },
  });
  cloud.addTemplate("v2", { bootSeconds: 110 });
  cloud.addFault({ type: "stock-out" });
  await start("v2");
  await cloud.advance("3m");

  cloud.clearFaults();
  await reach("Succeeded");
  expect(templates()).toEqual({ v2: 2 });
});
