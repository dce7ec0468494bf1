import type { Records, Stored } from "../ports.ts";

const MAX_TRIES = 5;

/** Makes a small change to whatever the record now is. It gives up quietly: the next pass can do without it. */
export async function amend<Saved>(
  records: Records<Saved>,
  key: string,
  start: Stored<Saved>,
  change: (record: Saved) => Saved | undefined,
): Promise<Stored<Saved>> {
  let stored = start;
  for (let tries = 0; tries < MAX_TRIES; tries += 1) {
    const record = change(stored.record);
    if (!record) break;
    const version = await records.save(record, stored.version);
    if (version) return { record, version };
    stored = (await records.load(key)) ?? stored;
  }
  return stored;
}
