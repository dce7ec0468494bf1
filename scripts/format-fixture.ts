// Writes test/fixtures/format-N: the Firestore documents that this release stores for a small fleet in mid-flight.
// Run it once for each new RECORD_FORMAT. Later releases must still open every fixture, so none is ever written again.
import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { gzipSync } from "node:zlib";
import { type QueryDocumentSnapshot, Timestamp } from "@google-cloud/firestore";
import { emulatedFirestore } from "../sandbox/emulators/emulated-firestore.ts";
import { startGoogleEmulator } from "../sandbox/emulators/google-emulator.ts";
import { World } from "../sandbox/world.ts";
import type { Store } from "../shared/engine/ports.ts";
import { COLLECTIONS } from "../shared/google/firestore/layout.ts";
import { firestoreStore } from "../shared/google/firestore/store.ts";
import { RECORD_FORMAT } from "../shared/model/record.ts";
import { type ComputeHistory, noteIdentity, notingWrites } from "./format-fixture/compute-history.ts";
import { playStory, STORY_START } from "./format-fixture/story.ts";

async function play(store: Store): Promise<ComputeHistory> {
  const identities: ComputeHistory["identities"] = {};
  const writes: ComputeHistory["writes"] = [];
  const world: World = new World({
    startTime: STORY_START,
    store,
    onVmChange: (change) => noteIdentity(identities, change),
    onHandlerError: (error) => {
      throw error;
    },
  });
  Object.assign(world.apis, { transport: notingWrites(world.apis.transport, writes, () => world.now) });
  await playStory(world);
  return { startedAt: STORY_START, endedAt: world.now, writes, identities };
}

/** JSON has neither bytes nor times. `savedAt` comes from the emulator's clock, and would differ in each run. */
function fieldsOf(doc: QueryDocumentSnapshot, savedAt: number): Record<string, unknown> {
  const tagged = (name: string, value: unknown): unknown => {
    if (value instanceof Uint8Array) return { bytesValue: Buffer.from(value).toString("base64") };
    if (!(value instanceof Timestamp)) return value;
    return { timestampValue: new Date(name === "savedAt" ? savedAt : value.toMillis()).toISOString() };
  };
  return Object.fromEntries(Object.entries(doc.data()).map(([name, value]) => [name, tagged(name, value)]));
}

/** An entry's id is random and means nothing, but the order of the commits does. */
function numbered(entries: QueryDocumentSnapshot[]): [string, QueryDocumentSnapshot][] {
  return entries
    .toSorted((a, b) => a.createTime.valueOf().localeCompare(b.createTime.valueOf()) || a.get("place") - b.get("place"))
    .map((doc, index) => [`entry-${index + 1}`, doc]);
}

const folder = new URL(`../test/fixtures/format-${RECORD_FORMAT}/`, import.meta.url);
if (existsSync(folder))
  throw new Error(`Format ${RECORD_FORMAT} has its fixture. If it is unreleased, delete that first.`);

function write(name: string, value: unknown): Promise<void> {
  return writeFile(new URL(`${name}.json`, folder), `${JSON.stringify(value, null, 2)}\n`);
}

const emulator = await startGoogleEmulator("firestore");
const firestore = emulatedFirestore(emulator.host);
try {
  const history = await play(firestoreStore(firestore));
  await mkdir(folder, { recursive: true });
  await writeFile(new URL("compute-history.json.gz", folder), gzipSync(JSON.stringify(history)));
  for (const collection of Object.values(COLLECTIONS)) {
    const { docs } = await firestore.collection(collection).get();
    const named = collection === COLLECTIONS.journal ? numbered(docs) : docs.map((doc) => [doc.id, doc] as const);
    await write(collection, Object.fromEntries(named.map(([id, doc]) => [id, fieldsOf(doc, history.endedAt)])));
  }
} finally {
  await firestore.terminate();
  await emulator.stop();
}
