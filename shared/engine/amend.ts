import type { GroupRecord } from "../model/record.ts";
import type { Store, Stored } from "./ports.ts";

const MOST_TRIES = 5;

/** Makes a small change to whatever the record now is. It gives up quietly: the next pass can do without it. */
export async function amend(
  store: Store,
  start: Stored,
  change: (record: GroupRecord) => GroupRecord | undefined,
): Promise<Stored> {
  let stored = start;
  for (let tries = 0; tries < MOST_TRIES; tries += 1) {
    const record = change(stored.record);
    if (!record) break;
    const version = await store.save(record, stored.version);
    if (version) return { record, version };
    stored = (await store.load(record.group)) ?? stored;
  }
  return stored;
}
