import type { GroupRecord } from "../../shared/model/record.ts";
import type { Saving } from "../../shared/model/status.ts";
import type { Backend } from "../backend/backend.ts";

/** Far more than a group can have in the time that the journal keeps them. */
const MAX_ENTRIES = 1_000_000;

/** The group's savings that ended after `from`, and the one that goes on. */
export async function readSavings(
  { store }: Backend,
  group: string,
  from: number,
  now: number,
): Promise<{ record?: GroupRecord; savings: (Saving & { to: number })[] }> {
  // In this order, a saving that ends between the two reads is found twice, and never missed.
  const record = (await store.load(group))?.record;
  const entries = await store.readJournal({ subject: group, kind: "saving", since: from, limit: MAX_ENTRIES });
  const ended = entries.flatMap(({ saving, at }) => (saving ? { ...saving, to: at } : []));
  const open = record?.status.saving;
  const isOpen = open && !ended.some((one) => one.from === open.from);
  return { record, savings: isOpen ? [...ended, { ...open, to: now }] : ended };
}
