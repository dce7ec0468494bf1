import { HANDLERS } from "../../functions/handlers.ts";
import { copy } from "../../sandbox/memory/copy.ts";
import type { MemoryDatabase } from "../../sandbox/memory/database.ts";
import { memoryStore } from "../../sandbox/memory/store.ts";
import type { Store } from "../../shared/engine/ports.ts";
import { computeAdapter } from "../../shared/google/compute/compute.ts";
import { proberAdapter } from "../../shared/google/probes/prober.ts";
import type { GroupRecord } from "../../shared/model/record.ts";
import { type StoredJson, upgrade } from "../../shared/model/upgrade.ts";
import { importLastRelease } from "../support/last-release.ts";

/** The code that an invocation runs. */
export interface Release {
  handlers: typeof HANDLERS;
  computeAdapter: typeof computeAdapter;
  proberAdapter: typeof proberAdapter;
  storeOn(database: MemoryDatabase): Store;
  /** A record that this release saves, as today's store would load it. The simulation looks at no other. */
  asToday(record: StoredJson): GroupRecord;
  /** Whether a handler threw this because a later release has taken its record over. */
  isOvertaken(error: unknown): boolean;
}

export const TODAY: Release = {
  handlers: HANDLERS,
  computeAdapter,
  proberAdapter,
  storeOn: memoryStore,
  asToday: (record) => record as GroupRecord,
  isOvertaken: () => false,
};

export async function lastRelease(): Promise<Release> {
  const released = await importLastRelease();
  return {
    handlers: released.HANDLERS,
    computeAdapter: released.computeAdapter,
    proberAdapter: released.proberAdapter,
    storeOn: ({ read, write, ...database }) => ({
      ...database,
      async load(group) {
        const saved = read(group);
        if (!saved) return undefined;
        const record = JSON.parse(saved.json);
        if (record.format <= released.RECORD_FORMAT) return { record, version: saved.version };
        throw new released.NewerFormatError(`${group} is stored in format ${record.format}`);
      },
      save: async (record, expected, receipt) =>
        write({ json: JSON.stringify(record), summary: released.summarize(record) }, expected, receipt),
    }),
    asToday: (record) => upgrade(copy(record)),
    isOvertaken: (error) => error instanceof released.NewerFormatError,
  };
}
