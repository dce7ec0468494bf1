import { describe, expect, test } from "vitest";
import { dbGroup, REGION, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";
import { DESTROY, DRAIN, describeBothWays, statuses } from "../../support/stateful.ts";
import { controls, GATED, given, WAYS } from "../rollouts/support.ts";

// Each story begins at noon.
const evening = (settings) => [{ name: "evening", start: "0 13 * * *", duration: "2h", ...settings }];
const at = (cloud, time) => cloud.advanceTo(`2027-01-04T${time}:00Z`);
const scaled = (max = 10) => ({
  autoscalingPolicy: { minNumReplicas: 1, maxNumReplicas: max, stabilizationPeriodSec: 60 },
});
const serves = (vm) => vm.healthy && vm.currentAction !== "DELETING";
const serving = (cloud, name = "web") =>
  cloud
    .vms(name)
    .filter(serves)
    .map(({ template }) => template)
    .sort();
const trackApproved = (cloud, name = "web") =>
  cloud.track(name, (vms) => vms.filter((vm) => serves(vm) && vm.template === "v1").length);

/** Nine old VMs and a canary at a gate. */
async function atGate(options) {
  const story = await given({ size: options.autoscaler ? undefined : 10, rollout: GATED, ...options });
  story.cloud.setLoad("web", 10);
  await story.cloud.advance("5m");
  await story.start("v2");
  await story.reach("AwaitingApproval");
  await story.cloud.advance("2m");
  expect(story.templates()).toEqual({ v1: 9, v2: 1 });
  return { ...story, approved: trackApproved(story.cloud) };
}

const EVERYWHERE = WAYS.flatMap((way) => [ZONE, REGION].map((location) => ({ ...way, location })));

describe.each(EVERYWHERE)("a canary at a gate: $strategy, $switches switches, in $location", (way) => {
  test("an approved VM serves throughout when the autoscaler wants one VM", async () => {
    const { cloud, approved, tell, reach, templates } = await atGate({ ...way, autoscaler: scaled() });

    cloud.setLoad("web", 1);
    await cloud.advance("30m");
    expect(approved.min).toBeGreaterThan(0);
    expect(cloud.vms("web").length).toBeLessThanOrEqual(2);

    await tell("promote");
    await reach("Succeeded");
    await cloud.advance("10m");
    expect(templates()).toEqual({ v2: 1 });
    expect(cloud.autoscalerOf("web").autoscalingPolicy.minNumReplicas).toBe(1);
  });

  const shrinks = {
    "a schedule's size": (size) => [{ schedules: evening({ size }) }],
    "a schedule's size over an autoscaler": (size) => [{ autoscaler: scaled(), schedules: evening({ size }) }],
    "a schedule's max": (max) => [{ autoscaler: scaled(), schedules: evening({ max }) }],
    "an override": (size) => [
      {},
      ({ cloud }) => cloud.send({ type: "schedule.override", group: "web", size, for: "3h" }),
    ],
    "an apply": (size) => [{}, ({ cloud, manifest }) => cloud.apply(manifest({ size }))],
    "an apply of a max": (max) => [
      { autoscaler: scaled() },
      ({ cloud, manifest }) => cloud.apply(manifest({ autoscaler: scaled(max) })),
    ],
  };
  test.each(Object.keys(shrinks).flatMap((name) => [1, 2].map((size) => [name, size])))(
    "%s of %i leaves an approved VM serving throughout",
    async (name, size) => {
      const [options, act] = shrinks[name](size);
      const story = await atGate({ ...way, ...options });

      await act?.(story);
      await at(story.cloud, "13:20");

      expect(story.approved.min).toBeGreaterThan(0);
      expect(serving(story.cloud)).toHaveLength(size);
      expect(story.rollout().phase).toBe("AwaitingApproval");
    },
  );

  test.each(["rollout.pause", "group.pause"])("an override of 1 keeps an approved VM after %s", async (type) => {
    const { cloud, approved, templates } = await atGate(way);
    await cloud.send({ type, group: "web" });

    await cloud.send({ type: "schedule.override", group: "web", size: 1, for: "1h" });
    await cloud.advance("15m");

    expect([approved.min, templates()]).toEqual([1, { v1: 1 }]);
  });

  test("the canary is back when the window that left one VM closes", async () => {
    const { cloud, templates } = await atGate({ ...way, schedules: evening({ size: 1 }) });

    await at(cloud, "15:20");

    expect(templates()).toEqual({ v1: 9, v2: 1 });
  });

  test("a resize by hand to 1 ends with an approved VM", async () => {
    const { cloud, templates } = await atGate({ ...way, management: { drift: "report" } });

    cloud.edit("web", "resize?size=1");
    await cloud.advance("20m");

    expect(templates()).toEqual({ v1: 1 });
  });

  test("a canary that is left alone by a deletion by hand goes back", async () => {
    const { cloud, templates, rollout } = await atGate({ ...way, management: { drift: "report" } });
    const old = cloud.vms("web").filter(({ template }) => template === "v1");

    cloud.edit("web", "deleteInstances", { instances: old.map(({ zone, name }) => `zones/${zone}/instances/${name}`) });
    await cloud.advance("20m");

    expect([templates(), rollout().phase]).toEqual([{ v1: 1 }, "AwaitingApproval"]);
  });
});

describeBothWays("a release in a group that goes to sleep", (start) => {
  const CHECK = "https://checks.example.com/db";
  const rollout = { ...GATED, checks: [{ name: "errors", webhook: CHECK }] };

  async function canaryAtGate(options) {
    const cloud = await start(dbGroup({ rollout, ...options }));
    const verbs = controls(cloud, "db");
    for (const url of [CHECK, DRAIN]) cloud.onWebhook(url, 200);
    await verbs.start("v2");
    await verbs.reach("AwaitingApproval");
    await at(cloud, "12:59");
    return { cloud, ...verbs };
  }

  test("a good VM stays up, and the canary goes back without ever serving alone", async () => {
    const { cloud, tell, rollout, templates } = await canaryAtGate({
      schedules: evening({ standby: "stop", size: 1 }),
    });
    const approved = trackApproved(cloud, "db");

    await at(cloud, "13:30");
    expect([serving(cloud, "db"), statuses(cloud, "db")]).toEqual([["v1"], { RUNNING: 1, TERMINATED: 2 }]);
    await tell("abort");
    await at(cloud, "14:30");
    expect(rollout().phase).toBe("Asleep");
    await at(cloud, "15:20");

    expect([approved.min, templates(), rollout().phase]).toEqual([1, { v1: 3 }, "RolledBack"]);
  });

  test("no approved VM takes the place of a canary whose hook will not let it stop", async () => {
    const { cloud, vmOn } = await canaryAtGate({
      schedules: evening({ standby: "stop", size: 1 }),
      disruption: { before: { webhook: DRAIN } },
    });
    const canary = vmOn("v2");
    cloud.onWebhook(DRAIN, ({ instances }) => (instances.includes(canary) ? 409 : 200));

    await at(cloud, "13:30");

    expect(serving(cloud, "db")).toEqual(["v1", "v2"]);
  });

  test.each([1, 2])("approved VMs wake first, for an override of %i", async (size) => {
    const { cloud } = await canaryAtGate({ schedules: evening({ standby: "stop" }) });
    await at(cloud, "13:30");

    await cloud.send({ type: "schedule.override", group: "db", size, for: "1h" });
    await cloud.advance("10m");

    expect(serving(cloud, "db")).toEqual(Array(size).fill("v1"));
  });

  test("a canary that has to stay up is judged, and is rolled back while the others sleep", async () => {
    const { cloud, rollout: status } = await canaryAtGate({
      size: 4,
      rollout: { ...rollout, steps: [{ canary: 3 }, { approve: true }], onFailure: "rollback" },
      schedules: evening({ standby: "stop", size: 2 }),
    });
    await at(cloud, "13:20");
    expect(serving(cloud, "db")).toEqual(["v1", "v2"]);

    cloud.onWebhook(CHECK, 403);
    await at(cloud, "13:40");

    expect([serving(cloud, "db"), statuses(cloud, "db").TERMINATED]).toEqual([["v1", "v1"], 2]);
    expect(status().message).toContain("on waking");
  });

  test("a smaller stateful group loses its canary before an approved VM", async () => {
    const statefulPolicy = { preservedState: { disks: { data: {} } } };
    const options = (targetSize) => ({ size: 0, manager: { targetSize, statefulPolicy } });
    const { cloud, templates } = await canaryAtGate(options(3));

    await cloud.apply(dbGroup({ rollout, ...options(1) }), DESTROY);
    await cloud.advance("20m");

    expect(templates()).toEqual({ v1: 1 });
  });

  test("status does not say asleep while a hook keeps every VM running", async () => {
    const { cloud, rollout } = await canaryAtGate({
      schedules: evening({ standby: "stop" }),
      disruption: { before: { webhook: DRAIN } },
    });
    cloud.onWebhook(DRAIN, 409);

    await at(cloud, "13:30");

    expect(statuses(cloud, "db")).toEqual({ RUNNING: 3 });
    expect(rollout()).toMatchObject({ phase: "Progressing", reason: "GoingToSleep" });
  });
});

describe.each(["default", "flipped"])("an unhealthy surge canary, with %s switches", (switches) => {
  test.each([0, 1, 2].flatMap((size) => ["rollback", "pause"].map((onFailure) => [size, onFailure])))(
    "does not keep a group from a standby window of %i, under onFailure: %s",
    async (size, onFailure) => {
      const schedules = evening({ standby: "stop", size });
      const { cloud, start } = await given({ switches, location: ZONE, schedules, rollout: { ...GATED, onFailure } });
      await at(cloud, onFailure === "pause" ? "12:45" : "12:58");
      await start("bad");
      await at(cloud, "12:59");
      expect(cloud.templatesOf("web")).toEqual({ v1: 4, bad: 1 });

      await at(cloud, "13:15");

      expect(serving(cloud)).toEqual(Array(size).fill("v1"));
      expect([cloud.templatesOf("web"), statuses(cloud, "web").TERMINATED]).toEqual([{ v1: 4 }, 4 - size]);
    },
  );
});

test("a shrink in the middle of an undo does not delete the VMs that are still serving", async () => {
  const updatePolicy = { type: "PROACTIVE", maxSurge: { fixed: 0 }, maxUnavailable: { fixed: 6 } };
  const { cloud, manifest, ship, tell, templates } = await given({
    location: ZONE,
    size: 12,
    manager: { updatePolicy },
  });
  await ship("v2");
  await tell("undo");
  await cloud.advanceUntil(() => templates().v1 > 0);

  await cloud.apply(manifest({ size: 6 }));
  await cloud.advance("15s");
  const soonAfter = serving(cloud).length;
  await cloud.advance("30m");

  expect([soonAfter > 0, templates()]).toEqual([true, { v1: 6 }]);
});

describe("an override during an undo whose VMs are not ready", () => {
  async function shrunkTo(size, v1) {
    const cloud = await sandboxWith(
      webGroup({
        size: 4,
        rollout: { steps: [{ canary: 1 }, { bake: "5m" }] },
        manager: { autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 900 }] },
      }),
    );
    await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
    await cloud.settle();
    cloud.addTemplate("v1", v1);
    await cloud.send({ type: "rollout.undo", group: "web" });
    await cloud.advance("2m");
    const healthy = cloud.track("web", (vms) => vms.filter(serves).length);
    await cloud.send({ type: "schedule.override", group: "web", size, for: "8h" });
    await cloud.advance("1h");
    return { cloud, healthy };
  }

  test.each([1, 2])("leaves a VM serving on the way to %i, if they are slow", async (size) => {
    const { cloud, healthy } = await shrunkTo(size, { bootSeconds: 600 });

    expect(healthy.min).toBeGreaterThan(0);
    expect(cloud.templatesOf("web")).toEqual({ v1: size });
  });

  test("says what it waits for, if they are sick", async () => {
    const { cloud, healthy } = await shrunkTo(1, { health: "failing" });

    expect(healthy.min).toBeGreaterThan(0);
    expect(cloud.statusOf("web").attention.message).toContain("waits for an approved VM to be ready");
  });

  test("does not wait for a size of 0", async () => {
    const { cloud } = await shrunkTo(0, { health: "failing" });

    expect(cloud.vms("web")).toEqual([]);
  });
});
