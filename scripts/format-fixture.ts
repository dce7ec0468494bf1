// Writes test/fixtures/format-N: the Firestore documents that this release stores for a few realistic groups.
// Run it once for each new RECORD_FORMAT. Later releases must still open every fixture, so none is ever written again.
import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { Timestamp } from "@google-cloud/firestore";
import { emulatedFirestore } from "../sandbox/emulators/emulated-firestore.ts";
import { startGoogleEmulator } from "../sandbox/emulators/google-emulator.ts";
import { World } from "../sandbox/world.ts";
import { COLLECTIONS } from "../shared/google/firestore/layout.ts";
import { firestoreStore } from "../shared/google/firestore/store.ts";
import { groupId } from "../shared/manifest/group-id.ts";
import type { Spec } from "../shared/manifest/types.ts";
import { type IntentCommand, topicOf } from "../shared/model/commands.ts";
import { RECORD_FORMAT } from "../shared/model/record.ts";
import { MINUTE } from "../shared/time/duration.ts";

const WEB = "shop-prod/us-central1/web";
const DB = "shop-prod/us-central1-a/db";
const OLD = "shop-prod/us-central1-a/old";

function apply(group: string, spec: Spec): IntentCommand {
  return { type: "group.apply", manifest: { apiVersion: "drover/v1", kind: "Group", metadata: groupId(group), spec } };
}

/** Leaves `web` waiting at a gate, `db` large enough to need parts, and `old` a tombstone. */
async function play(world: World): Promise<void> {
  async function send(id: string, command: IntentCommand): Promise<void> {
    world.publishJson(topicOf(command.type), { ...command, id });
    await world.advance(10 * MINUTE);
  }
  const autoHealingPolicies = [{ healthCheck: "alive", initialDelaySec: 120 }];
  const disk = (name: string): object => ({ preservedState: { disks: { data: { source: `${name}-data` } } } });
  const names = Array.from({ length: 250 }, (_, index) => `db-${index}`);

  await send(
    "create-web",
    apply(WEB, {
      manager: { instanceTemplate: "v1", targetSize: 4, autoHealingPolicies },
      rollout: { steps: [{ canary: 1 }, { bake: "2m" }, { approve: true }] },
    }),
  );
  await send(
    "create-db",
    apply(DB, {
      manager: { instanceTemplate: "db-v1", autoHealingPolicies },
      instances: Object.fromEntries(names.map((name) => [name, disk(name)])),
    }),
  );
  await send("create-old", apply(OLD, { manager: { instanceTemplate: "v1", targetSize: 1 } }));
  await send("delete-old", { type: "group.delete", group: OLD, allowDestroy: true });
  await send("release-v2", { type: "rollout.start", group: WEB, template: "v2" });
}

/** JSON has neither bytes nor times. */
function tagged(value: unknown): unknown {
  if (value instanceof Uint8Array) return { bytesValue: Buffer.from(value).toString("base64") };
  if (value instanceof Timestamp) return { timestampValue: value.toDate().toISOString() };
  return value;
}

const folder = new URL(`../test/fixtures/format-${RECORD_FORMAT}/`, import.meta.url);
if (existsSync(folder))
  throw new Error(`Format ${RECORD_FORMAT} has its fixture. If it is unreleased, delete that first.`);

const emulator = await startGoogleEmulator("firestore");
const firestore = emulatedFirestore(emulator.host);
try {
  await play(new World({ startTime: Date.parse("2027-01-04T12:00:00Z"), store: firestoreStore(firestore) }));
  await mkdir(folder, { recursive: true });
  for (const collection of Object.values(COLLECTIONS)) {
    const { docs } = await firestore.collection(collection).get();
    const documents = docs.map((doc) => {
      const fields = Object.entries(doc.data()).map(([name, value]) => [name, tagged(value)]);
      return [doc.id, Object.fromEntries(fields)];
    });
    await writeFile(
      new URL(`${collection}.json`, folder),
      `${JSON.stringify(Object.fromEntries(documents), null, 2)}\n`,
    );
  }
} finally {
  await firestore.terminate();
  await emulator.stop();
}
