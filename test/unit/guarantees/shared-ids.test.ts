import { expect, test } from "vitest";
import { memoryDatabase } from "../../../sandbox/memory/database.ts";
import { memoryStore } from "../../../sandbox/memory/store.ts";
import { acceptCommand } from "../../../shared/engine/handlers/accept.ts";
import { TOPICS } from "../../../shared/model/commands.ts";
import { group, keyOf, sandboxWith } from "../../support/cloud.ts";

const NAMES = ["web", "api", "jobs"];
const manifests = NAMES.map((name) => group({ name, template: "v1", size: 2 }));
const [WEB, API] = manifests.map(keyOf);
const resize = (group, size = 5) => ({ type: "schedule.override", id: "sale", group, size, for: "9h" });

async function sizesAtRest(cloud) {
  await cloud.settle();
  return NAMES.map((name) => cloud.vms(name).length);
}

test("one id on commands for several groups acts on each, once", async () => {
  const cloud = await sandboxWith(manifests);

  const receipts = [];
  for (const name of NAMES) receipts.push(await cloud.send(resize(name)));
  expect(await sizesAtRest(cloud)).toEqual([5, 5, 5]);
  for (const name of NAMES) await cloud.send(resize(name, 1));

  expect(await sizesAtRest(cloud)).toEqual([5, 5, 5]);
  expect(await cloud.world.store.getReceipt(TOPICS.schedules, "sale")).toMatchObject({ group: WEB });
  expect(await cloud.world.store.getReceipt(TOPICS.schedules, `sale ${API}`)).toMatchObject({ id: "sale", group: API });
  for (const receipt of receipts) expect(cloud.outcomeOf(receipt).state).toBe("done");
});

test("also when they race for the first address", async () => {
  const cloud = await sandboxWith(manifests);
  const deliver = (key, index) => {
    const body = { text: JSON.stringify(resize(key)) };
    return acceptCommand(cloud.world.ports, {
      topic: TOPICS.schedules,
      messageId: `${index}`,
      publishTime: cloud.now,
      body,
    });
  };

  await Promise.all([...manifests, ...manifests].map(keyOf).map(deliver));

  expect(await sizesAtRest(cloud)).toEqual([5, 5, 5]);
  expect(NAMES.map((name) => cloud.recordOf(name).generation)).toEqual([2, 2, 2]);
});

test.each([
  ["refused", resize("shop-prod/us-central1-a/none")],
  ["invalid", resize(WEB, -1)],
])("a command that is %s neither takes the id from another group nor loses its receipt", async (_, bad) => {
  const [before, after] = [await sandboxWith(manifests), await sandboxWith(manifests)];

  await before.send(bad);
  await before.send(resize(API));
  await after.send(resize(API));

  expect(await after.send(bad)).toMatchObject({ accepted: false, group: bad.group });
  expect(await sizesAtRest(before)).toEqual([2, 5, 2]);
});

test("a receipt as the last release stored it still makes a repeat harmless", async () => {
  const cloud = await sandboxWith(manifests);
  const stored = { topic: TOPICS.schedules, id: "sale", type: "schedule.override", group: WEB, at: cloud.now };
  await cloud.world.store.addReceipt({ ...stored, accepted: true, reason: "Accepted", message: "" });

  await cloud.send(resize(WEB));
  await cloud.send(resize(API));

  expect(await sizesAtRest(cloud)).toEqual([2, 5, 2]);
});

test("a repeat stays harmless once the first group's receipt has expired", async () => {
  const database = memoryDatabase();
  const expired = new Set();
  const getReceipt = async (topic, key) => (expired.has(key) ? undefined : database.getReceipt(topic, key));
  const cloud = await sandboxWith(manifests, { store: memoryStore({ ...database, getReceipt }) });
  await cloud.send(resize(WEB));
  await cloud.send(resize(API));

  expired.add("sale");
  await cloud.send(resize(API, 1));

  expect(await sizesAtRest(cloud)).toEqual([5, 5, 2]);
});
