import { describe, expect, test } from "vitest";
import { MINUTE, SECOND } from "../../../shared/time/duration.ts";
import { PROJECT } from "../../support/cloud.ts";
import { given, STRATEGIES } from "./support.ts";

const LONG_BAKE = { steps: [{ canary: 1 }, { bake: "30m" }] };

/** A canary of `v2` that has baked for a minute, in a group whose audit entries are all lost from now on. */
async function bakingUnheard(strategy: string, options = {}) {
  const web = await given({ strategy, rollout: LONG_BAKE, ...options });
  await web.start("v2");
  await web.baking();
  await web.cloud.advance("1m");
  web.cloud.addFault({ type: "lost-events", sources: ["audit"] });
  web.cloud.forget();
  return web;
}

describe.each(STRATEGIES)("%s", (strategy) => {
  test("a bake lists the VMs twice a minute, reads little else, and ends on time", async () => {
    const { cloud, rollout } = await bakingUnheard(strategy);

    await cloud.advance("28m50s");

    const lists = cloud.calls.filter(({ verb }) => verb === "listManagedInstances").length;
    expect(lists).toBeGreaterThan(55);
    expect(cloud.calls.length).toBeLessThan(100);
    expect(rollout().reason).toBe("Baking");
    await cloud.advance("10s");
    expect(rollout().reason).toBe("Updating");
  });

  test("a canary that falls ill is seen within half a minute, with no entry to tell of it", async () => {
    const { cloud, rollout, vmOn } = await bakingUnheard(strategy);

    cloud.simulator.setVmHealth(cloud.keyOf("web"), vmOn("v2"), false);
    await cloud.advance("30s");

    expect(rollout().reason).toBe("Updating");
    expect(cloud.conditionOf("web", "Ready").status).toBe("False");
  });

  test("an outside change is repaired at once if its entry arrives, and within five minutes if not", async () => {
    const { cloud } = await bakingUnheard(strategy, { manager: { description: "ours" } });

    cloud.edit("web", { description: "theirs" });
    await cloud.advance("5m10s");
    expect(cloud.managerOf("web").description).toBe("ours");

    cloud.clearFaults();
    cloud.edit("web", { description: "theirs" });
    await cloud.advance("6s");
    expect(cloud.managerOf("web").description).toBe("ours");
  });

  test("the deadline falls on time while the list of VMs stays the same", async () => {
    const { cloud, start, reach } = await given({ strategy, rollout: { ...LONG_BAKE, deadline: "150s" } });
    cloud.addTemplate("slow", { bootSeconds: 3600 });
    await start("slow");
    await cloud.advanceUntil(() => cloud.statusOf("web").instances.some((vm) => vm.currentAction === "VERIFYING"));
    const lastProgressAt = cloud.now;

    await cloud.advanceUntil(() => cloud.rolloutOf("web").reason === "DeadlineExceeded");

    expect(cloud.now - lastProgressAt).toBeGreaterThan(2 * MINUTE);
    expect(cloud.now - lastProgressAt).toBeLessThanOrEqual(150 * SECOND);
    await reach("RolledBack");
  });
});

test("no VM is ordered once the rollback target is gone, however lately it was read", async () => {
  const { cloud, start, templates, rollout } = await given({ disruption: { minReady: "1s" }, rollout: { steps: [] } });
  await start("v2");
  await cloud.advanceUntil(() => templates().v2 === 2);

  cloud.simulator.deleteTemplate(PROJECT, "v1");
  await cloud.advance("10m");

  expect(templates()).toEqual({ v1: 2, v2: 2 });
  expect(rollout()).toMatchObject({ phase: "Paused", reason: "NoRollbackTarget" });
});

test("a group that is deleted in a bake is missed at the next look", async () => {
  const { cloud } = await bakingUnheard("proportional");

  cloud.request("DELETE", cloud.managerPath("web"));
  await cloud.advance("3m");

  expect(cloud.logs.filter(({ message }) => message.startsWith("could not read"))).toEqual([]);
  expect(cloud.statusOf("web").drift).toBeDefined();
});

test("a long bake ends on time in a cluster, whose leader is asked for at every look", async () => {
  const webhook = "https://hooks.example.com/leader";
  const { cloud, start, baking, rollout } = await given({
    rollout: LONG_BAKE,
    disruption: { leader: { check: { webhook } } },
  });
  const leader = cloud.vms("web")[0].name;
  cloud.onWebhook(webhook, ({ instances }) => (instances[0] === leader ? 200 : 503));
  await start("v2");
  await baking();
  cloud.forget();

  await cloud.advance("30m");

  expect(rollout().reason).toBe("Updating");
  expect(cloud.webhookCalls.filter(({ instances }) => instances[0] === leader).length).toBeGreaterThan(55);
});
