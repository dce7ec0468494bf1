import { createHash } from "node:crypto";
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { emulatedFirestore } from "../../sandbox/emulators/emulated-firestore.ts";
import { type GoogleEmulator, startGoogleEmulator } from "../../sandbox/emulators/google-emulator.ts";
import { memoryDatabase } from "../../sandbox/memory/database.ts";
import { memoryStore } from "../../sandbox/memory/store.ts";
import type { Store } from "../../shared/engine/ports.ts";
import { firestoreStore } from "../../shared/google/firestore/store.ts";
import { newRecord } from "../../shared/model/new-record.ts";
import { newPipelineRecord } from "../../shared/model/pipeline-record.ts";
import { RECEIPT_LIFETIME_MS } from "../../shared/model/receipt.ts";
import { RECORD_FORMAT } from "../../shared/model/record.ts";
import { summarize } from "../../shared/model/summary.ts";
import { NewerFormatError, upgrade } from "../../shared/model/upgrade.ts";
import { describeWithEmulators } from "../support/emulators.ts";
import { fillFirestore, fillMemory, storedGroups } from "../support/format-1.ts";

const WEB = "shop-prod/us-central1/web";
const record = (fields = {}, group = WEB) => ({ ...newRecord(group), ...fields });
const receipt = (id, topic = "drover-groups") => ({
  topic,
  id,
  accepted: true,
  reason: "Accepted",
  message: "",
  at: 5,
});

/** Each VM has about 700 bytes of metadata that do not compress. */
function largeRecord(size, salt = "") {
  const noise = (name) =>
    createHash("shake256", { outputLength: 512 })
      .update(name + salt)
      .digest("base64");
  const names = Array.from({ length: size }, (_, index) => `db-${index}`);
  const large = record();
  large.intent.instances = Object.fromEntries(
    names.map((name) => [
      name,
      { state: "inEffect", at: 1, spec: { preservedState: { metadata: { key: noise(name) } } } },
    ]),
  );
  large.live.roster = { names, highestCount: size };
  large.status.instances = names.map((name) => ({ name, zone: "us-central1-a", template: "v1", ready: true }));
  return large;
}

/** `beneath` reaches under the latest store, to what another release would write and read. */
function storeContract(newStore, beneath) {
  let store: Store;
  beforeEach(() => {
    store = newStore();
  });

  test("journal entries are written with their commit or not at all, and are found by subject, sender and time", async () => {
    const entry = (message, at, fields = {}) => ({
      at,
      group: WEB,
      kind: "event",
      type: "t",
      reason: "R",
      message,
      ...fields,
    });
    const read = async (query) =>
      (await store.readJournal({ limit: 100, ...query })).map(({ message }) => message).join("");
    const ofPipeline = { group: undefined, pipeline: "shop-prod/web", by: "ci" };
    const version = await store.save(
      record(),
      undefined,
      receipt("one"),
      [..."abcd"].map((one) => entry(one, 10)),
    );
    await store.addReceipt(receipt("two"), [entry("e", 10, { by: "ci" })]);
    await store.pipelines.save(newPipelineRecord("shop-prod/web"), undefined, undefined, [entry("f", 20, ofPipeline)]);
    await store.save(record({ generation: 1 }), version, undefined, [entry("g", 30)]);

    await store.save(record({ generation: 2 }), version, undefined, [entry("lost its race", 10)]);
    await store.addReceipt(receipt("two"), [entry("repeated", 10)]);

    expect(await read({})).toBe("abcdefg");
    expect([await read({ subject: WEB }), await read({ by: "ci" }), await read({ subject: WEB, by: "ci" })]).toEqual([
      "abcdeg",
      "ef",
      "e",
    ]);
    expect([await read({ since: 20, until: 30 }), await read({ limit: 2 })]).toEqual(["f", "fg"]);
  });

  test("a pipeline is saved by compare-and-swap with its receipt, and is found when it is due", async () => {
    const { pipelines } = store;
    const first = { ...newPipelineRecord("shop-prod/web"), dueAt: 10 };
    const version = await pipelines.save(first, undefined, receipt("one"));

    expect(await pipelines.save(first, undefined)).toBeUndefined();
    expect(await pipelines.save({ ...first, generation: 1 }, version, receipt("one"))).toBeUndefined();
    expect(await pipelines.load("shop-prod/web")).toEqual({ record: first, version });
    expect([await pipelines.due(9), await pipelines.due(10)]).toMatchObject([[], [{ pipeline: "shop-prod/web" }]]);

    await pipelines.save({ ...first, dueAt: undefined }, version);
    expect(await pipelines.save(first, version)).toBeUndefined();
    expect([await pipelines.due(10), await store.summaries()]).toEqual([[], []]);
    expect(await pipelines.summaries()).toHaveLength(1);
  });

  test("a summary has the group's labels as they now are, whatever their keys", async () => {
    const labelled = (labels) => record({ intent: { ...record().intent, labels } });
    const version = await store.save(labelled({ old: "1" }), undefined);

    await store.save(labelled({ "example.com/tier": "front" }), version);

    expect((await store.summaries())[0].labels).toEqual({ "example.com/tier": "front" });
  });

  test("a record comes back as JSON would carry it", async () => {
    const borrowed = { "a.b": null, __name__: [[1], []], "": {}, text: "日本\u0000\ud800", big: 2 ** 53 - 1 };
    const live = { ...record().live, autoscaler: { confirmed: {}, borrowed } };
    expect(await store.load(WEB)).toBeUndefined();

    const version = await store.save(record({ live, dueAt: undefined }), undefined);

    expect(await store.load(WEB)).toStrictEqual({ record: record({ live }), version });
  });

  test("changing what was saved or loaded does not change the store", async () => {
    const mine = record();
    await store.save(mine, undefined);
    mine.live.asleep.push("web-1");
    (await store.load(WEB)).record.live.asleep.push("web-2");

    expect((await store.load(WEB)).record.live.asleep).toEqual([]);
  });

  test("groups of one name in other projects and places are kept apart", async () => {
    const groups = [WEB, "example.com:shop/us-central1/web", "shop-prod/us-central1-a/web"];
    for (const group of groups) await store.save(record({}, group), undefined);

    for (const group of groups) expect((await store.load(group)).record.group).toBe(group);
  });

  test("a save needs the version that is stored", async () => {
    const first = await store.save(record({ generation: 1 }), undefined);
    const second = await store.save(record({ generation: 2 }), first);

    expect(await store.save(record({ generation: 3 }), first)).toBeUndefined();
    expect(await store.save(record({ generation: 3 }), undefined)).toBeUndefined();
    expect(await store.save(record({}, "shop-prod/us-central1/absent"), second)).toBeUndefined();
    expect(await store.load(WEB)).toMatchObject({ record: { generation: 2 }, version: second });
  });

  test("of eight writers with one version, one wins", async () => {
    const version = await store.save(record(), undefined);

    const saves = await Promise.all(
      [1, 2, 3, 4, 5, 6, 7, 8].map((generation) => store.save(record({ generation }), version)),
    );

    expect(saves.filter(Boolean)).toHaveLength(1);
    expect((await store.load(WEB)).record.generation).toBe(saves.findIndex(Boolean) + 1);
  });

  test.each([
    ["group", () => store, record()],
    ["pipeline", () => store.pipelines, newPipelineRecord("shop-prod/web")],
  ])(
    "every save gives a new version, even of a %s that is unchanged or back at an earlier value",
    async (_, records, first) => {
      const versions = [];
      for (const value of [first, first, { ...first, generation: first.generation + 1 }, first]) {
        versions.push(await records().save(value, versions.at(-1)));
      }

      expect(new Set(versions.filter(Boolean)).size).toBe(4);
    },
  );

  test("a record and its receipt are written together or not at all", async () => {
    const first = await store.save(record({ generation: 1 }), undefined, receipt("one"));
    const second = await store.save(record({ generation: 2 }), first);

    expect(await store.save(record({ generation: 3 }), second, receipt("one"))).toBeUndefined();
    expect(await store.save(record({ generation: 3 }), first, receipt("two"))).toBeUndefined();

    expect((await store.load(WEB)).record.generation).toBe(2);
    expect(await store.getReceipt("drover-groups", "one")).toEqual(receipt("one"));
    expect(await store.getReceipt("drover-groups", "two")).toBeUndefined();
  });

  test.each(["plain", "a/b", "..", "__id__", "é".repeat(2000)])(
    "receipt %# is written once for each topic",
    async (id) => {
      expect(await store.addReceipt(receipt(id))).toBe(true);
      expect(await store.addReceipt({ ...receipt(id), accepted: false })).toBe(false);
      expect(await store.addReceipt(receipt(id, "drover-rollouts"))).toBe(true);

      expect(await store.getReceipt("drover-groups", id)).toEqual(receipt(id));
    },
  );

  test("a receipt that shares its id has an address of its own, and is written once", async () => {
    const first = { ...receipt("one"), group: "shop-prod/us-central1/api" };
    const second = { ...receipt("one"), group: WEB, sharesId: true };
    await store.addReceipt(first);

    expect(await store.save(record(), undefined, second)).toBeDefined();
    expect(await store.addReceipt(second)).toBe(false);

    expect(await store.getReceipt("drover-groups", "one")).toEqual(first);
    expect(await store.getReceipt("drover-groups", `one ${WEB}`)).toEqual(second);
  });

  test("a record in a newer format can be neither read nor overwritten", async () => {
    const before = await store.save(record(), undefined);
    await beneath.setFormat(RECORD_FORMAT + 1);
    const newer = await beneath.document();

    expect(await store.save(record(), before)).toBeUndefined();
    expect(await store.save(record(), undefined)).toBeUndefined();
    await expect(store.load(WEB)).rejects.toThrow(NewerFormatError);
    expect(await beneath.document()).toEqual(newer);
  });

  test("a format that no release wrote is an error, never taken for today's", async () => {
    await store.save(record(), undefined);
    await beneath.setFormat(0);

    await expect(store.load(WEB)).rejects.toThrow(/format 0, which no release wrote/);
  });

  test("a save stamps today's format, whatever the record says", async () => {
    await store.save(record({ format: 0 }), undefined);

    expect(await beneath.formats()).toEqual(new Set([RECORD_FORMAT]));
    expect((await store.load(WEB)).record).toEqual(record());
  });

  test("a record in format 1 is upgraded as it is loaded, and rewritten only by a save", async () => {
    await beneath.fillWithFormat1();
    const untouched = await beneath.document();
    for (const { record: json } of storedGroups()) expect((await store.load(json.group)).record).toEqual(upgrade(json));
    expect(await beneath.document()).toEqual(untouched);

    for (const { summary } of storedGroups()) {
      const loaded = await store.load(summary.group);
      await store.save(loaded.record, loaded.version);
      expect((await store.load(summary.group)).record).toEqual(loaded.record);
    }
    expect(await beneath.formats()).toEqual(new Set([RECORD_FORMAT]));
  });

  test("summaries cover a project or all of them, tombstones included", async () => {
    const intent = { ...record().intent, deletion: { at: 1, orphan: false, finishedAt: 2 } };
    const records = [record({ dueAt: 9 }), record({ intent }, "tools/us-east1-b/ci")];
    for (const each of records) await store.save(each, undefined);

    expect(await store.summaries()).toEqual(records.map(summarize));
    expect(await store.summaries("tools")).toEqual([summarize(records[1])]);
  });

  test("due groups come earliest first, are counted by quota, and leave when nothing is due", async () => {
    const dueAt = {
      "p/us-east1/late": 30,
      "p/us-east1-b/now": 20,
      "p/us-west1/first": 0,
      "p/us-east1/never": undefined,
    };
    for (const [group, at] of Object.entries(dueAt)) await store.save(record({ dueAt: at }, group), undefined);
    const due = async () => (await store.due(20)).map(({ group }) => group);

    expect(await due()).toEqual(["p/us-west1/first", "p/us-east1-b/now"]);
    expect([await store.countDue("p/us-east1", 20), await store.countDue("p/us-east1", 30)]).toEqual([1, 2]);

    await store.save(record({}, "p/us-west1/first"), (await store.load("p/us-west1/first")).version);
    expect(await due()).toEqual(["p/us-east1-b/now"]);
  });

  test("the latest heartbeat is kept", async () => {
    expect(await store.getHeartbeat()).toBeUndefined();
    await store.setHeartbeat({ tickAt: 1, scannedAt: 1, round: 1 });
    await store.setHeartbeat({ tickAt: 2, scannedAt: 1, round: 1 });

    expect(await store.getHeartbeat()).toEqual({ tickAt: 2, scannedAt: 1, round: 1 });
  });

  test("a record of 4,000 VMs comes back whole as it grows, changes and shrinks", async () => {
    let version: string | undefined;
    for (const next of [record(), largeRecord(4000), largeRecord(4000, "changed"), largeRecord(2)]) {
      version = await store.save(next, version);
      expect(JSON.stringify(await store.load(WEB))).toBe(JSON.stringify({ record: next, version }));
    }
  });
}

describe("the memory store", () => {
  const databases = [];
  const document = () => databases.at(-1).read(WEB);

  storeContract(
    () => {
      databases.push(memoryDatabase());
      return memoryStore(databases.at(-1));
    },
    {
      document,
      formats: () => new Set([JSON.parse(document().json).format]),
      fillWithFormat1: () => fillMemory(databases.at(-1)),
      setFormat(format) {
        const { json, summary, version } = document();
        databases.at(-1).write({ json: JSON.stringify({ ...JSON.parse(json), format }), summary }, version);
      },
    },
  );
});

describeWithEmulators("the Firestore store", () => {
  let emulator: GoogleEmulator;
  const databases = [];
  const firestore = () => databases.at(-1);
  const web = () => firestore().doc("groups/shop-prod~us-central1~web");
  const document = async () => (await web().get()).data();
  const parts = async () => (await firestore().collection("parts").get()).docs;

  beforeAll(async () => {
    emulator = await startGoogleEmulator("firestore");
  });
  afterAll(async () => {
    await Promise.all(databases.map((database) => database.terminate()));
    await emulator?.stop();
  });

  storeContract(
    () => {
      databases.push(emulatedFirestore(emulator.host, `test-${databases.length}`));
      return firestoreStore(firestore());
    },
    {
      document,
      fillWithFormat1: () => fillFirestore(firestore()),
      async formats() {
        const { format, record } = await document();
        return new Set([format, JSON.parse(record.rest).format]);
      },
      async setFormat(format) {
        const rest = JSON.parse((await document()).record.rest);
        await web().update({ format, "record.rest": JSON.stringify({ ...rest, format }) });
      },
    },
  );

  test("parts fit a document, are written once, and go with their last use", async () => {
    const store = firestoreStore(firestore());
    const stamps = async () => (await parts()).map((part) => [part.id, part.updateTime.valueOf()]);
    let version = await store.save(largeRecord(4000), undefined);
    const written = await stamps();
    expect(written).toHaveLength(5);
    for (const part of await parts()) expect(part.get("data").length).toBeLessThan(1_000_000);

    version = await store.save({ ...largeRecord(4000), generation: 2 }, version);
    expect(await stamps()).toEqual(written);

    await store.save(record(), version);
    expect(await parts()).toEqual([]);
  });

  test("a save that loses its race neither adds nor deletes a part", async () => {
    const store = firestoreStore(firestore());
    const stale = await store.save(largeRecord(100), undefined);
    await store.save({ ...largeRecord(100), generation: 1 }, stale);

    expect(await store.save(largeRecord(100, "other"), stale)).toBeUndefined();

    expect(await parts()).toHaveLength(1);
    expect((await store.load(WEB)).record.intent.instances).toEqual(largeRecord(100).intent.instances);
  });

  test("a load is whole though a save deletes its parts halfway through", async () => {
    const store = firestoreStore(firestore());
    const version = await store.save(largeRecord(100), undefined);
    const readParts = firestore().runTransaction.bind(firestore());
    vi.spyOn(firestore(), "runTransaction").mockImplementationOnce(async (...args) => {
      await store.save(record(), version);
      return readParts(...args);
    });

    expect(await store.load(WEB)).toEqual({ record: largeRecord(100), version });
    expect(await parts()).toEqual([]);
  });

  test("a lost part is an error, never a group with no configs", async () => {
    const store = firestoreStore(firestore());
    await store.save(largeRecord(100), undefined);
    await (await parts())[0].ref.delete();

    await expect(store.load(WEB)).rejects.toThrow(/lacks its part/);
  });

  test("a receipt carries the time at which it may expire", async () => {
    await firestoreStore(firestore()).addReceipt(receipt("one"));

    const [stored] = (await firestore().collection("receipts").get()).docs;
    expect(stored.get("expireAt").toMillis()).toBe(5 + RECEIPT_LIFETIME_MS);
  });
});
