// These documents are what a deployment holds when it is upgraded. If a test fails, mend the code and not the fixture.
// A released format never changes, so nothing here uses product code to read one.
import { existsSync, readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";

export const STORED_COLLECTIONS = ["groups", "parts", "pipelines", "receipts", "journal", "system"];

const withoutNulls = (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));

function untagged(_name, value) {
  if (value?.bytesValue) return Buffer.from(value.bytesValue, "base64");
  return value?.timestampValue ? new Date(value.timestampValue) : value;
}

/** Reads what scripts/format-fixture.ts wrote for one format. */
export function storedFixture(format: number) {
  const pathOf = (name) => `test/fixtures/format-${format}/${name}.json`;
  /** Empty for a collection that came with a later format. */
  const documentsIn = (collection) =>
    existsSync(pathOf(collection)) ? JSON.parse(readFileSync(pathOf(collection), "utf8"), untagged) : {};

  /** Each group's record, summary and row, just as they were written. */
  function storedGroups() {
    const allParts = documentsIn("parts");
    return Object.entries(documentsIn("groups")).map(([id, document]) => {
      const { record, parts, row, format: _format, savedAt: _savedAt, ...summary } = document;
      const section = (name) =>
        JSON.parse(
          record[name] ?? gunzipSync(Buffer.concat(parts[name].map((part) => allParts[`${id}~${part}`].data))),
        );
      const [rest, instances] = [section("rest"), section("instances")];
      const placed =
        format === 1
          ? { instances }
          : { intent: { ...rest.intent, instances }, live: { ...rest.live, roster: section("roster") } };
      return {
        record: { ...rest, ...placed, status: { ...rest.status, instances: section("vms") } },
        summary: withoutNulls(summary),
        row: row && JSON.parse(row),
      };
    });
  }

  const storedPipelines = () =>
    Object.values(documentsIn("pipelines")).map(({ record, format: _format, savedAt: _savedAt, ...summary }) => ({
      record: JSON.parse(gunzipSync(record)),
      summary: withoutNulls(summary),
    }));
  const storedReceipts = () => Object.values(documentsIn("receipts")).map(({ receipt }) => JSON.parse(receipt));
  /** Oldest first. */
  const storedJournal = () => Object.values(documentsIn("journal")).map(({ entry }) => JSON.parse(entry));

  /** One at a time, since the journal goes by the order of its commits. */
  async function fillFirestore(firestore) {
    for (const collection of STORED_COLLECTIONS) {
      for (const [id, fields] of Object.entries(documentsIn(collection)))
        await firestore.doc(`${collection}/${id}`).set(fields);
    }
  }

  /** With all but the journal, which no decision reads. */
  async function fillMemory(database) {
    for (const { record, summary } of storedGroups())
      database.write({ json: JSON.stringify(record), summary }, undefined);
    for (const { record } of storedPipelines()) await database.pipelines.save(record, undefined);
    for (const receipt of storedReceipts()) await database.addReceipt(receipt);
    await database.setHeartbeat(documentsIn("system").heartbeat);
  }

  return {
    documentsIn,
    storedGroups,
    storedPipelines,
    storedReceipts,
    storedJournal,
    fillFirestore,
    fillMemory,
    computeHistory: () => JSON.parse(gunzipSync(readFileSync(`${pathOf("compute-history")}.gz`))),
  };
}
