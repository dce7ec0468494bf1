import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";

// These documents are what a deployment holds when it is upgraded. If a test fails, mend the code and not the fixture.
export const documentsIn = (collection) =>
  JSON.parse(readFileSync(`test/fixtures/format-1/${collection}.json`, "utf8"), (_name, value) => {
    if (value?.bytesValue) return Buffer.from(value.bytesValue, "base64");
    return value?.timestampValue ? new Date(value.timestampValue) : value;
  });

export async function fillFirestore(firestore) {
  for (const collection of ["groups", "parts", "receipts", "system"]) {
    for (const [id, fields] of Object.entries(documentsIn(collection)))
      await firestore.doc(`${collection}/${id}`).set(fields);
  }
}

/** Each group's record and summary, just as they were written. Format 1 never changes, so this uses no product code. */
export function storedGroups() {
  const allParts = documentsIn("parts");
  return Object.entries(documentsIn("groups")).map(([id, { record, parts, format: _format, ...fields }]) => {
    const unzip = (names) => gunzipSync(Buffer.concat(names.map((name) => allParts[`${id}~${name}`].data)));
    const [rest, instances, vms] = ["rest", "instances", "vms"].map((section) =>
      JSON.parse(record[section] ?? unzip(parts[section])),
    );
    return {
      record: { ...rest, instances, status: { ...rest.status, instances: vms } },
      summary: Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null)),
    };
  });
}

export async function fillMemory(database) {
  for (const { record, summary } of storedGroups())
    database.write({ json: JSON.stringify(record), summary }, undefined);
  for (const { receipt } of Object.values(documentsIn("receipts"))) await database.addReceipt(JSON.parse(receipt));
  await database.setHeartbeat(documentsIn("system").heartbeat);
}
