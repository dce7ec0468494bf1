import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { explainedStore } from "../../cli/backend/cloud-errors.ts";
import { emulatedFirestore } from "../../sandbox/emulators/emulated-firestore.ts";
import { type GoogleEmulator, startGoogleEmulator } from "../../sandbox/emulators/google-emulator.ts";
import { firestoreStore } from "../../shared/google/firestore/store.ts";
import { RECORD_FORMAT } from "../../shared/model/record.ts";
import { keyOf, plain } from "../support/busy-fleet.ts";
import { sandboxWith } from "../support/cloud.ts";
import { dashboardOn, shows, withChromium } from "../support/dashboard.ts";
import { describeWithEmulators } from "../support/emulators.ts";
import { firestoreProxy } from "../support/firestore-proxy.ts";
import { describeWithTools } from "../support/real-clients.ts";

describeWithTools(["chromium"], "the dashboard", () =>
  describeWithEmulators("on the Firestore emulator", () => {
    let emulator: GoogleEmulator;
    const openPage = withChromium();
    let databases = 0;
    beforeAll(async () => {
      emulator = await startGoogleEmulator("firestore");
    }, 300_000);
    afterAll(() => emulator?.stop());

    /** A database of settled groups, and a page that shows it at the pace of a deployment. */
    async function fleetOf(size) {
      const proxy = await firestoreProxy(emulator.host);
      const name = `fleet-${++databases}`;
      const [direct, proxied] = [emulator.host, proxy.host].map((host) => emulatedFirestore(host, name));
      const store = firestoreStore(direct);
      const settled = (await sandboxWith(plain("web"))).recordOf("web");
      for (let index = 0; index < size; index++)
        await store.save({ ...settled, group: keyOf(`web-${index}`) }, undefined);
      await store.setHeartbeat({ format: RECORD_FORMAT, tickAt: Date.now(), scannedAt: 0, round: 0 });

      const read = explainedStore(firestoreStore(proxied), `the Firestore database ${name}`);
      const spies = { load: vi.spyOn(read, "load"), list: vi.spyOn(read, "listGroups") };
      const dashboard = await dashboardOn({ store: read, now: async () => Date.now() }, { refreshMs: 5000 });
      onTestFinished(async () => {
        await dashboard.close();
        proxy.close();
        await Promise.all([direct.terminate(), proxied.terminate()]);
      });
      const page = await openPage(dashboard.url, { expectErrors: true });
      await page.goto(dashboard.url);
      await shows(page.getByRole("banner"), "Live");
      return { page, proxy, store, direct, ...spies };
    }

    test("1,000 groups are drawn with no record loaded, and a change to one is read alone", {
      timeout: 300_000,
    }, async () => {
      const { page, store, load, list } = await fleetOf(1000);
      await shows(page.getByRole("status"), "1–50 of 1,000");
      await expect.poll(() => list.mock.settledResults.at(-1).value?.groups.length, { timeout: 60_000 }).toBe(0);
      list.mockClear();

      const { record, version } = await store.load(keyOf("web-0"));
      await store.save({ ...record, intent: { ...record.intent, pause: { at: 1, paused: true } } }, version);

      await shows(page.getByRole("row", { name: "web-0 " }), "Paused");
      // They are five seconds apart.
      expect(list.mock.calls.length).toBeLessThanOrEqual(2);
      expect(list.mock.settledResults.flatMap(({ value }) => value?.groups ?? []).length).toBeLessThanOrEqual(2);
      expect(load).not.toHaveBeenCalled();
    });

    test("a record in a newer format is named, and its old row goes", { timeout: 120_000 }, async () => {
      const { page, direct } = await fleetOf(2);

      await direct
        .doc(`groups/${keyOf("web-1").replaceAll("/", "~")}`)
        .update({ format: RECORD_FORMAT + 1, savedAt: new Date() });

      await shows(page.getByRole("alert"), /web-1 cannot be read: .*upgrade/i);
      expect(await page.locator("tbody .name").allInnerTexts()).toEqual(["web-0"]);
    });

    test.each([
      [
        "denied permission",
        { status: 7, message: "Missing or insufficient permissions." },
        /may not use .* roles\/datastore.viewer/,
      ],
      [
        "expired credentials",
        { status: 16, message: "Request had invalid authentication credentials." },
        /have expired. Run `gcloud auth/,
      ],
      ["slow reads", { delayMs: 9000 }, /database is slow/],
    ])(
      "%s gives a notice, nothing is called live meanwhile, and it recovers",
      { timeout: 180_000 },
      async (_, trouble, notice) => {
        const { page, proxy } = await fleetOf(2);

        proxy.trouble = trouble;

        await shows(page.getByRole("alert"), notice, 60_000);
        for (let looks = 0; looks < 8; looks++, await page.waitForTimeout(1000)) {
          expect(await page.getByRole("banner").innerText()).toMatch(/Out of date, read \d+s ago/);
        }
        proxy.trouble = undefined;
        await shows(page.getByRole("banner"), "Live", 60_000);
      },
    );
  }),
);
