import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Reader } from "../../../cli/dashboard/reader.ts";
import { memoryDatabase } from "../../../sandbox/memory/database.ts";
import { meteredStore } from "../../../sandbox/memory/metered-store.ts";
import { memoryStore } from "../../../sandbox/memory/store.ts";
import { newRecord } from "../../../shared/model/new-record.ts";
import { RECORD_FORMAT } from "../../../shared/model/record.ts";
import { fillMemory } from "../../support/format-1.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const keyOf = (index) => `shop-prod/us-central1/web-${index}`;

function readerOn(store) {
  const counts = { storeReads: 0 };
  const metered = meteredStore(store, counts);
  const load = vi.fn(metered.load);
  const reader = new Reader(
    { store: { ...metered, load }, now: async () => 0 },
    { source: "test", flags: "", pattern: {}, refreshMs: 5000 },
  );
  return { reader, counts, load };
}

async function fleetOf(size) {
  const store = memoryStore();
  await store.setHeartbeat({ format: RECORD_FORMAT, tickAt: 0, scannedAt: 0, round: 0 });
  for (let index = 0; index < size; index++) await store.save(newRecord(keyOf(index)), undefined);
  const change = async (index, edit) => {
    const { record, version } = await store.load(keyOf(index));
    edit(record);
    await store.save(record, version);
  };
  return { store, change, ...readerOn(store) };
}

test("any number of tabs cost one listing, and are told how old it is", async () => {
  const { reader, counts, load } = await fleetOf(200);

  await Promise.all([reader.fleet(), reader.fleet()]);
  vi.advanceTimersByTime(4999);

  expect(await reader.fleet()).toMatchObject({ ageMs: 4999, refreshMs: 5000 });
  expect([counts.storeReads, load.mock.calls]).toEqual([202, []]);
});

test("a later listing reads only the groups that were saved, and drops the deleted", async () => {
  const { reader, counts, change } = await fleetOf(30);
  await reader.fleet();
  counts.storeReads = 0;

  await change(0, (record) => Object.assign(record.intent, { labels: { team: "shop" } }));
  await change(1, (record) => Object.assign(record.intent, { deletion: { at: 1, orphan: true, finishedAt: 2 } }));
  vi.advanceTimersByTime(5000);

  const { groups } = await reader.fleet();
  expect([groups.length, groups[0].labels, counts.storeReads]).toEqual([29, { team: "shop" }, 4]);
});

test("the first release's records are loaded once, and one that cannot be read hides no other and is tried again", async () => {
  const database = memoryDatabase();
  await fillMemory(database);
  const { reader, load } = readerOn(memoryStore(database));
  load.mockRejectedValueOnce(new Error("no answer"));

  expect(await reader.fleet()).toMatchObject({ groups: [{ vms: {} }], unreadable: [{ error: "no answer" }] });
  vi.advanceTimersByTime(5000);

  expect(await reader.fleet()).toMatchObject({ groups: [{ vms: {} }, { vms: {} }], unreadable: [] });
  expect(load).toHaveBeenCalledTimes(3);
});

test("the journal is read whole once, and then only its latest minute", async () => {
  const { reader, counts, store } = await fleetOf(0);
  const add = (id, times) =>
    store.addReceipt(
      { topic: "drover-groups", id },
      times.map((at) => ({ at, group: keyOf(0), kind: "event" })),
    );
  await add(
    "a",
    Array.from({ length: 100 }, (_, index) => index * 600_000),
  );
  await reader.journal();
  counts.storeReads = 0;

  await add("b", [99 * 600_000 - 1, 100 * 600_000]);
  vi.advanceTimersByTime(5000);

  expect([(await reader.journal()).entries.length, counts.storeReads]).toEqual([102, 4]);
});
