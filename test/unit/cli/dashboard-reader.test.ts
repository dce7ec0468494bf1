import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Reader } from "../../../cli/dashboard/reader.ts";
import { memoryStore } from "../../../sandbox/memory/store.ts";
import { newRecord } from "../../../shared/model/new-record.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const keyOf = (index) => `shop-prod/us-central1/web-${index}`;

async function fleetOf(size) {
  const store = memoryStore();
  for (let index = 0; index < size; index++) await store.save(newRecord(keyOf(index)), undefined);
  const load = vi.fn(store.load);
  const summaries = vi.fn(store.summaries);
  const backend = { store: { ...store, load, summaries }, now: async () => 0 };
  const change = async (index, edit) => {
    const { record, version } = await store.load(keyOf(index));
    edit(record);
    await store.save(record, version);
  };
  return { load, summaries, change, reader: new Reader(backend, { source: "test", pattern: {}, refreshMs: 5000 }) };
}

test("any number of tabs cost one listing, and a larger fleet is listed less often", async () => {
  const { reader, summaries, load } = await fleetOf(200);

  const [{ refreshMs }] = await Promise.all([reader.fleet(), reader.fleet()]);
  vi.advanceTimersByTime(refreshMs - 1);
  await reader.fleet();

  expect(refreshMs).toBe(20_000);
  expect([summaries.mock.calls.length, load.mock.calls.length]).toEqual([1, 200]);
});

test("a later listing loads only the groups that moved, and drops the deleted", async () => {
  const { reader, load, change } = await fleetOf(3);
  await reader.fleet();
  load.mockClear();

  await change(1, (record) => Object.assign(record, { dueAt: 60_000 }));
  await change(2, (record) => Object.assign(record.intent, { deletion: { at: 1, orphan: true, finishedAt: 2 } }));
  vi.advanceTimersByTime(5000);

  expect((await reader.fleet()).groups.map(({ group }) => group)).toEqual([keyOf(0), keyOf(1)]);
  expect(load.mock.calls).toEqual([[keyOf(1)]]);
});

test("a change that leaves the summary alone still shows within a minute", async () => {
  const { reader, change } = await fleetOf(1);
  await reader.fleet();
  await change(0, (record) => Object.assign(record.intent, { labels: { team: "shop" } }));

  for (let listing = 0; listing < 12; listing++) {
    vi.advanceTimersByTime(5000);
    await reader.fleet();
  }

  expect((await reader.fleet()).groups).toMatchObject([{ labels: { team: "shop" } }]);
});

test("a record that cannot be read is named, hides no other, and is tried again", async () => {
  const { reader, load } = await fleetOf(2);
  load.mockRejectedValueOnce(new Error("written by a later release"));

  expect((await reader.fleet()).groups).toMatchObject([{ error: "written by a later release" }, { vms: {} }]);
  vi.advanceTimersByTime(5000);
  expect((await reader.fleet()).groups).toMatchObject([{ vms: {} }, { vms: {} }]);
});
