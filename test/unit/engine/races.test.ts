import { expect, test } from "vitest";
import { decide } from "../../../shared/decide/decide.ts";
import { GROUPS } from "../../../shared/engine/groups/kind.ts";
import { acceptCommand } from "../../../shared/engine/handlers/accept.ts";
import { reconcile } from "../../../shared/engine/loop/reconcile.ts";
import { topicOf } from "../../../shared/model/commands.ts";
import { dbGroup, isDown, sandboxWith, webGroup } from "../../support/cloud.ts";

test("a failing canary that sleeps and wakes is still rolled back", async () => {
  const rollout = { steps: [{ canary: 1 }, { bake: "5m" }], onFailure: "rollback" };
  const cloud = await sandboxWith(dbGroup({ rollout }));
  cloud.addTemplate("v2", { health: "failing" });
  await cloud.apply(dbGroup({ rollout, template: "v2" }));
  await cloud.advance("1m");

  await cloud.send({ type: "schedule.override", group: "db", size: 0, for: "20m" });
  await cloud.advance("2h");

  expect(cloud.vms("db")).toMatchObject(Array(3).fill({ template: "v1", healthy: true }));
  expect(cloud.rolloutOf("db")).toMatchObject({ phase: "RolledBack" });
});

test("an apply that calls off a delete still wakes the VMs that were asleep", async () => {
  const cloud = await sandboxWith(dbGroup());
  await cloud.send({ type: "schedule.override", group: "db", size: 0, for: "30m" });
  await cloud.advance("10m");
  cloud.addFault({ type: "api-error", method: "DELETE", status: 403, reason: "rateLimitExceeded" });
  await cloud.send({ type: "group.delete", group: "db", allowDestroy: true });

  await cloud.apply(dbGroup());
  await cloud.advance("1h");

  expect(cloud.vms("db")).toMatchObject(Array(3).fill({ status: "RUNNING" }));
  expect(cloud.vmLog("db", "deleted")).toEqual([]);
});

test("a deadline that ends while the canary is being created pauses, and does not blame the release", async () => {
  const rollout = { steps: [{ canary: 1 }, { bake: "5m" }], deadline: "10s", onFailure: "rollback" };
  const cloud = await sandboxWith(dbGroup({ rollout }));

  await cloud.apply(dbGroup({ rollout, template: "v2" }));
  await cloud.advance("30m");

  expect(cloud.events.map(({ type }) => type)).not.toContain("drover.rollout.failed");
  expect(cloud.rolloutOf("db")).toMatchObject({ phase: "Paused", reason: "DeadlineExceeded" });
});

test("a stale list beside a fresh instance does not show a VM as back", async () => {
  const cloud = await sandboxWith();
  cloud.addTemplate("v1", { bootSeconds: 110 });
  await cloud.apply(dbGroup());
  await cloud.settle();
  cloud.addFault({ type: "lost-events", sources: ["audit", "timer"] });
  cloud.addFault({ type: "stale-read", count: 100 });
  const down = cloud.track("db", (vms) => vms.filter(isDown).length);

  await cloud.send({ type: "rollout.restart", group: "db" });
  await cloud.advance("1h");

  expect(cloud.vms("db").map(({ startCount }) => startCount)).toEqual([2, 2, 2]);
  expect(down.max).toBe(1);
});

test("a function that stalled with an old record calls no hook from it", async () => {
  const hook = "https://ops.example.com/drain";
  const cloud = await sandboxWith(dbGroup({ disruption: { before: { webhook: hook } } }));
  cloud.onWebhook(hook, 202);
  await cloud.send({ type: "rollout.restart", group: "db" });
  const stalled = await cloud.world.store.load(cloud.keyOf("db"));
  cloud.onWebhook(hook, 200);
  await cloud.settle();
  cloud.forget();

  await reconcile(cloud.world.ports, GROUPS, stalled);

  expect(cloud.webhookCalls).toEqual([]);
});

test("a deadline that was spent on other things does not blame a canary that has only just started", async () => {
  const rollout = { steps: [{ canary: 1 }, { bake: "1h" }], deadline: "10m", onFailure: "rollback" };
  const cloud = await sandboxWith(dbGroup({ rollout }));
  cloud.addTemplate("v2", { bootSeconds: 110 });
  await cloud.apply(dbGroup({ rollout, template: "v2" }));
  await cloud.advance("5m");
  const { record, version } = await cloud.world.store.load(cloud.keyOf("db"));
  cloud.addFault({ type: "crash-vm", group: "db", vm: "db-0", heal: "restart" });
  record.rollouts.current.deadline.stalledMs = 9 * 60_000;
  await cloud.world.store.save(record, version);

  await cloud.advance("10m");

  expect(cloud.rolloutOf("db")).toMatchObject({ phase: "Paused", reason: "DeadlineExceeded" });
});

test("no other call follows one that cannot be traced, while that may still be running", async () => {
  const cloud = await sandboxWith(dbGroup(), { operationSeconds: 75 });
  cloud.addFault({ type: "operation-vanishes", method: "PATCH" });
  await cloud.apply(dbGroup({ manager: { description: "first" } }));
  await cloud.advance("10s");

  await cloud.apply(dbGroup({ manager: { description: "second" } }));
  await cloud.advance("10m");

  const [first, second] = cloud.writes;
  expect(second.time - first.time).toBeGreaterThan(75_000);
  expect(cloud.managerOf("db").description).toBe("second");
});

test("a VM whose stop lands after it was given up as lost is still woken", async () => {
  const cloud = await sandboxWith(dbGroup({ size: 1 }), { operationSeconds: 240 });
  cloud.addFault({ type: "operation-vanishes", path: "stopInstances" });

  await cloud.send({ type: "schedule.override", group: "db", size: 0, for: "1m" });
  await cloud.advance("1h");

  expect(cloud.vmLog("db", "stopped", "started").map(({ kind }) => kind)).toEqual(["stopped", "started"]);
});

test("a stop that never reached a VM in an autohealing loop does not leave the group asleep", async () => {
  const cloud = await sandboxWith(dbGroup({ size: 1 }));
  cloud.addFault({ type: "vm-health", group: "db", vm: "db-0", healthy: false });
  await cloud.advance("90s");
  cloud.addFault({ type: "no-effect", path: "stopInstances", count: 100 });

  await cloud.send({ type: "schedule.override", group: "db", size: 0, for: "2m" });
  await cloud.advance("1h");

  expect(cloud.writes.map(({ verb }) => verb)).toContain("stopInstances");
  expect(cloud.recordOf("db").live.asleep).toEqual([]);
});

test("a repeat that is refused does not let another call overtake its untraced first try", async () => {
  const cloud = await sandboxWith(dbGroup(), { operationSeconds: 110 });
  cloud.addFault({ type: "operation-vanishes", method: "PATCH" });
  cloud.addFault({ type: "api-error", method: "PATCH", status: 503, when: "after" });
  await cloud.apply(dbGroup({ manager: { description: "first" } }));
  cloud.addFault({ type: "api-error", method: "PATCH", status: 403, reason: "rateLimitExceeded" });
  await cloud.advance("55s");

  await cloud.apply(dbGroup({ manager: { description: "second" } }));
  await cloud.advance("10m");

  const [first, repeat, second] = cloud.writes;
  expect(repeat.query).toEqual(first.query);
  expect(second.time - first.time).toBeGreaterThan(110_000);
  expect(cloud.managerOf("db").description).toBe("second");
});

test("a delete waits for a creation that cannot be traced, so that no group is left behind", async () => {
  const cloud = await sandboxWith();
  await cloud.apply(webGroup());
  const creating = cloud.recordOf("web");
  const deleting = { ...creating, intent: { ...creating.intent, deletion: { at: cloud.now, orphan: false } } };
  const nothingThere = { trace: {}, snapshot: { vms: [], templates: {}, answers: {} } };

  const early = decide(deleting, nothingThere, cloud.now + 10_000, "unused").record;
  const late = decide(early, nothingThere, early.dueAt, "unused").record;

  expect(creating.calls.action).toMatchObject({ method: "insert" });
  expect(early.intent.deletion.finishedAt).toBeUndefined();
  expect(late.intent.deletion.finishedAt).toBe(early.dueAt);
});

test("a VM that took a colleague's template is reported, and a restart brings it back", async () => {
  const cloud = await sandboxWith(dbGroup({ rollout: { steps: [{ canary: 1 }] } }));
  cloud.addFault({ type: "lost-events", sources: ["audit"] });
  cloud.edit("db", { versions: [{ instanceTemplate: "projects/shop-prod/global/instanceTemplates/by-hand" }] });
  await cloud.advance("5s");
  cloud.edit("db", "applyUpdatesToInstances", { instances: ["zones/us-central1-a/instances/db-0"] });
  await cloud.advance("30m");
  const warned = cloud.statusOf("db").warnings;

  await cloud.send({ type: "rollout.restart", group: "db" });
  await cloud.advance("30m");

  expect(warned).toEqual([expect.stringContaining("db-0 runs by-hand, not v1")]);
  expect(cloud.templatesOf("db")).toEqual({ v1: 3 });
  expect(cloud.statusOf("db").warnings).toEqual([]);
});

test("a VM whose after hook has been asked is drained again, even if it is down at that moment", async () => {
  const [before, after] = ["https://ops.example.com/drain", "https://ops.example.com/caught-up"];
  const disruption = { before: { webhook: before }, after: { webhook: after } };
  const manifest = (role) => dbGroup({ size: 1, metadata: { role }, each: { minimalAction: "RESTART" }, disruption });
  const cloud = await sandboxWith(manifest("first"));
  cloud.onWebhook(before, 200);
  cloud.onWebhook(after, 202);
  await cloud.apply(manifest("second"));
  await cloud.advanceUntil(() => cloud.webhookCalls.at(-1)?.phase === "after");
  cloud.addFault({ type: "crash-vm", group: "db", vm: "db-0", heal: "restart" });
  cloud.forget();

  await cloud.apply(manifest("third"));
  await cloud.advance("5m");

  expect(cloud.webhookCalls.map(({ phase }) => phase)).toContain("before");
  expect(cloud.vm("db", "db-0").metadata.role).toBe("third");
});

test("a group that outlives its delete gives up the canaries of the release that was under way", async () => {
  const rollout = { steps: [{ canary: 1 }, { approve: true }] };
  const cloud = await sandboxWith(webGroup({ size: 3, rollout }));
  await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
  await cloud.settle();
  cloud.addFault({ type: "api-error", method: "DELETE", status: 503 });
  await cloud.send({ type: "group.delete", group: "web", allowDestroy: true });

  await cloud.apply(webGroup({ size: 3, rollout }));
  await cloud.advance("30m");

  expect(cloud.writes.map(({ verb }) => verb)).not.toContain("insert");
  expect(cloud.templatesOf("web")).toEqual({ v1: 3 });
});

test("a group that outlives its delete does not take the template on trial as its rollback target", async () => {
  const rollout = { steps: [{ canary: 1 }, { approve: true }] };
  const web = (template, size) => webGroup({ template, size, rollout, disruption: { minReady: "10s" } });
  const cloud = await sandboxWith(web("v1", 3));
  await cloud.send({ type: "rollout.start", group: "web", template: "v2" });
  while (!cloud.managerOf("web").instanceTemplate.endsWith("v2")) await cloud.advance("1s");
  cloud.addFault({ type: "api-error", method: "DELETE", status: 503 });
  await cloud.send({ type: "group.delete", group: "web", allowDestroy: true });
  await cloud.advanceUntil(() => cloud.writes.some(({ verb }) => verb === "delete"));

  await cloud.apply(web("v3", 5));
  await cloud.advance("30m");

  expect(cloud.writes.map(({ verb }) => verb)).not.toContain("insert");
  expect(cloud.templatesOf("web")).toEqual({ v1: 4, v3: 1 });
});

test.each([
  ["a template that was released just before it", { type: "rollout.start", template: "v3" }, { v3: 3 }],
  ["no delete from before it", { type: "group.delete", allowDestroy: true }, { v2: 3 }],
])("a retry gives way to %s, if that arrives late", async (_what, late, templates) => {
  const cloud = await sandboxWith(webGroup());
  await cloud.apply(webGroup({ template: "v2" }));
  await cloud.send({ type: "rollout.abort", group: "web" });
  await cloud.settle();
  const publishTime = cloud.now;
  await cloud.advance("1s");
  await cloud.send({ type: "rollout.retry", group: "web" });

  const body = { text: JSON.stringify({ ...late, group: cloud.keyOf("web") }) };
  await acceptCommand(cloud.world.ports, { topic: topicOf(late.type), messageId: "late", publishTime, body });
  await cloud.advance("1h");

  expect(cloud.templatesOf("web")).toEqual(templates);
});

test("a late start of the template that was retried does not lift the retry's freeze", async () => {
  const cloud = await sandboxWith(webGroup());
  await cloud.apply(webGroup({ template: "v2" }));
  await cloud.send({ type: "rollout.abort", group: "web" });
  await cloud.settle();
  await cloud.advance("1s");
  const startedAt = cloud.now;
  await cloud.advance("1s");
  await cloud.send({ type: "rollout.retry", group: "web" });

  const late = { type: "rollout.start", group: cloud.keyOf("web"), template: "v2", ignoreFreeze: true };
  const body = { text: JSON.stringify(late) };
  await acceptCommand(cloud.world.ports, {
    topic: topicOf(late.type),
    messageId: "late",
    publishTime: startedAt,
    body,
  });

  expect(cloud.recordOf("web").rollouts.current.controls.ignoreFreeze).toBeFalsy();
});

test("a late start of the template that was retried still outranks an older release", async () => {
  const cloud = await sandboxWith(webGroup());
  await cloud.apply(webGroup({ template: "v2" }));
  await cloud.send({ type: "rollout.abort", group: "web" });
  await cloud.settle();
  const publishedAt = { v2: cloud.now + 2000, v3: cloud.now + 1000 };
  await cloud.advance("3s");
  await cloud.send({ type: "rollout.retry", group: "web" });

  for (const [template, publishTime] of Object.entries(publishedAt)) {
    const body = { text: JSON.stringify({ type: "rollout.start", group: cloud.keyOf("web"), template }) };
    await acceptCommand(cloud.world.ports, { topic: topicOf("rollout.start"), messageId: template, publishTime, body });
  }
  await cloud.advance("1h");

  expect(cloud.templatesOf("web")).toEqual({ v2: 3 });
});

test("an undo to the revision that the group already runs outranks an older release that comes late", async () => {
  const cloud = await sandboxWith(webGroup());
  const publishTime = cloud.now + 1000;
  await cloud.advance("3s");
  await cloud.send({ type: "rollout.undo", group: "web", toRevision: 1 });

  const body = { text: JSON.stringify({ type: "rollout.start", group: cloud.keyOf("web"), template: "v2" }) };
  await acceptCommand(cloud.world.ports, { topic: topicOf("rollout.start"), messageId: "late", publishTime, body });
  await cloud.advance("1h");

  expect(cloud.templatesOf("web")).toEqual({ v1: 3 });
});
