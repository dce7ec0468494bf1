import { afterAll, beforeAll, expect, test } from "vitest";
import { emulatedFirestore } from "../../sandbox/emulators/emulated-firestore.ts";
import { startGoogleEmulator } from "../../sandbox/emulators/google-emulator.ts";
import { describeGroup, describeHistory } from "../../shared/decide/views/describe.ts";
import type { Store } from "../../shared/engine/ports.ts";
import { firestoreStore } from "../../shared/google/firestore/store.ts";
import { summarize } from "../../shared/model/summary.ts";
import { describeWithEmulators } from "../support/emulators.ts";
import { documentsIn, fillFirestore } from "../support/format-1.ts";

describeWithEmulators("a database written in format 1", () => {
  let store: Store;
  let close = async () => {};
  const recordOf = async (group) => (await store.load(group)).record;

  beforeAll(async () => {
    const emulator = await startGoogleEmulator("firestore");
    const firestore = emulatedFirestore(emulator.host);
    close = () => firestore.terminate().finally(emulator.stop);
    store = firestoreStore(firestore);
    await fillFirestore(firestore);
  });
  afterAll(() => close());

  test("a rollout is still at its gate, with its history", async () => {
    const web = await recordOf("shop-prod/us-central1/web");

    expect(describeGroup(web).status).toMatchObject({
      rollout: { phase: "AwaitingApproval" },
      templatesInUse: { v1: 3, v2: 1 },
    });
    expect(
      describeHistory(web)
        .map(({ template }) => template)
        .sort(),
    ).toEqual(["v1", "v2"]);
  });

  test("a stateful group has every config and VM from its parts", async () => {
    const { spec, status } = describeGroup(await recordOf("shop-prod/us-central1-a/db"));

    expect(Object.keys(documentsIn("parts"))).toHaveLength(2);
    expect(Object.keys(spec.instances)).toHaveLength(250);
    expect(spec.instances["db-249"].preservedState.disks.data.source).toBe("db-249-data");
    expect(status.instances.filter(({ ready }) => ready)).toHaveLength(250);
  });

  test("each summary matches its record, and the deleted group is a tombstone", async () => {
    const summaries = await store.summaries("shop-prod");

    expect(summaries.map(({ deleted }) => deleted).sort()).toEqual([false, false, true]);
    for (const summary of summaries)
      expect(summarize(await recordOf(summary.group))).toEqual({ ...summary, labels: {} });
  });

  test("a receipt and the heartbeat are found where they were put", async () => {
    expect(await store.getReceipt("drover-rollouts", "release-v2")).toMatchObject({
      accepted: true,
      type: "rollout.start",
    });
    expect(await store.getHeartbeat()).toMatchObject({ tickAt: Date.parse("2027-01-04T12:50:00Z") });
  });
});
