import { describe, expect, test } from "vitest";
import { COMMANDS, TOPICS, topicOf } from "../../../shared/model/commands.ts";
import { keyOf, sandboxWith, webGroup, ZONE } from "../../support/cloud.ts";

// Each column of COMMANDS is held against what the handlers do with a command that has real work to do.

const web = (options = {}) =>
  webGroup({ location: ZONE, rollout: { steps: [{ canary: 1 }, { approve: true }] }, ...options });
const group = keyOf(web());

const start = { type: "rollout.start", template: "v2" };
const put = { type: "instance.put", instances: { extra: {} }, allowDestroy: true };
const override = { type: "schedule.override", size: 5, for: "12h" };

/** `before` sets the scene. `fields` complete the command. */
const SAMPLES = {
  "group.apply": { fields: { manifest: web({ size: 4 }) } },
  "group.delete": { fields: { allowDestroy: true } },
  "group.pause": {},
  "group.resume": { before: [{ type: "group.pause" }] },
  "instance.put": { fields: put },
  "instance.edit": { fields: { ...put, type: "instance.edit" } },
  "instance.remove": { before: [put], fields: { names: ["extra"] } },
  "instance.restart": { before: [put], fields: { names: ["extra"] } },
  "instance.replace": { before: [put], fields: { names: ["extra"] } },
  "rollout.start": { fields: start },
  "rollout.promote": { before: [start] },
  "rollout.pause": { before: [start] },
  "rollout.resume": { before: [start, { type: "rollout.pause" }] },
  "rollout.abort": { before: [start] },
  "rollout.retry": { before: [start, { type: "rollout.abort" }] },
  "rollout.undo": { before: [start, { type: "rollout.promote" }] },
  "rollout.restart": {},
  "schedule.override": { fields: override },
  "schedule.clear": { before: [override] },
};

const ROWS = Object.entries(COMMANDS).filter(([type]) => /^(group|instance|rollout|schedule)\./.test(type));

function commandOf(type) {
  return { type, ...(type !== "group.apply" && { group }), ...SAMPLES[type].fields };
}

async function readyFor(type) {
  const cloud = await sandboxWith(web());
  for (const command of SAMPLES[type].before ?? []) await accepted(cloud, { ...command, group });
  return cloud;
}

async function accepted(cloud, command) {
  expect(await cloud.send(command)).toMatchObject({ accepted: true });
  await cloud.settle();
  cloud.forget();
}

describe.each(ROWS)("%s", (type, { topic, needs, passesPause = false, followsDelete, reviewed = false }) => {
  test(`is taken only on ${topic}`, async () => {
    const cloud = await readyFor(type);
    for (const other of [TOPICS.groups, TOPICS.instances, TOPICS.rollouts, TOPICS.schedules]) {
      if (other !== topic) expect((await cloud.publish(other, commandOf(type))).reason).toBe("WrongTopic");
    }
    expect((await cloud.publish(topic, commandOf(type))).reason).toBe("Accepted");
    // A topic is a permission, and people grant it by its name.
    expect(topic).toBe(`drover-${type.split(".")[0]}s`);
  });

  test(needs ? `needs ${needs}` : "needs no policy", async () => {
    const cloud = await readyFor(type);
    await accepted(cloud, { type: "group.apply", manifest: web({ management: { policies: ["Observe"] } }) });
    expect((await cloud.send(commandOf(type))).reason).toBe(needs ? "NotPermitted" : "Accepted");
  });

  test(followsDelete ? "is taken behind a delete" : "is refused behind a delete", async () => {
    const cloud = await readyFor(type);
    await cloud.send({ type: "group.delete", group, allowDestroy: true });
    expect((await cloud.send(commandOf(type))).reason).toBe(followsDelete ? "Accepted" : "Deleting");
  });

  test(reviewed ? "is judged against the live group" : "is taken without reading Compute", async () => {
    const cloud = await readyFor(type);
    const { store } = cloud.world.ports;
    const { save } = store;
    let readsBeforeCommit: number | undefined;
    store.save = (record, expected, receipt) => {
      if (receipt) readsBeforeCommit = cloud.calls.length;
      return save(record, expected, receipt);
    };
    await cloud.send(commandOf(type));
    expect(readsBeforeCommit).toBeTypeOf("number");
    expect(readsBeforeCommit > 0).toBe(reviewed);
  });

  // A resume ends the pause, so it has none to pass.
  if (type === "group.resume") return;
  test(passesPause ? "has its work done in a paused group" : "changes nothing in a paused group", async () => {
    const cloud = await readyFor(type);
    const haltsRollout = type === "rollout.pause";
    // The group's pause asks for the same patch as the rollout's, so the two are sent together.
    if (haltsRollout) cloud.world.publishJson(TOPICS.groups, { type: "group.pause", group });
    else await accepted(cloud, { type: "group.pause", group });
    const { reason } = await cloud.send(commandOf(type));
    await cloud.advance("10m");
    expect(reason).toBe(type === "rollout.resume" ? "GroupPaused" : "Accepted");
    expect(cloud.statusOf("web").paused).toBe(true);
    expect(cloud.writes.length > 0).toBe(passesPause);
  });
});

test("a tick is taken only on its own topic", async () => {
  const cloud = await sandboxWith();
  expect((await cloud.publish(TOPICS.groups, { type: "tick", id: "a" })).reason).toBe("WrongTopic");
  expect((await cloud.publish(COMMANDS.tick.topic, { type: "tick", id: "b" })).reason).toBe("Accepted");
  expect(COMMANDS.tick).toEqual({ topic: TOPICS.schedules });
});

test("an unknown command has no topic, and none takes it", async () => {
  const type = "schedule.skip";
  expect(() => topicOf(type)).toThrow();
  const cloud = await sandboxWith(web());
  const before = cloud.recordOf("web");
  for (const topic of new Set(Object.values(COMMANDS).map((rules) => rules.topic))) {
    expect((await cloud.publish(topic, { type, group })).reason).toBe("Invalid");
  }
  expect(cloud.recordOf("web")).toEqual(before);
});
