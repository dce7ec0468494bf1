import { expect, test } from "vitest";
import { HOUR, MINUTE } from "../../../shared/time/duration.ts";
import { dbGroup, webGroup, ZONE } from "../../support/cloud.ts";
import { Elections } from "../../support/elections.ts";
import { CAUGHT_UP, DRAIN, describeBothWays, planOf, statuses, story, waitingFor } from "../../support/stateful.ts";

const ROLE = "https://ops.example.com/role";
const STEP_DOWN = "https://ops.example.com/step-down";
const check = { webhook: ROLE };
const leader = { check, stepDown: { webhook: STEP_DOWN, timeout: "3m" } };
const hooks = { before: { webhook: DRAIN }, after: { webhook: CAUGHT_UP } };

const db = ({ disruption = {}, ...options } = {}) =>
  dbGroup({ rollout: { steps: [{ canary: 1 }] }, disruption: { leader, ...disruption }, ...options });
const replaced = (...indexes) => indexes.map((index) => `recreated db-${index}`);
const repairsOff = { instanceLifecyclePolicy: { onFailedHealthCheck: "DO_NOTHING" } };
const phases = (cloud, vm) =>
  cloud.webhookCalls.flatMap(({ phase, instances }) => (phase !== "leader" && instances[0] === vm ? phase : []));

describeBothWays("a cluster with a leader", (start) => {
  /** The first VM leads, unless another is named. */
  async function clusterOf(manifest, firstLeader?) {
    let elections: Elections | undefined;
    const cloud = await start([], { onVmChange: () => elections?.noteLosses() });
    const { name } = manifest.metadata;
    await cloud.apply(manifest);
    await cloud.settle();
    elections = new Elections({ vms: () => cloud.vms(name), now: () => cloud.now, pick: (names) => names[0] });
    for (const url of [ROLE, STEP_DOWN]) cloud.onWebhook(url, (body) => elections.answer(body));
    for (const url of [DRAIN, CAUGHT_UP]) cloud.onWebhook(url, 200);
    elections.update();
    if (firstLeader) elections.disturb("moves", 0, firstLeader);
    elections.elected.length = 0;
    cloud.forget();
    return { cloud, elections };
  }
  const release = (cloud, template = "v2") => cloud.send({ type: "rollout.start", group: "db", template });
  const restart = (cloud, ...names) => cloud.send({ type: "instance.restart", group: "db", names });

  test.each([
    ["db-0", [1, 2, 0]],
    ["db-1", [0, 2, 1]],
    ["db-2", [0, 1, 2]],
  ])("goes last when it is %s, and hands over once", async (first, order) => {
    const { cloud, elections } = await clusterOf(db({ disruption: hooks }), first);
    await release(cloud);
    await cloud.settle();

    expect(story(cloud, "db")).toEqual(replaced(...order));
    expect(elections.elected).toEqual([`db-${order[0]}`]);
    expect(phases(cloud, first)).toEqual(["stepDown", "before", "after"]);
    expect(cloud.rolloutOf("db").phase).toBe("Succeeded");
  });

  test("goes last ahead of order, in a wave of its own, as plan and status say", async () => {
    const disruption = { order: ["db-0", "db-4"], maxUnavailable: 2 };
    const options = { size: 6, disruption, rollout: {} };
    const { cloud } = await clusterOf(db(options));
    await cloud.apply(db(options));
    const { changes } = await planOf(cloud, db({ ...options, template: "v2" }));
    expect(changes.at(0).vms.map(({ name }) => name)).toEqual(["db-4", "db-1", "db-2", "db-3", "db-5", "db-0"]);

    await release(cloud);
    await cloud.advance("20s");
    expect(cloud.statusOf("db").instances[0]).toMatchObject({ name: "db-0", role: "leader", place: 4 });
    await cloud.settle();
    const waves = cloud.events.flatMap(({ data }) => (data.reason === "Wave" ? [data.instances] : []));
    expect(waves).toEqual([["db-4", "db-1"], ["db-2", "db-3"], ["db-5"], ["db-0"]]);
  });

  test.each([
    ["is silent too", ["db-1", "db-2"], [1, 2, 0]],
    ["still answers", ["db-2"], [2, 1, 0]],
  ])("goes on once a hung VM is named for a restart, beside a drained one that %s", async (_how, silent, order) => {
    const { cloud, elections } = await clusterOf(db({ disruption: { before: hooks.before } }));
    const isSilent = (vm) =>
      silent.includes(vm) && phases(cloud, "db-1").length > 0 && !cloud.vmLog("db").some((one) => one.vm === vm);
    cloud.onWebhook(ROLE, (body) => (isSilent(body.instances[0]) ? 500 : elections.answer(body)));
    await release(cloud);
    await cloud.advance("5m");
    expect(story(cloud, "db")).toEqual([]);

    await restart(cloud, "db-2");
    await cloud.advance("30m");

    expect(story(cloud, "db")).toEqual(replaced(...order));
  });

  test("is last in the plan for a change of configs", async () => {
    const { cloud } = await clusterOf(db());
    await cloud.apply(db());
    const manifest = db();
    for (const instance of Object.values(manifest.spec.instances)) {
      Object.assign(instance, { minimalAction: "RESTART" });
      instance.preservedState = { ...instance.preservedState, metadata: { cache: "2g" } };
    }

    const { changes } = await planOf(cloud, manifest);

    expect(changes.at(0).vms.map(({ name }) => name)).toEqual(["db-1", "db-2", "db-0"]);
  });

  test("is followed through a bake, which takes no longer for that", async () => {
    const { cloud, elections } = await clusterOf(db({ rollout: { steps: [{ canary: 1 }, { bake: "30m" }] } }));
    await release(cloud);
    await cloud.advance("20m");
    elections.disturb("moves", 0, "db-2");
    await cloud.advance("30s");
    expect(cloud.statusOf("db").instances.map(({ role }) => role)).toEqual(["follower", "follower", "leader"]);

    await cloud.advance("20m");
    expect(story(cloud, "db")).toEqual(replaced(1, 0, 2));
  });

  test("goes last for a restart and for a config change", async () => {
    const options = { each: { minimalAction: "RESTART" } };
    const { cloud } = await clusterOf(db(options));
    await cloud.send({ type: "rollout.restart", group: "db" });
    await cloud.settle();
    await cloud.apply(db({ ...options, metadata: { cache: "2g" } }));
    await cloud.settle();

    expect(cloud.vmLog("db").map(({ vm }) => vm)).toEqual(["db-1", "db-2", "db-0", "db-0", "db-2", "db-1"]);
  });

  test("is sent to the end of the line when it takes the lead while it is drained", async () => {
    const { cloud, elections } = await clusterOf(db({ disruption: hooks }));
    cloud.onWebhook(DRAIN, () => {
      if (elections.elected.length === 0) elections.disturb("moves", 0, "db-1");
      return 200;
    });
    await release(cloud);
    await cloud.settle();

    expect(story(cloud, "db")).toEqual(replaced(0, 2, 1));
  });

  test.each([
    ["noLeader", "NoLeader", "no VM says that it leads"],
    ["twoLeaders", "SeveralLeaders", "db-0, db-2 each say that they lead"],
    ["silent", "LeaderUnknown", "from db-2 (connection refused)"],
  ])("holds the wave while the cluster is upset (%s), and says why", async (upset, reason, words) => {
    const { cloud, elections } = await clusterOf(db());
    elections.disturb(upset, 10 * MINUTE, "db-2");
    await release(cloud);
    await cloud.advance("9m");
    expect(story(cloud, "db")).toEqual([]);
    expect(cloud.conditionOf("db", "Synced")).toMatchObject({ reason, message: expect.stringContaining(words) });

    await cloud.settle();
    expect(story(cloud, "db")).toEqual(replaced(1, 2, 0));
  });

  test("holds an order when the leader is lost during the drain, and keeps the old template in the group", async () => {
    const { cloud, elections } = await clusterOf(db({ disruption: hooks }));
    cloud.onWebhook(DRAIN, () => {
      elections.disturb("noLeader", HOUR);
      return 200;
    });
    await release(cloud);
    await cloud.advance("10m");

    expect(story(cloud, "db")).toEqual([]);
    expect(cloud.managerOf("db").versions[0].instanceTemplate).toMatch(/v1$/);
    expect(cloud.conditionOf("db", "Synced").reason).toBe("NoLeader");
    expect(waitingFor(cloud, "db", "db-1")).toBe("the cluster to have a leader");

    await cloud.advance("20m");
    expect(cloud.statusOf("db").attention.message).toContain("no VM says that it leads");
  });

  test("lets a broken VM be fixed while nobody leads", async () => {
    const { cloud, elections } = await clusterOf(db());
    cloud.addTemplate("sick", { health: "failing" });
    await release(cloud, "sick");
    await cloud.advanceUntil(() => cloud.rolloutOf("db").reason === "CanaryUnhealthy");
    elections.disturb("noLeader", 10 * HOUR);
    await cloud.send({ type: "rollout.abort", group: "db" });
    await cloud.advance("20m");

    expect(cloud.templatesOf("db")).toEqual({ v1: 3 });
    expect(cloud.vms("db").every(({ healthy }) => healthy)).toBe(true);
  });

  test("waits for an updated VM to answer, and takes it back though it never does", async () => {
    const { cloud } = await clusterOf(db({ manager: { autoHealingPolicies: undefined } }));
    cloud.addTemplate("sick", { health: "failing" });
    await release(cloud, "sick");
    await cloud.advance("10m");
    expect(waitingFor(cloud, "db", "db-1")).toBe("its answer to the leader check (connection refused)");
    await cloud.advance("1h");
    expect(cloud.templatesOf("db")).toEqual({ v1: 2, sick: 1 });

    await cloud.send({ type: "rollout.abort", group: "db" });
    await cloud.settle();
    expect(cloud.templatesOf("db")).toEqual({ v1: 3 });
  });

  test("asks again only a VM that still leads, and never takes down one that does not step down", async () => {
    const { cloud, elections } = await clusterOf(db());
    cloud.onWebhook(STEP_DOWN, 412);
    await release(cloud);
    await cloud.advance("2h");
    expect(story(cloud, "db")).toEqual(replaced(1, 2));
    expect(cloud.statusOf("db").attention.message).toContain("db-0 did not step down within 3m (it answered 412)");

    cloud.forget();
    cloud.onWebhook(STEP_DOWN, (body) => {
      elections.answer(body);
      throw new Error("the reply was lost");
    });
    await cloud.send({ type: "rollout.resume", group: "db" });
    await cloud.settle();
    expect(story(cloud, "db")).toEqual(replaced(0));
    expect(phases(cloud, "db-0")).toEqual(["stepDown"]);
  });

  test("does not tell it to step down once the change is paused", async () => {
    const { cloud } = await clusterOf(db());
    cloud.onWebhook(STEP_DOWN, 503);
    await release(cloud);
    await cloud.advanceUntil(() => phases(cloud, "db-0").length > 0);
    cloud.forget();
    // The tick's pass is the first to see the command, at a time when the next request is due.
    cloud.addFault({ type: "api-error", count: 3, method: "GET" });
    await cloud.send({ type: "rollout.pause", group: "db" });
    await cloud.advance("10m");

    expect(phases(cloud, "db-0")).toEqual([]);
  });

  test("gives up on one that takes the lead back each time", async () => {
    const { cloud, elections } = await clusterOf(db({ disruption: hooks }));
    cloud.onWebhook(DRAIN, ({ instances }) => {
      if (instances[0] === "db-0") elections.disturb("moves", 0, "db-0");
      return 200;
    });
    await release(cloud);
    await cloud.advance("3h");

    expect(story(cloud, "db")).toEqual(replaced(1, 2));
    expect(cloud.rolloutOf("db")).toMatchObject({ phase: "Paused", message: expect.stringContaining("took the lead") });
    expect(phases(cloud, "db-0").filter((phase) => phase === "stepDown")).toHaveLength(2);
  });

  test("waits quietly, and says so in the end, when another VM falls silent during the handover", async () => {
    const { cloud, elections } = await clusterOf(db());
    cloud.onWebhook(STEP_DOWN, (body) => {
      elections.disturb("silent", HOUR, "db-2");
      return elections.answer(body);
    });
    await restart(cloud, "db-0");
    await cloud.advance("2m");
    expect(cloud.webhookCalls.length).toBeLessThan(100);

    await cloud.advance("30m");
    expect(story(cloud, "db")).toEqual([]);
    expect(cloud.statusOf("db").attention.message).toContain("from db-2 (connection refused)");
  });

  test.each([
    ["is silent", (_, elections) => elections.disturb("silent", HOUR, "db-2")],
    ["has gone down", (cloud) => cloud.simulator.setVmHealth(cloud.keyOf("db"), "db-2", false)],
  ])("is not asked again to step down while a follower %s", async (_, upset) => {
    const { cloud, elections } = await clusterOf(db({ manager: repairsOff }));
    cloud.onWebhook(STEP_DOWN, 412);
    await restart(cloud, "db-0");
    await cloud.advance("15s");
    upset(cloud, elections);
    cloud.onWebhook(STEP_DOWN, (body) => elections.answer(body));
    await cloud.advance("10m");

    expect(elections.elected).toEqual([]);
  });

  test("keeps every follower up for its handover, though the budget has room for another change", async () => {
    const options = { size: 5, disruption: { maxUnavailable: 2 }, each: { minimalAction: "RESTART" } };
    const { cloud, elections } = await clusterOf(db(options));
    cloud.onWebhook(STEP_DOWN, 412);
    await restart(cloud, "db-0");
    const instances = { "db-2": { preservedState: { metadata: { cache: "2g" } } } };
    await cloud.send({ type: "instance.edit", group: "db", instances });
    await cloud.advance("1m");
    expect(waitingFor(cloud, "db", "db-2")).toBe("db-0 to hand over as leader");

    cloud.onWebhook(STEP_DOWN, (body) => elections.answer(body));
    await cloud.settle();
    expect(story(cloud, "db").sort()).toEqual(["restarted db-0", "restarted db-2"]);
  });

  test("hands over when its turn comes in the very pass that lets its followers go", async () => {
    const { cloud } = await clusterOf(db({ disruption: { maxUnavailable: 2, ...hooks } }));
    cloud.onWebhook(DRAIN, 202);
    await restart(cloud, "db-0", "db-1", "db-2");
    await cloud.advance("1m");
    cloud.addFault({ type: "api-error", count: 1000, method: "GET" });
    await cloud.send({ type: "rollout.abort", group: "db" });
    await cloud.apply(db({ disruption: { maxUnavailable: 2 } }));
    await restart(cloud, "db-0");
    cloud.clearFaults();
    await cloud.settle();

    expect(story(cloud, "db")).toEqual(["restarted db-0"]);
    expect(phases(cloud, "db-0")).toEqual(["stepDown"]);
  });

  test("is not said to have kept the lead when it stepped down and nobody took over", async () => {
    const { cloud, elections } = await clusterOf(db());
    cloud.onWebhook(STEP_DOWN, () => {
      elections.disturb("noLeader", HOUR);
      return 200;
    });
    await restart(cloud, "db-0");
    await cloud.advance("4m");

    expect(cloud.conditionOf("db", "Synced").message).toBe("no VM took over from db-0 within 3m");
  });

  test.each([200, 503])("is handed back after a drain that is called off, and need not pass (%i)", async (status) => {
    const { cloud } = await clusterOf(db({ disruption: { ...hooks, leader: { check } } }));
    cloud.onWebhook(DRAIN, 202);
    cloud.onWebhook(CAUGHT_UP, status);
    await restart(cloud, "db-0");
    await cloud.advance("5s");
    await cloud.send({ type: "rollout.abort", group: "db" });
    await cloud.advance("5m");

    expect(phases(cloud, "db-0")).toEqual(["before", "after"]);
    expect(cloud.statusOf("db").activity).toBe("settled");
  });

  test.each([
    ["a restart of every VM", (cloud) => cloud.send({ type: "rollout.restart", group: "db" })],
    ["a config change", (cloud) => cloud.apply(db({ each: { minimalAction: "RESTART" }, metadata: { cache: "2g" } }))],
    ["a rollout", release],
  ])("lets a hung follower that holds up %s go first, once it is named as status advises", async (_, change) => {
    const { cloud, elections } = await clusterOf(db());
    const isHung = (vm) => vm === "db-2" && !cloud.vmLog("db").some((entry) => entry.vm === vm);
    cloud.onWebhook(ROLE, (body) => (isHung(body.instances[0]) ? 500 : elections.answer(body)));
    await change(cloud);
    await cloud.advance("5m");
    expect(cloud.conditionOf("db", "Synced").message).toContain(`drover instance restart ${cloud.keyOf("db")} db-2`);

    await restart(cloud, "db-2");
    await cloud.advance("15m");
    expect(cloud.vmLog("db").map(({ vm }) => vm)).toEqual(["db-2", "db-1", "db-0"]);
  });

  test("blames a release whose canary never answers, and rolls it back if it may", async () => {
    const rollout = { steps: [{ canary: 1 }], onFailure: "rollback" };
    const { cloud } = await clusterOf(db({ rollout, manager: { autoHealingPolicies: undefined } }));
    cloud.addTemplate("sick", { health: "failing" });
    await release(cloud, "sick");
    await cloud.advance("30m");

    expect(story(cloud, "db")).toEqual(replaced(1, 1));
    expect(cloud.templatesOf("db")).toEqual({ v1: 3 });
  });

  test("that is alone has nobody to hand over to, or to catch up with", async () => {
    const { cloud } = await clusterOf(db({ size: 1, disruption: hooks }));
    await release(cloud);
    await cloud.settle();

    expect(story(cloud, "db")).toEqual(replaced(0));
    expect(phases(cloud, "db-0")).toEqual(["before"]);
  });

  test("goes to sleep last with no handover, though the quorum goes first, and wakes with no leader", async () => {
    const schedules = [{ name: "nights", start: "0 19 * * *", duration: "12h", standby: "stop" }];
    const { cloud } = await clusterOf(db({ size: 5, schedules }), "db-4");
    await cloud.advanceTo("2027-01-04T20:00:00Z");
    expect(statuses(cloud, "db")).toEqual({ TERMINATED: 5 });
    expect(story(cloud, "db").slice(0, 3)).not.toContain("stopped db-4");
    expect(cloud.webhookCalls.filter(({ phase }) => phase === "stepDown")).toEqual([]);

    await cloud.advanceTo("2027-01-05T07:30:00Z");
    expect(statuses(cloud, "db")).toEqual({ RUNNING: 5 });
    expect(cloud.statusOf("db").activity).toBe("settled");
  });

  test("holds a sleep that would begin with no leader", async () => {
    const schedules = [{ name: "nights", start: "0 13 * * *", duration: "12h", standby: "stop" }];
    const { cloud, elections } = await clusterOf(db({ schedules }));
    elections.disturb("noLeader", 2 * HOUR);
    await cloud.advanceTo("2027-01-04T13:10:00Z");

    expect(statuses(cloud, "db")).toEqual({ RUNNING: 3 });
    expect(cloud.conditionOf("db", "Synced").reason).toBe("NoLeader");
  });

  test("holds such a sleep however many VMs wait in the standby pool", async () => {
    const schedules = [{ name: "nights", start: "0 13 * * *", duration: "12h", standby: "stop" }];
    const manager = { targetStoppedSize: 3 };
    const { cloud, elections } = await clusterOf(
      webGroup({ location: ZONE, manager, schedules, disruption: { leader } }),
    );
    elections.disturb("noLeader", 2 * HOUR);
    await cloud.advanceTo("2027-01-04T13:10:00Z");

    expect(statuses(cloud, "web")).toEqual({ RUNNING: 3, TERMINATED: 3 });
    expect(cloud.conditionOf("web", "Synced").reason).toBe("NoLeader");
  });

  test("goes to sleep with no leader when someone else has stopped most of its members", async () => {
    const schedules = [{ name: "nights", start: "0 13 * * *", duration: "12h", standby: "stop" }];
    const { cloud } = await clusterOf(db({ size: 5, schedules }));
    await cloud.advanceTo("2027-01-04T13:00:02Z");
    const instances = ["db-1", "db-2"].map((name) => `zones/${ZONE}/instances/${name}`);
    cloud.edit("db", "stopInstances", { instances });
    await cloud.advanceTo("2027-01-04T14:00:00Z");

    expect(statuses(cloud, "db")).toEqual({ TERMINATED: 5 });
  });

  test("raises no alarm when a change waits for a cluster that is too far asleep to elect", async () => {
    const schedules = [{ name: "nights", start: "0 13 * * *", duration: "2h", standby: "stop", size: 2 }];
    const { cloud } = await clusterOf(db({ size: 5, schedules }));
    await cloud.advanceTo("2027-01-04T13:10:00Z");
    const [awake] = cloud.vms("db").filter(({ status }) => status === "RUNNING");
    await restart(cloud, awake.name);
    await cloud.advance("1h");
    expect(cloud.statusOf("db")).toMatchObject({ activity: "held", attention: undefined });

    await cloud.advance("1h");
    expect(story(cloud, "db").at(-1)).toBe(`restarted ${awake.name}`);
  });

  test("of a stateless group is updated by name, and outlasts a shrink", async () => {
    const web = (size, template) =>
      webGroup({ location: ZONE, size, template, rollout: {}, disruption: { leader: { check } } });
    const { cloud, elections } = await clusterOf(web(5, "v1"));
    elections.disturb(
      "moves",
      0,
      cloud
        .vms("web")
        .map(({ name }) => name)
        .sort()
        .at(-1),
    );
    const [first] = elections.leaders;
    await cloud.apply(web(3, "v1"));
    await cloud.settle();
    expect(elections.leaders).toEqual([first]);

    cloud.forget();
    await cloud.apply(web(3, "v2"));
    await cloud.settle();
    expect(cloud.templatesOf("web")).toEqual({ v2: 3 });
    expect(story(cloud, "web").at(-1)).toBe(`recreated ${first}`);
  });
});
