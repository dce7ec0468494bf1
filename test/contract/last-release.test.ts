import type { Firestore } from "@google-cloud/firestore";
import { afterAll, beforeAll, expect, test } from "vitest";
import { emulatedFirestore } from "../../sandbox/emulators/emulated-firestore.ts";
import { startGoogleEmulator } from "../../sandbox/emulators/google-emulator.ts";
import { jsonMessage, pushEventOf } from "../../sandbox/memory/topics.ts";
import { firestoreStore } from "../../shared/google/firestore/store.ts";
import { TOPICS } from "../../shared/model/commands.ts";
import { RECORD_FORMAT } from "../../shared/model/record.ts";
import { describeWithEmulators } from "../support/emulators.ts";
import { fillFirestore } from "../support/format-1.ts";
import { importLastRelease, missingHistory } from "../support/last-release.ts";

const WEB = "shop-prod/us-central1/web";
const DB = "shop-prod/us-central1-a/db";
/** By then `web` is due, and so is a scan. */
const NOW = Date.parse("2027-01-04T13:00:00Z");
const missing = missingHistory();

describeWithEmulators("the last release, on records in a later format", () => {
  let firestore: Firestore;
  let close = async () => {};

  beforeAll(async () => {
    if (missing) return;
    const emulator = await startGoogleEmulator("firestore");
    firestore = emulatedFirestore(emulator.host);
    close = () => firestore.terminate().finally(emulator.stop);
  });
  afterAll(() => close());

  async function saveInLaterFormat(group, releasedFormat) {
    const store = firestoreStore(firestore);
    const { record, version } = await store.load(group);
    await store.save(record, version);
    // While today's format is the released one, only its number can be later.
    if (RECORD_FORMAT === releasedFormat)
      await firestore.doc(`groups/${group.replaceAll("/", "~")}`).update({ format: releasedFormat + 1 });
  }

  async function documents() {
    const collections = await Promise.all(["groups", "parts"].map((name) => firestore.collection(name).get()));
    return collections.flatMap(({ docs }) => docs.map((doc) => [doc.ref.path, doc.updateTime.valueOf(), doc.data()]));
  }

  test("refuses commands, wake-ups and the tick's work, and leaves them whole", async ({ skip }) => {
    skip(missing !== undefined, missing);
    const released = await importLastRelease({ withFirestore: true });
    await fillFirestore(firestore);
    for (const group of [WEB, DB]) await saveInLaterFormat(group, released.RECORD_FORMAT);
    const before = await documents();

    const [calls, wakeups, errors] = [[], [], []];
    const ports = {
      store: released.firestoreStore(firestore),
      compute: released.computeAdapter(async ({ path }) => {
        calls.push(path);
        return { status: 200, body: {} };
      }),
      messenger: { wake: async (sent) => wakeups.push(...sent) },
      log: { info() {}, warn() {}, error: ({ group, reason }) => errors.push(`${reason} ${group}`) },
      settings: { projects: ["shop-prod"], webhookHosts: [], callsPerMinute: 1500 },
      now: () => NOW,
    };
    const deliver = (name, value) => {
      const { topic, create } = released.HANDLERS[name];
      const message = { ...jsonMessage(value), messageId: "1", publishTime: new Date(NOW).toISOString() };
      return create(ports)(pushEventOf({ topic, message }));
    };

    await deliver("rollouts", { type: "rollout.promote", group: WEB, id: "promote" });
    await deliver("groups", { type: "group.delete", group: DB, allowDestroy: true, id: "delete" });
    await deliver("wakeups", { type: "wake", group: WEB, cause: "timer" });
    await deliver("schedules", { type: "tick" });
    // The scan adds its own wake-ups as this goes.
    for (const wakeup of wakeups) await deliver("wakeups", wakeup);

    const refused = { accepted: false, reason: "NewerFormat" };
    expect(await ports.store.getReceipt(TOPICS.rollouts, "promote")).toMatchObject(refused);
    expect(await ports.store.getReceipt(TOPICS.groups, "delete")).toMatchObject(refused);
    expect(errors).toEqual([WEB, WEB, DB].map((group) => `NewerFormat ${group}`));
    expect(calls.filter((path) => !path.includes("/aggregated/"))).toEqual([]);
    expect(before.filter(([path]) => path.startsWith("parts/")).length).toBeGreaterThan(0);
    expect(await documents()).toEqual(before);
  });
});
