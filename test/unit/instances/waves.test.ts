import { expect, test } from "vitest";
import { dbGroup, group, webGroup, ZONE } from "../../support/cloud.ts";
import { CAUGHT_UP, DRAIN, describeBothWays, planOf, story, trackHealthy, waitingFor } from "../../support/stateful.ts";

/** A group that restarts its VMs for a change to `cache`. */
const db = (cache, options = {}) => dbGroup({ metadata: { cache }, each: { minimalAction: "RESTART" }, ...options });
const restarts = (...indexes) => indexes.map((index) => `restarted db-${index}`);
const hooks = { before: { webhook: DRAIN, timeout: "3m" }, after: { webhook: CAUGHT_UP, timeout: "3m" } };

describeBothWays("waves", (start) => {
  test("go one VM at a time, in the given order and then by name", async () => {
    const disruption = { order: ["db-2"] };
    const cloud = await start(db("1g", { disruption }));
    const healthy = trackHealthy(cloud, "db");

    await cloud.apply(db("2g", { disruption }));
    await cloud.advance("20s");
    expect(waitingFor(cloud, "db", "db-1")).toBe("its turn, after db-2");
    await cloud.settle();

    expect(story(cloud, "db")).toEqual(restarts(2, 0, 1));
    expect(healthy.min).toBe(2);
  });

  test.each([2, "40%"])("take two of six VMs at once when maxUnavailable is %s", async (maxUnavailable) => {
    const options = { size: 6, disruption: { maxUnavailable } };
    const cloud = await start(db("1g", options));
    const healthy = trackHealthy(cloud, "db");

    await cloud.apply(db("2g", options));
    await cloud.settle();

    expect(story(cloud, "db")).toEqual(restarts(0, 1, 2, 3, 4, 5));
    expect(healthy.min).toBe(4);
  });

  test("wait for minReady, counted afresh when the VM falls over", async () => {
    const disruption = { minReady: "10m" };
    const cloud = await start(db("1g", { disruption }));
    await cloud.apply(db("2g", { disruption }));
    await cloud.advance("8m");

    const crashedAt = cloud.now;
    cloud.addFault({ type: "crash-vm", group: "db", vm: "db-0", heal: "restart" });
    await cloud.settle();

    const second = cloud.vmLog("db").find(({ vm }) => vm === "db-1");
    expect(second.time - crashedAt).toBeGreaterThan(10 * 60_000);
  });

  test("stop at a VM that does not come back, and a corrected config gets through", async () => {
    const cloud = await start(db("1g"));
    const healthy = trackHealthy(cloud, "db");
    await cloud.apply(db("900g"));
    await cloud.advanceUntil(() => !cloud.vm("db", "db-0").healthy);
    cloud.addFault({ type: "vm-health", group: "db", vm: "db-0", healthy: false });
    await cloud.advance("2h");

    expect(cloud.vms("db").map(({ metadata }) => metadata.cache)).toEqual(["900g", "1g", "1g"]);
    expect(cloud.statusOf("db").activity).toBe("failed");
    expect(cloud.conditionOf("db", "Synced").message).toContain("db-0");

    await cloud.apply(db("2g"));
    await cloud.advanceUntil(() => cloud.vm("db", "db-0").metadata.cache === "2g", "10m");
    cloud.addFault({ type: "vm-health", group: "db", vm: "db-0", healthy: true });
    await cloud.advance("30m");

    expect(cloud.vms("db").map((vm) => [vm.metadata.cache, vm.healthy])).toEqual(Array(3).fill(["2g", true]));
    expect(cloud.statusOf("db").activity).toBe("settled");
    expect(healthy.min).toBe(2);
  });

  test("restart only the VM that had the change when it is taken back", async () => {
    const cloud = await start(db("1g"));
    await cloud.apply(db("900g"));
    await cloud.advanceUntil(() => !cloud.vm("db", "db-0").healthy);

    await cloud.apply(db("1g"));
    await cloud.settle();

    expect(story(cloud, "db")).toEqual(restarts(0, 0));
  });

  test("begin with a VM that is down already, and leave the rest until it is back", async () => {
    const manager = { instanceLifecyclePolicy: { onFailedHealthCheck: "DO_NOTHING" } };
    const cloud = await start(db("1g", { manager }));
    cloud.addFault({ type: "vm-health", group: "db", vm: "db-1", healthy: false });

    await cloud.apply(db("2g", { manager }));
    await cloud.advance("1h");

    expect(story(cloud, "db")).toEqual(restarts(1));
  });

  test("do not take VMs that are only being refreshed for ones that are down", async () => {
    const rollout = { steps: [] };
    const cloud = await start(db("1g", { rollout }));
    const healthy = trackHealthy(cloud, "db");

    cloud.edit("db", "applyUpdatesToInstances", { allInstances: true, minimalAction: "REFRESH" });
    await cloud.advance("2s");
    expect(cloud.vms("db").map(({ currentAction }) => currentAction)).toEqual(Array(3).fill("REFRESHING"));
    await cloud.apply(db("1g", { rollout, template: "v2" }));
    expect(Object.keys(cloud.recordOf("db").live.disrupted)).toEqual([]);
    await cloud.settle();

    expect(cloud.templatesOf("db")).toEqual({ v2: 3 });
    expect(healthy.min).toBe(2);
  });

  test("count a crashed VM as down, though it looks like one of the standby pool", async () => {
    const cloud = await start(webGroup({ location: ZONE, manager: { targetStoppedSize: 1 } }));
    const healthy = trackHealthy(cloud, "web");
    const { name, zone } = cloud.vms("web").findLast((vm) => vm.healthy);
    expect(cloud.request("POST", `projects/shop-prod/zones/${zone}/instances/${name}/stop`).status).toBe(200);
    await cloud.advanceUntil(() => cloud.vm("web", name).status === "TERMINATED", "1m");

    await cloud.send({ type: "rollout.restart", group: "web" });
    await cloud.settle();

    expect(cloud.vmLog("web", "restarted")).toHaveLength(2);
    expect(healthy.min).toBe(2);
  });

  test("count a named VM that has gone as down", async () => {
    const cloud = await start(db("1g", { management: { drift: "report" } }));
    cloud.edit("db", "deleteInstances", { instances: [`zones/${ZONE}/instances/db-1`] });
    await cloud.advance("5m");

    await cloud.send({ type: "rollout.restart", group: "db" });
    await cloud.advance("10m");

    expect(story(cloud, "db")).toEqual(["deleted db-1"]);
    expect(waitingFor(cloud, "db", "db-0")).toContain("db-1 to come back");
  });

  test.each([
    ["its answer is lost", { type: "api-error", when: "after" }],
    ["it is lost", { type: "api-error", when: "before" }],
    ["its operation vanishes", { type: "operation-vanishes" }],
    ["its operation fails", { type: "operation-error" }],
    ["it has no effect", { type: "no-effect" }],
  ])("restart each VM once though an order is sent and %s", async (_, fault) => {
    const cloud = await start(db("1g"));
    const healthy = trackHealthy(cloud, "db");
    cloud.addFault({ ...fault, path: "applyUpdatesToInstances" });
    cloud.addFault({ type: "stale-read", count: 100 });

    await cloud.apply(db("2g"));
    await cloud.advance("1h");

    expect(story(cloud, "db")).toEqual(restarts(0, 1, 2));
    expect(healthy.min).toBe(2);
  });
});

describeBothWays("hooks", (start) => {
  async function changing({ before = 200, after = 200 }) {
    const cloud = await start(db("1g", { disruption: hooks }));
    cloud.onWebhook(DRAIN, before);
    cloud.onWebhook(CAUGHT_UP, after);
    await cloud.apply(db("2g", { disruption: hooks }));
    return cloud;
  }
  const asked = (cloud) => cloud.webhookCalls.map(({ phase, instances }) => `${phase} ${instances}`);

  test("are asked before and after each VM", async () => {
    const cloud = await changing({});
    await cloud.settle();

    expect(asked(cloud)).toEqual([0, 1, 2].flatMap((index) => [`before db-${index}`, `after db-${index}`]));
    expect(story(cloud, "db")).toEqual(restarts(0, 1, 2));
  });

  test.each([202, 409, 500])("a before hook that answers %i keeps every VM up until it passes", async (before) => {
    const cloud = await changing({ before });
    await cloud.advance("10m");
    expect(story(cloud, "db")).toEqual([]);
    expect(asked(cloud)).not.toContain("before db-1");

    cloud.onWebhook(DRAIN, 200);
    await cloud.advance("30m");
    expect(story(cloud, "db")).toEqual(restarts(0, 1, 2));
  });

  test.each([202, 409, 500])("an after hook that answers %i stops the rest until it passes", async (after) => {
    const cloud = await changing({ after });
    await cloud.advance("10m");
    expect(story(cloud, "db")).toEqual(restarts(0));
    expect(cloud.conditionOf("db", "Synced").reason).toBe("HookFailed");

    cloud.onWebhook(CAUGHT_UP, 200);
    await cloud.advance("30m");
    expect(story(cloud, "db")).toEqual(restarts(0, 1, 2));
  });

  test("a before hook that keeps saying no is reported as stuck", async () => {
    const cloud = await changing({ before: 409 });
    await cloud.advance("27m");

    expect(cloud.conditionOf("db", "Synced")).toMatchObject({
      reason: "TimedOut",
      message: expect.stringContaining("the before hook refused for db-0"),
    });
  });

  test("a VM that was being drained for a change that is taken back is handed back", async () => {
    const cloud = await changing({ before: 202 });
    await cloud.advance("1m");

    await cloud.apply(db("1g", { disruption: hooks }));
    await cloud.settle();

    expect(asked(cloud).at(-1)).toBe("after db-0");
    expect(story(cloud, "db")).toEqual([]);
  });

  test("a VM that cannot be handed back gets the change once that is wanted again", async () => {
    const cloud = await changing({ before: 202 });
    await cloud.advance("1m");
    cloud.onWebhook(CAUGHT_UP, 409);
    await cloud.apply(db("1g", { disruption: hooks }));
    await cloud.advance("5m");

    cloud.onWebhook(DRAIN, 200);
    await cloud.apply(db("2g", { disruption: hooks }));
    await cloud.advance("10m");

    expect(story(cloud, "db")).toEqual(restarts(0));
  });

  test("a VM that is taken again and refuses its second drain still holds the rest until its after hook passes", async () => {
    const cloud = await changing({ before: 202, after: 409 });
    await cloud.advance("1m");
    await cloud.apply(db("1g", { disruption: hooks }));
    await cloud.advance("5m");
    cloud.onWebhook(DRAIN, ({ instances }) => (instances.includes("db-0") ? 409 : 200));
    await cloud.apply(db("2g", { disruption: hooks }));
    await cloud.advance("2m");
    await cloud.apply(db("1g", { disruption: hooks }));

    await cloud.send({ type: "instance.restart", group: "db", names: ["db-1"] });
    await cloud.advance("30m");
    expect(story(cloud, "db")).toEqual([]);

    cloud.onWebhook(CAUGHT_UP, 200);
    await cloud.advance("10m");
    expect(story(cloud, "db")).toEqual(restarts(1));
  });

  test("a drained VM waits while another has gone down meanwhile", async () => {
    const cloud = await changing({ before: 202 });
    const healthy = trackHealthy(cloud, "db");
    await cloud.advance("1m");

    cloud.addFault({ type: "crash-vm", group: "db", vm: "db-2" });
    cloud.onWebhook(DRAIN, 200);
    await cloud.settle();

    expect(cloud.vms("db").map(({ metadata }) => metadata.cache)).toEqual(["2g", "2g", "2g"]);
    expect(healthy.min).toBe(2);
  });

  test("a smaller size drains and deletes as many VMs as it must, though reads are stale", async () => {
    const workers = (size) => group({ template: "v1", size, disruption: { before: hooks.before } });
    const cloud = await start(workers(5));
    cloud.onWebhook(DRAIN, 200);
    cloud.addFault({ type: "stale-read", count: 100 });

    await cloud.apply(workers(3));
    await cloud.advance("30m");

    expect(cloud.vms("web")).toHaveLength(3);
    expect(story(cloud, "web")).toEqual(cloud.webhookCalls.map(({ instances }) => `deleted ${instances}`));
  });

  test("the plan warns that the autoscaler goes round them", async () => {
    const cloud = await start();
    const autoscaler = { autoscalingPolicy: { minNumReplicas: 3, maxNumReplicas: 9 } };

    const { warnings } = await planOf(cloud, webGroup({ autoscaler, disruption: hooks }));

    expect(warnings).toContainEqual(expect.stringContaining("without calling disruption hooks"));
  });
});
