import { describe, expect, test } from "vitest";
import { dbGroup, group, sandboxWith, webGroup } from "../../support/cloud.ts";

const HOOK = "https://hooks.example.com/drain";
const STEPS = { steps: [{ canary: 1 }, { bake: "5m" }] };

const eventsOf = (cloud, type) =>
  cloud.events.filter((event) => event.type === `drover.${type}`).map(({ data }) => data);
const restart = (cloud) => cloud.send({ type: "rollout.restart", group: "db" });
const abort = (cloud, name) => cloud.send({ type: "rollout.abort", group: name });
const start = (cloud, template, name = "web") => cloud.send({ type: "rollout.start", group: name, template });

async function finished(cloud, sending) {
  const receipt = await sending;
  await cloud.settle();
  return receipt;
}

describe("a later command does not rewrite an outcome", () => {
  test("a finished restart stays done while a newer one runs, and when that is aborted", async () => {
    const cloud = await sandboxWith(dbGroup());
    const first = await finished(cloud, restart(cloud));
    expect(cloud.vmLog("db", "restarted")).toHaveLength(3);

    const second = await restart(cloud);
    expect(cloud.outcomeOf(first).state).toBe("done");
    await finished(cloud, abort(cloud, "db"));

    expect([cloud.outcomeOf(first).state, cloud.outcomeOf(second).state]).toEqual(["done", "failed"]);
  });

  test("an aborted restart stays failed after a newer one has finished", async () => {
    const cloud = await sandboxWith(dbGroup());
    const first = await restart(cloud);
    await finished(cloud, abort(cloud, "db"));

    const second = await finished(cloud, restart(cloud));
    const third = await restart(cloud);
    await abort(cloud, "db");

    expect([first, second, third].map((one) => cloud.outcomeOf(one).state)).toEqual(["failed", "done", "failed"]);
  });

  test("a finished apply stays done, and only one that was overtaken is superseded", async () => {
    const cloud = await sandboxWith(webGroup());
    const first = await finished(cloud, cloud.apply(webGroup({ size: 4 })));

    const second = await cloud.apply(webGroup({ size: 5 }));
    await finished(cloud, cloud.apply(webGroup({ size: 6 })));
    await cloud.send({ type: "group.pause", group: "web" });

    expect([cloud.outcomeOf(first).state, cloud.outcomeOf(second).state]).toEqual(["done", "superseded"]);
  });

  test("a release stays done after its undo, and the undo after the next release", async () => {
    const cloud = await sandboxWith(webGroup());
    const release = await finished(cloud, start(cloud, "v2"));
    const undo = await finished(cloud, cloud.send({ type: "rollout.undo", group: "web" }));
    expect(cloud.templatesOf("web")).toEqual({ v1: 3 });

    await start(cloud, "v3");

    expect([cloud.outcomeOf(release).state, cloud.outcomeOf(undo).state]).toEqual(["done", "done"]);
  });

  test("an apply whose release was rolled back stays failed after the next apply", async () => {
    const cloud = await sandboxWith(webGroup());
    cloud.addTemplate("v2", { health: "failing" });
    const bad = await finished(cloud, cloud.apply(webGroup({ template: "v2" })));

    await finished(cloud, cloud.apply(webGroup({ template: "v3" })));

    expect(cloud.outcomeOf(bad)).toMatchObject({ state: "failed", reason: "CanaryUnhealthy", releaseFailed: true });
  });
});

describe("done is said only when the VMs show it", () => {
  test("an override that is cleared before its VMs came is superseded", async () => {
    const cloud = await sandboxWith(webGroup());
    const override = await cloud.send({ type: "schedule.override", group: "web", size: 20, for: "2h" });

    await finished(cloud, cloud.send({ type: "schedule.clear", group: "web" }));

    expect(cloud.vms("web")).toHaveLength(3);
    expect(cloud.outcomeOf(override).state).toBe("superseded");
  });

  test("a restart that loses the Update policy half-way is held", async () => {
    const cloud = await sandboxWith(dbGroup());
    const receipt = await restart(cloud);

    await cloud.apply(dbGroup({ management: { policies: ["Observe"] } }));
    await cloud.advance("1h");

    expect(cloud.vmLog("db", "restarted").length).toBeLessThan(3);
    expect(cloud.outcomeOf(receipt)).toMatchObject({ state: "held", reason: "NotPermitted" });
  });

  test("a template with no steps whose VMs never become healthy fails", async () => {
    const cloud = await sandboxWith(webGroup({ rollout: undefined, manager: { updatePolicy: { type: "PROACTIVE" } } }));
    cloud.addTemplate("v2", { health: "failing" });

    const receipt = await start(cloud, "v2");
    await cloud.advance("1h");

    expect(cloud.vms("web").some((vm) => !vm.healthy)).toBe(true);
    expect(cloud.outcomeOf(receipt)).toMatchObject({ state: "failed", reason: "TimedOut" });
  });

  test("releasing the running template again fails while its VMs are down", async () => {
    const cloud = await sandboxWith(webGroup());
    await finished(cloud, start(cloud, "v2"));
    for (const { name } of cloud.vms("web"))
      cloud.addFault({ type: "vm-health", group: "web", vm: name, healthy: false });
    await cloud.advance("1h");

    const again = await start(cloud, "v2");
    await cloud.advance("1h");

    expect(cloud.outcomeOf(again).state).toBe("failed");
  });

  test("a release that replaces sick VMs is done, although the group had failed", async () => {
    const cloud = await sandboxWith(dbGroup({ rollout: STEPS }));
    cloud.addFault({ type: "vm-health", group: "db", vm: "db-2", healthy: false });
    await cloud.advance("2h");
    expect(cloud.statusOf("db").activity).toBe("failed");

    const fix = await start(cloud, "v2", "db");
    await cloud.waitFor(fix);

    expect(cloud.outcomeOf(fix).state).toBe("done");
    expect(cloud.vms("db").every((vm) => vm.healthy && vm.template === "v2")).toBe(true);
    expect(cloud.statusOf("db").attention).toBeUndefined();
  });
});

describe("a wait tells a bad release from other holds", () => {
  test("onFailure: pause is held, with releaseFailed until it is resumed", async () => {
    const cloud = await sandboxWith(webGroup({ rollout: { ...STEPS, onFailure: "pause" } }));
    cloud.addTemplate("v2", { health: "failing" });

    const receipt = await start(cloud, "v2");
    await cloud.advance("3h");

    expect(cloud.outcomeOf(receipt)).toMatchObject({ state: "held", reason: "CanaryUnhealthy", releaseFailed: true });
    expect(cloud.statusOf("web").attention).toMatchObject({ level: "critical", reason: "CanaryUnhealthy" });
    expect(cloud.events.filter(({ data }) => data.severity === "error")).toHaveLength(1);
  });

  test.each([
    ["a gate", (cloud) => cloud.advance("1h")],
    ["a person's pause", (cloud) => cloud.send({ type: "rollout.pause", group: "web" })],
    ["a stock-out", (cloud) => cloud.addFault({ type: "stock-out" })],
  ])("%s is held without it", async (_hold, hold) => {
    const cloud = await sandboxWith(webGroup({ rollout: { steps: [{ canary: 1 }, { approve: true }] } }));
    const receipt = await start(cloud, "v2");

    await hold(cloud);
    await cloud.advance("1h");

    expect(cloud.outcomeOf(receipt).state).toBe("held");
    expect(cloud.outcomeOf(receipt).releaseFailed).toBeUndefined();
  });
});

describe("a deadline names its cause, in status and in the event", () => {
  async function expectCause(cloud, name, event, cause) {
    await cloud.advance("1h");
    for (let look = 0; look < 120; look++) {
      await cloud.advance("30s");
      expect(cloud.conditionOf(name, "Synced").message + cloud.rolloutOf(name).message).toMatch(cause);
      expect(cloud.statusOf(name).attention.message).toMatch(cause);
    }
    expect(eventsOf(cloud, event).map(({ message }) => message)).toEqual([expect.stringMatching(cause)]);
  }

  test.each([
    ["a release", (cloud) => start(cloud, "v2", "db"), "rollout.paused"],
    ["a restart", restart, "group.stuck"],
  ])("a before hook answers 409 during %s", async (_work, begin, event) => {
    const cloud = await sandboxWith(dbGroup({ rollout: STEPS, disruption: { before: { webhook: HOOK } } }));
    cloud.onWebhook(HOOK, 409);

    await begin(cloud);

    await expectCause(cloud, "db", event, /no progress for 20m.*the before hook refused for db-0 \(it answered 409\)/);
    expect(cloud.vmLog("db")).toEqual([]);
  });

  test("a before hook answers 409 during a rollback", async () => {
    const cloud = await sandboxWith(dbGroup({ rollout: STEPS, disruption: { before: { webhook: HOOK } } }));
    cloud.onWebhook(HOOK, 200);
    await finished(cloud, start(cloud, "v2", "db"));
    cloud.onWebhook(HOOK, 409);

    await cloud.send({ type: "rollout.undo", group: "db" });
    await cloud.advance("2h");

    expect(eventsOf(cloud, "rollout.failed")).toMatchObject([{ message: expect.stringContaining("answered 409") }]);
    expect(eventsOf(cloud, "group.failed")).toHaveLength(1);
    expect(cloud.statusOf("db").attention.message).toContain("answered 409");
  });

  test("a stateful VM is missing during a release", async () => {
    const cloud = await sandboxWith(dbGroup({ rollout: STEPS, management: { drift: "report" } }));
    cloud.edit("db", "deleteInstances", { instances: ["zones/us-central1-a/instances/db-0"] });
    await cloud.advance("5m");

    await start(cloud, "v2", "db");
    await cloud.advance("1h");

    expect(cloud.templatesOf("db")).toEqual({ v1: 2 });
    expect(cloud.rolloutOf("db").message).toMatch(/no progress for 20m.*db-0 is missing/);
    expect(eventsOf(cloud, "rollout.paused")).toMatchObject([{ message: expect.stringContaining("db-0 is missing") }]);
    expect(cloud.statusOf("db").attention.message).toContain("db-0");
  });

  test("Compute refuses the release's call", async () => {
    const cloud = await sandboxWith(webGroup());
    cloud.addFault({ type: "api-error", method: "PATCH", status: 403, message: "Required 'useReadOnly'", count: 1000 });

    await start(cloud, "v2");
    await cloud.advance("1h");

    expect(eventsOf(cloud, "rollout.paused")).toMatchObject([{ message: expect.stringContaining("useReadOnly") }]);
  });

  test("a restarted VM does not come back", async () => {
    const cloud = await sandboxWith(dbGroup());
    await restart(cloud);
    await cloud.advanceUntil(() => cloud.vmLog("db", "restarted").length > 0);

    cloud.addFault({ type: "stock-out" });
    cloud.addFault({ type: "vm-health", group: "db", vm: "db-0", healthy: false });

    await expectCause(cloud, "db", "group.stuck", /db-0.*RESOURCE_POOL_EXHAUSTED/);
    expect(eventsOf(cloud, "group.failed")).toEqual([]);
  });

  test("a new group's VMs never pass their health check", async () => {
    const cloud = await sandboxWith();
    cloud.addTemplate("v1", { health: "failing" });

    await cloud.apply(
      group({
        template: "v1",
        size: 1,
        manager: { autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 3600 }] },
      }),
    );

    await cloud.advance("30m");
    expect(eventsOf(cloud, "group.stuck")).toMatchObject([{ message: expect.stringMatching(/health is UNHEALTHY/) }]);
  });
});
