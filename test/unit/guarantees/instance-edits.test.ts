import { describe, expect, test } from "vitest";
import { dbGroup, keyOf, sandboxWith } from "../../support/cloud.ts";
import { deliverLate, everyOrder } from "../../support/late.ts";
import { DOOMED, namesIn } from "../../support/stateful.ts";

const group = keyOf(dbGroup());
const DISK = { source: "db-data-0", mode: "READ_WRITE", autoDelete: "NEVER" };

const editState = (preservedState, vm = "db-0") => ({
  type: "instance.edit",
  group,
  instances: { [vm]: { preservedState } },
});
const edit = (metadata) => editState({ metadata });
const put = (metadata) => ({ ...editState({ metadata, disks: { data: DISK } }), type: "instance.put" });
const apply = (metadata) => ({ type: "group.apply", manifest: dbGroup({ size: 1, metadata }) });
const remove = { type: "instance.remove", group, names: ["db-0"], onRemove: "deleteInstance", allowDestroy: true };

const stateOf = (cloud, vm = "db-0") => cloud.configsOf("db").find(({ name }) => name === vm)?.preservedState;

async function settledDb() {
  const cloud = await sandboxWith(dbGroup({ size: 1 }));
  await cloud.advance("10m");
  return cloud;
}

test("20 edits of different keys all last, though they arrive out of order", async () => {
  const cloud = await settledDb();
  const numbers = Array.from({ length: 20 }, (_, index) => (index * 7) % 20);

  for (const number of numbers) await deliverLate(cloud, number, edit({ [`k${number}`]: "v" }));
  await cloud.settle();

  const keys = Object.fromEntries(numbers.map((number) => [`k${number}`, "v"]));
  expect(stateOf(cloud).metadata).toEqual({ role: "replica", ...keys });
  expect(Object.keys(stateOf(cloud).disks)).toEqual(["data"]);
  expect(cloud.vmLog("db", "restarted", "deleted", "created")).toEqual([]);
});

describe("in whatever order they arrive, commands end as they were published", () => {
  test.each([
    ["one key twice", [edit({ a: "1", b: "1" }), edit({ a: "2" })], { role: "replica", a: "2", b: "1" }],
    ["a key set, then removed", [edit({ a: "1", b: "1" }), edit({ a: null })], { role: "replica", b: "1" }],
    ["a key removed, then set", [edit({ role: null }), edit({ role: "primary" })], { role: "primary" }],
    ["all metadata removed between edits", [edit({ a: "1" }), edit(null), edit({ b: "2" })], { b: "2" }],
    ["a put between edits", [edit({ a: "1" }), put({ p: "1", q: "1" }), edit({ q: null, b: "2" })], { p: "1", b: "2" }],
    ["two puts, then an edit", [put({ p: "1" }), put({ q: "1" }), edit({ a: "1" })], { q: "1", a: "1" }],
    ["a new manifest between edits", [edit({ a: "1" }), apply({ m: "1" }), edit({ role: "x" })], { role: "x", m: "1" }],
    ["an edit, then the same manifest", [edit({ a: "1" }), apply({})], { role: "replica", a: "1" }],
    ["an edit, then a removal", [edit({ a: "1" }), remove], undefined],
  ])("%s", async (_, commands, expected) => {
    for (const order of everyOrder([...commands.keys()])) {
      const cloud = await settledDb();
      for (const index of order) await deliverLate(cloud, 60 - index, commands[index]);
      await cloud.settle();

      expect(stateOf(cloud)?.metadata, `arriving as ${order}`).toEqual(expected);
    }
  });
});

test("an edit that newer ones have wholly overwritten is refused as superseded", async () => {
  const cloud = await settledDb();
  await cloud.send(edit({ a: "2" }));

  expect(await deliverLate(cloud, 5, edit({ a: "1" }))).toMatchObject({ accepted: false, reason: "Superseded" });
});

test("a removal that comes after a newer edit deletes nothing", async () => {
  const cloud = await settledDb();
  await cloud.send(edit({ a: "1" }));

  const receipt = await deliverLate(cloud, 5, remove);
  await cloud.settle();

  expect(receipt.reason).toBe("Superseded");
  expect(stateOf(cloud).metadata).toEqual({ role: "replica", a: "1" });
});

test("edits that name a new VM make it once, with the keys of both", async () => {
  const cloud = await settledDb();

  await cloud.send(editState({ metadata: { a: "1" } }, "db-1"));
  await deliverLate(cloud, 5, editState({ metadata: { b: "1" } }, "db-1"));
  await cloud.settle();

  expect(namesIn(cloud, "db")).toEqual(["db-0", "db-1"]);
  expect(stateOf(cloud, "db-1").metadata).toEqual({ a: "1", b: "1" });
});

test("dropping a disk needs a grant, which an edit of metadata does not end", async () => {
  const cloud = await settledDb();
  await cloud.send({ ...editState({ disks: { data: { autoDelete: DOOMED } } }), allowDestroy: true });
  await cloud.settle();
  await cloud.send({ type: "group.pause", group });
  const drop = editState({ disks: { data: null } });

  expect((await cloud.send(drop)).reason).toBe("NeedsAllowDestroy");
  await cloud.send({ ...drop, allowDestroy: true });
  expect((await cloud.send(edit({ a: "1" }))).accepted).toBe(true);
  await cloud.send({ type: "group.resume", group });
  await cloud.settle();

  expect(stateOf(cloud).disks ?? {}).toEqual({});
  expect(stateOf(cloud).metadata.a).toBe("1");
});

test.each([
  ["a disk with no source", { "db-0": { preservedState: { disks: { logs: { mode: "READ_ONLY" } } } } }, /logs\.source/],
  ["two VMs on one disk", { "db-1": { preservedState: { disks: { data: DISK } } } }, /db-0/],
  ["a misspelt field", { "db-0": { minimalActoin: null } }, /did you mean minimalAction/],
  ["a null config", { "db-0": null }, /instance\.remove/],
  ["no VM", {}, /at least one VM/],
])("an edit is refused for %s, and changes nothing", async (_, instances, message) => {
  const cloud = await settledDb();

  const receipt = await cloud.send({ type: "instance.edit", group, instances });
  await cloud.settle();

  expect(receipt).toMatchObject({ accepted: false, reason: "Invalid", message: expect.stringMatching(message) });
  expect(cloud.writes).toEqual([]);
});

test("the times of keys are forgotten once no older command can arrive", async () => {
  const cloud = await settledDb();
  await cloud.send(edit({ gone: null, a: "1" }));
  await cloud.advance("8d");

  await cloud.send(edit({ b: "1" }));
  await cloud.settle();

  expect(cloud.recordOf("db").intent.instances["db-0"].edits.keys).toHaveLength(1);
  expect(stateOf(cloud).metadata).toEqual({ role: "replica", a: "1", b: "1" });
});

test("an empty map beside a removal does not bring a deleted instance back", async () => {
  const cloud = await sandboxWith(dbGroup());
  await cloud.send({
    type: "instance.remove",
    group: "db",
    names: ["db-2"],
    onRemove: "deleteInstance",
    allowDestroy: true,
  });
  await cloud.settle();

  const preservedState = { metadata: { role: null }, disks: {} };
  await cloud.send({ type: "instance.edit", group: "db", instances: { "db-2": { preservedState } } });
  await cloud.advance("30m");

  expect(cloud.vms("db").map(({ name }) => name)).toEqual(["db-0", "db-1"]);
});
