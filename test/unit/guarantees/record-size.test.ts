import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { packRecord } from "../../../shared/google/firestore/record-parts.ts";
import { dbGroup, sandboxWith } from "../../support/cloud.ts";
import { withInstances } from "../../support/stateful.ts";

const FIRESTORE_COMMIT_BYTES = 10 * 1024 * 1024;

/** 350 kB that do not compress. */
function bulky(
  seed,
  text = (key) =>
    createHash("shake256", { outputLength: 175_000 })
      .update(seed + key)
      .digest("base64"),
) {
  return { preservedState: { metadata: { a: text("a"), b: text("b") } } };
}

const put = (cloud, instances, type = "instance.put") => cloud.send({ type, group: "db", instances });
const many = (count, config) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`big-${n}`, config(`${n}`)]));
const TOO_LARGE = { accepted: false, reason: "RecordTooLarge", message: expect.stringContaining("limit is 8 MiB") };

/** Paused, so that no time goes on sending megabytes to the simulator. */
async function pausedDb() {
  const cloud = await sandboxWith(dbGroup({ size: 1 }));
  await cloud.send({ type: "group.pause", group: "db" });
  return cloud;
}

/** Sent as it is: no one message that Pub/Sub would carry is this large. */
const fill = (cloud, instances) =>
  cloud.publish("drover-instances", JSON.stringify({ type: "instance.put", group: cloud.keyOf("db"), instances }));

test("a record that is full refuses whatever would add to it, and takes whatever halts or shrinks", {
  timeout: 120_000,
}, async () => {
  const cloud = await pausedDb();
  expect((await fill(cloud, many(23, bulky))).accepted).toBe(true);

  expect(await put(cloud, { more: bulky("more") })).toMatchObject(TOO_LARGE);
  expect(await put(cloud, { "db-0": bulky("more") }, "instance.edit")).toMatchObject(TOO_LARGE);
  expect(await cloud.apply(withInstances(dbGroup({ size: 1 }), { more: bulky("more") }))).toMatchObject(TOO_LARGE);
  const { added } = packRecord(cloud.recordOf("db"), []);
  expect(Buffer.concat([...added.values()]).length).toBeLessThan(FIRESTORE_COMMIT_BYTES * 0.8);

  await cloud.send({ type: "instance.remove", group: "db", names: ["big-0"] });
  expect((await put(cloud, { more: bulky("more") })).accepted).toBe(true);
});

test("a record that was stored past the limit can still be halted, applied again and cut down", {
  timeout: 120_000,
}, async () => {
  const cloud = await pausedDb();
  const { record, version } = await cloud.world.store.load(cloud.keyOf("db"));
  for (const [name, spec] of Object.entries(many(26, bulky)))
    record.intent.instances[name] = { state: "pending", at: 0, spec };
  await cloud.world.store.save(record, version);

  const receipts = [
    await cloud.send({ type: "group.pause", group: "db" }),
    await cloud.apply(dbGroup({ size: 1 })),
    await put(cloud, { "db-0": { preservedState: { metadata: { role: null } } } }, "instance.edit"),
    await put(cloud, { "big-0": {} }),
  ];

  expect(receipts.map(({ reason }) => reason)).toEqual(Array(4).fill("Accepted"));
  expect(await put(cloud, { more: bulky("more") })).toMatchObject(TOO_LARGE);
});

test("text that compresses well counts for little, up to a limit of its own", { timeout: 120_000 }, async () => {
  const cloud = await pausedDb();
  const repetitive = () => bulky("", () => "x".repeat(250_000));
  const batch = (prefix) =>
    Object.fromEntries(Object.entries(many(30, repetitive)).map(([name, one]) => [prefix + name, one]));

  expect((await fill(cloud, batch("a"))).accepted).toBe(true);
  expect((await fill(cloud, batch("b"))).accepted).toBe(true);
  expect((await fill(cloud, batch("c"))).message).toContain("limit is 32 MiB");
});
