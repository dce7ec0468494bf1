import { describe, expect, test } from "vitest";
import { memoryDatabase } from "../../../sandbox/memory/database.ts";
import { memoryStore } from "../../../sandbox/memory/store.ts";
import { acceptCommand } from "../../../shared/engine/handlers/accept.ts";
import { TOPICS, topicOf } from "../../../shared/model/commands.ts";
import { dbGroup, group, sandboxWith } from "../../support/cloud.ts";

const WEB = "shop-prod/us-central1-a/web";
const web = (options = {}) => group({ template: "v1", size: 2, ...options });

let sent = 0;
/** A command that was published this long ago, and is only now delivered. */
async function deliverLate(cloud, secondsAgo, command) {
  const [topic, messageId] = [topicOf(command.type), `late-${sent++}`];
  const body = { text: JSON.stringify(command) };
  await acceptCommand(cloud.world.ports, { topic, messageId, publishTime: cloud.now - secondsAgo * 1000, body });
  return cloud.world.store.getReceipt(topic, messageId);
}

const ONE_OF_EACH = [
  { type: "group.apply", manifest: web({ size: 9 }) },
  { type: "group.delete", group: WEB, allowDestroy: true },
  { type: "instance.put", group: WEB, instances: { extra: {} } },
  { type: "rollout.start", group: WEB, template: "v2" },
  { type: "schedule.override", group: WEB, size: 0, for: "1h" },
];

describe.each([TOPICS.groups, TOPICS.instances, TOPICS.rollouts, TOPICS.schedules])("topic %s", (topic) => {
  test("refuses the other topics' commands", async () => {
    const cloud = await sandboxWith(web());

    for (const command of [...ONE_OF_EACH, { type: "tick" }].filter(({ type }) => topicOf(type) !== topic)) {
      expect(await cloud.publish(topic, command)).toMatchObject({ accepted: false, reason: "WrongTopic" });
    }

    expect(cloud.world.counts.recordWrites).toBe(0);
  });

  test("refuses a project that is not managed, without reading it", async () => {
    const cloud = await sandboxWith([], { settings: { projects: ["another"] } });

    for (const command of ONE_OF_EACH.filter(({ type }) => topicOf(type) === topic)) {
      expect(await cloud.publish(topic, command)).toMatchObject({ accepted: false, reason: "ProjectNotManaged" });
    }

    expect(cloud.calls).toEqual([]);
  });

  test.each(["", "{", "null", "[]", '{"type": "nonsense"}'])(
    "acknowledges %j with a receipt and a log line",
    async (text) => {
      const cloud = await sandboxWith(web());

      expect(await cloud.publish(topic, text)).toMatchObject({ accepted: false, reason: "Invalid" });

      expect(cloud.logs.filter((entry) => JSON.stringify(entry).includes('"Invalid"'))).toHaveLength(1);
      expect(cloud.world.counts.recordWrites).toBe(0);
    },
  );
});

test.each([TOPICS.wakeups, TOPICS.audit])("topic %s carries out no command", async (topic) => {
  const cloud = await sandboxWith(web());

  for (const command of ONE_OF_EACH) cloud.world.publishJson(topic, command);
  await cloud.advance("5m");

  expect(cloud.writes).toEqual([]);
  expect(cloud.recordOf("web").generation).toBe(1);
});

test("a wake-up or an audit entry for a project that is no longer managed does nothing", async () => {
  const cloud = await sandboxWith(web());
  cloud.world.ports.settings.projects = ["another"];

  cloud.edit("web", "resize?size=5");
  cloud.world.publishJson(TOPICS.wakeups, { type: "wake", group: WEB, cause: "scan" });
  cloud.world.publishJson(TOPICS.wakeups, { type: "scan", project: "shop-prod", round: 1 });
  await cloud.advance("30m");

  expect(cloud.calls).toEqual([]);
});

test("a command that comes again with the same id is carried out once", async () => {
  const cloud = await sandboxWith(dbGroup());
  const restart = { type: "rollout.restart", id: "monday", group: "db" };

  const first = await cloud.send(restart);
  await cloud.settle();
  const second = await cloud.send(restart);
  await cloud.advance("1h");

  expect(second).toEqual(first);
  expect(cloud.vms("db").map(({ startCount }) => startCount)).toEqual([2, 2, 2]);
});

test("an apply that was overtaken changes nothing", async () => {
  const cloud = await sandboxWith(web());
  await cloud.apply(web({ size: 4 }));

  const receipt = await deliverLate(cloud, 5, { type: "group.apply", manifest: web({ size: 9 }) });
  await cloud.settle();

  expect(receipt).toMatchObject({ accepted: false, reason: "Superseded" });
  expect(cloud.vms("web")).toHaveLength(4);
});

test("an older apply loses only the parts that newer commands set", async () => {
  const cloud = await sandboxWith(dbGroup());
  await cloud.send({ type: "rollout.start", group: "db", template: "v3" });
  const { preservedState } = dbGroup({ metadata: { role: "primary" } }).spec.instances["db-0"];
  await cloud.send({ type: "instance.put", group: "db", instances: { "db-0": { preservedState } } });

  await deliverLate(cloud, 5, {
    type: "group.apply",
    manifest: dbGroup({ template: "v2", metadata: { role: "standby" } }),
  });
  await cloud.settle();

  expect(cloud.managerOf("db").versions[0].instanceTemplate).toMatch(/v3$/);
  expect(cloud.vms("db").map(({ metadata }) => metadata.role)).toEqual(["primary", "standby", "standby"]);
});

test("a tombstone turns away an apply that was sent before the delete, and lets a later one start afresh", async () => {
  const cloud = await sandboxWith(web());
  await cloud.send({ type: "group.delete", group: "web", allowDestroy: true });
  await cloud.settle();

  expect(await deliverLate(cloud, 3600, { type: "group.apply", manifest: web() })).toMatchObject({
    reason: "Superseded",
  });
  await cloud.advance("1h");
  expect(cloud.managerOf("web")).toBeUndefined();

  await cloud.apply(web({ template: "v2" }));
  await cloud.settle();
  expect(cloud.templatesOf("web")).toEqual({ v2: 2 });
  expect(new Set(cloud.events.map(({ id }) => id)).size).toBe(cloud.events.length);
});

test("a delete that was sent before the latest apply deletes nothing", async () => {
  const cloud = await sandboxWith(web());
  await cloud.apply(web());

  expect(await deliverLate(cloud, 5, { type: "group.delete", group: WEB, allowDestroy: true })).toMatchObject({
    reason: "Superseded",
  });
  await cloud.advance("1h");

  expect(cloud.vms("web")).toHaveLength(2);
});

test("a record from a later release is never overwritten", async () => {
  const database = memoryDatabase();
  const cloud = await sandboxWith(web(), { store: memoryStore(database) });
  const { summary, version } = database.read(WEB);
  const json = JSON.stringify({ format: 99, group: WEB });
  database.write({ json, summary: { ...summary, dueAt: cloud.now } }, version);

  expect(await cloud.apply(web({ size: 5 }))).toMatchObject({ accepted: false, reason: "NewerFormat" });
  await cloud.advance("30m");

  expect(database.read(WEB).json).toBe(json);
  expect(cloud.writes).toEqual([]);
});

test("a VM may be called constructor", async () => {
  const cloud = await sandboxWith(group({ name: "db", template: "v1", instances: { constructor: {} } }));

  await cloud.send({ type: "rollout.restart", group: "db" });
  await cloud.settle();

  expect(cloud.vms("db")).toMatchObject([{ name: "constructor", startCount: 2 }]);
});

test("a later build that was published first still sets the instances", async () => {
  const build = (number) => dbGroup({ metadata: { build: String(number) } });
  const cloud = await sandboxWith(build(4));
  await cloud.advance("5m");
  await cloud.apply(build(5), { sequence: 5 });

  await deliverLate(cloud, 10, { type: "group.apply", manifest: build(6), sequence: 6 });
  await cloud.settle();

  expect(cloud.vms("db").map(({ metadata }) => metadata.build)).toEqual(["6", "6", "6"]);
});

test.each(ONE_OF_EACH.filter(({ type }) => type !== "group.delete"))(
  "a delete loses to a newer $type, which it would otherwise wipe out",
  async (newer) => {
    const cloud = await sandboxWith(web());
    await cloud.advance("5m");
    expect(await cloud.send(newer)).toMatchObject({ accepted: true });

    const receipt = await deliverLate(cloud, 10, { type: "group.delete", group: WEB, allowDestroy: true });
    await cloud.advance("10m");

    expect(receipt).toMatchObject({ accepted: false, reason: "Superseded" });
    expect(cloud.managerOf("web")).toBeDefined();
  },
);

describe("a receipt says what will happen", () => {
  test("to a delete that waits behind a pause", async () => {
    const cloud = await sandboxWith(web());
    await cloud.send({ type: "group.pause", group: WEB });

    const deleting = await cloud.send({ type: "group.delete", group: WEB, allowDestroy: true });
    await cloud.advance("10m");
    expect(deleting.message).toContain("is deleted once it is resumed");
    expect(cloud.vms("web")).toHaveLength(2);

    const resuming = await cloud.send({ type: "group.resume", group: WEB });
    await cloud.settle();
    expect(resuming.message).toContain("its delete goes ahead");
    expect(cloud.managerOf("web")).toBeUndefined();
  });

  test("to a group that is let go while it sleeps", async () => {
    const cloud = await sandboxWith(dbGroup());
    await cloud.send({ type: "schedule.override", group: "db", size: 0, for: "1h" });
    await cloud.settle();

    const receipt = await cloud.send({ type: "group.delete", group: "db", orphan: true });
    await cloud.advance("2h");

    expect(receipt.message).toContain("is not put back");
    expect(cloud.vms("db")).toMatchObject(Array(3).fill({ status: "TERMINATED" }));
  });

  test("and advises no undo where that would be refused", async () => {
    const cloud = await sandboxWith(web());

    expect((await cloud.send({ type: "rollout.abort", group: WEB })).message).toContain("no earlier one");
  });
});
