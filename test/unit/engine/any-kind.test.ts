import { expect, test } from "vitest";
import { memoryStore } from "../../../sandbox/memory/store.ts";
import { commitCommand } from "../../../shared/engine/loop/commit-command.ts";
import { publishEvents } from "../../../shared/engine/loop/publish.ts";
import { reconcile } from "../../../shared/engine/loop/reconcile.ts";
import { tick } from "../../../shared/engine/loop/tick.ts";
import { wakeRecord } from "../../../shared/engine/loop/wake-record.ts";
import { withEvents } from "../../../shared/model/base-record.ts";
import { nextVisit } from "../../../shared/model/summary.ts";
import { accept, refuse } from "../../../shared/model/verdict.ts";
import { MINUTE, SECOND } from "../../../shared/time/duration.ts";

// A counter is no group. Commands raise its goal, and each pass counts one up, rings a bell and rests.

const START = Date.parse("2027-01-04T12:00:00Z");
const REST_MS = 10 * SECOND;

function counterKind(records, bell) {
  const summarize = (record) => ({
    project: "toys",
    quota: "toys/here",
    dueAt: nextVisit(record),
    priority: 0,
    cost: 1,
  });
  return {
    records: () => records,
    keyOf: ({ name }) => name,
    subject: (counter) => ({ counter }),
    summarize,
    attention: () => undefined,
    lookCommand: ({ name }) => `count ${name}`,
    toCloudEvent: (name, { number, message }) => ({ id: `${name}/${number}`, message }),
    async pass({ now }, { record }) {
      if (now() < (record.dueAt ?? Infinity)) return { record };
      const count = record.count + 1;
      const isDone = count === record.goal;
      const events = isDone ? [{ type: "group.ready", reason: "Counted", message: `reached ${count}` }] : [];
      const outbox = withEvents(record.outbox, now(), events);
      const act = async (saved) => {
        bell.push(saved.record.count);
        return saved;
      };
      return { record: { ...record, count, outbox, dueAt: isDone ? undefined : now() + REST_MS }, act };
    },

    due: async (_ports, by) =>
      records
        .all()
        .map((record) => ({ ...summarize(record), key: record.name }))
        .filter(({ dueAt }) => dueAt <= by),
    wakeup: (counter, cause) => ({ counter, cause }),

    changes: () => [],
    warning: () => undefined,
    targetOf: ({ counter }) => counter,
    refusal: ({ counter }) => (counter === "barred" ? { reason: "Barred", message: "not here" } : undefined),
    change(previous, { counter, by }, { now }) {
      const last = previous ?? {
        format: 1,
        generation: 0,
        outbox: { events: [], count: 0 },
        name: counter,
        goal: 0,
        count: 0,
      };
      const record = { ...last, generation: last.generation + 1, goal: last.goal + by, dueAt: last.dueAt ?? now };
      return { record, verdict: by > 0 ? accept("raised") : refuse("Backwards", "it only counts up") };
    },
    review: async (_ports, _command, { next }) =>
      next.goal > 9 ? { reason: "TooHigh", message: "9 is the most" } : undefined,
  };
}

/** Counters have their own records, and share only receipts and the heartbeat with groups. */
function counterRecords(store) {
  const saved = new Map();
  const records = {
    lostRaces: 0,
    all: () => [...saved.values()].map(({ record }) => record),
    load: async (name) => structuredClone(saved.get(name)),
    async save(record, expected, receipt) {
      if (saved.get(record.name)?.version !== expected) {
        records.lostRaces += 1;
        return undefined;
      }
      const version = String(Number(expected ?? 0) + 1);
      saved.set(record.name, { record: structuredClone(record), version });
      if (receipt) await store.addReceipt(receipt);
      return version;
    },
  };
  return records;
}

function toyWorld() {
  const store = memoryStore();
  const records = counterRecords(store);
  const world = { now: START, bell: [], timers: [], published: [], isPublishing: true, records };
  const kind = counterKind(records, world.bell);
  const wake = ({ counter, cause }) => wakeRecord(ports, kind, counter, cause);
  // It has no Compute and no prober: the loop must need neither.
  const ports = {
    store,
    now: () => world.now,
    settings: { projects: "any", webhookHosts: [], callsPerMinute: 1500 },
    log: { info() {}, warn() {}, error() {} },
    messenger: {
      wake: (wakeups) => Promise.all(wakeups.map(wake)),
      wakeAt: async (at, wakeup) => world.timers.push({ at, wakeup }),
      async publishEvents(events) {
        if (!world.isPublishing) throw new Error("the topic is down");
        world.published.push(...events);
      },
    },
  };
  async function raise(id, by, counter = "sheep") {
    await commitCommand(
      ports,
      kind,
      { counter, by },
      { heading: { topic: "counters", id }, at: world.now, via: "counters" },
    );
    return store.getReceipt("counters", id);
  }
  function tickAfter(ms) {
    world.now += ms;
    return tick(ports, [kind]);
  }
  return Object.assign(world, { ports, kind, wake, raise, tickAfter });
}

test("a repeated command acts once", async () => {
  const { raise, records, bell, published } = toyWorld();
  const receipt = await raise("a", 1);
  expect(receipt).toMatchObject({ accepted: true, generation: 1 });
  expect(await raise("a", 1)).toEqual(receipt);
  expect(records.all()).toMatchObject([{ goal: 1, count: 1, generation: 1 }]);
  expect([bell, published]).toEqual([[1], [{ id: "sheep/1", message: "reached 1" }]]);
});

test.each([
  ["the deployment", 1, "barred", "Barred"],
  ["the record", -1, "sheep", "Backwards"],
  ["the review", 10, "sheep", "TooHigh"],
])("a command that %s rules out leaves a receipt and no record", async (_judge, by, counter, reason) => {
  const { raise, records } = toyWorld();
  expect(await raise("a", by, counter)).toMatchObject({ accepted: false, reason });
  expect(records.all()).toEqual([]);
});

test("a command that loses a race is tried again on the winner's record", async () => {
  const { raise, records } = toyWorld();
  const receipts = await Promise.all([raise("a", 2), raise("b", 3)]);
  expect(records.lostRaces).toBeGreaterThan(0);
  expect(receipts.map(({ generation }) => generation)).toEqual([1, 2]);
  expect(records.all()).toMatchObject([{ goal: 5 }]);
});

test("a pass that loses a race does not act", async () => {
  const world = toyWorld();
  await world.raise("a", 3);
  world.now += REST_MS;
  const stored = await world.records.load("sheep");
  await Promise.all([reconcile(world.ports, world.kind, stored), reconcile(world.ports, world.kind, stored)]);
  expect([world.records.lostRaces, world.bell]).toEqual([1, [1, 2]]);
});

test("a timer is set for the next pass, and wakes the record only then", async () => {
  const world = toyWorld();
  await world.raise("a", 2);
  const wakeup = { counter: "sheep", cause: "timer" };
  expect(world.timers).toEqual([{ at: START + REST_MS, wakeup }]);
  await world.wake(wakeup);
  expect(world.bell).toEqual([1]);
  world.now += REST_MS;
  await world.wake(wakeup);
  expect([world.bell, world.timers.length]).toEqual([[1, 2], 1]);
});

test("a record that stays due through a pass that changes nothing is left to the tick", async () => {
  const world = toyWorld();
  const { pass } = world.kind;
  world.kind.pass = async (_ports, { record }) => ({ record });
  await world.raise("a", 1);
  expect([world.bell, world.timers]).toEqual([[], []]);

  world.kind.pass = pass;
  await world.tickAfter(MINUTE);
  expect(world.bell).toEqual([1]);
});

test("the tick wakes each record that is due when every timer is lost", async () => {
  const { raise, records, tickAfter } = toyWorld();
  await raise("a", 3);
  await raise("b", 2, "goats");
  const counts = [];
  for (const ms of [SECOND, MINUTE, MINUTE, MINUTE]) {
    await tickAfter(ms);
    counts.push(
      records
        .all()
        .map(({ count }) => count)
        .join(),
    );
  }
  expect(counts).toEqual(["1,1", "2,2", "3,2", "3,2"]);
});

test("an event survives a failed publish, and the tick sends it once", async () => {
  const world = toyWorld();
  world.isPublishing = false;
  await world.raise("a", 1);
  await world.tickAfter(MINUTE);
  expect([world.published, world.records.all()[0].outbox.events.length]).toEqual([[], 1]);

  world.isPublishing = true;
  await world.tickAfter(MINUTE);
  await world.tickAfter(MINUTE);
  expect([world.published, world.bell]).toEqual([[{ id: "sheep/1", message: "reached 1" }], [1]]);
  expect(world.records.all()[0].outbox).toEqual({ events: [], count: 1 });
});

test("publishing from an old copy of the record keeps a newer event", async () => {
  const world = toyWorld();
  world.isPublishing = false;
  await world.raise("a", 1);
  const old = await world.records.load("sheep");
  await world.raise("b", 1);
  world.isPublishing = true;
  await publishEvents(world.ports, world.kind, old);
  expect(world.records.all()).toMatchObject([{ count: 2, outbox: { events: [{ message: "reached 2" }] } }]);
});
