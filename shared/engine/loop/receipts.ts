import { keyOfSubject, type Receipt, receiptKey } from "../../model/receipt.ts";
import type { Store } from "../ports.ts";

/** What a receipt says of its command, whatever became of that. */
export type Heading = Omit<Receipt, "accepted" | "reason" | "message" | "at">;

/**
 * The command's receipt, or else the heading to write it under. The first command with an id has the id's own address,
 * and one for another subject has an address of its own. That is read even if the first is free: it may have expired.
 */
export async function findReceipt(
  store: Pick<Store, "getReceipt">,
  heading: Heading,
): Promise<{ receipt: Receipt } | { free: Heading }> {
  const { topic, id } = heading;
  const subject = keyOfSubject(heading);
  const first = await store.getReceipt(topic, id);
  // A receipt or a command that names no subject may be for any.
  if (first && (subject === undefined || (keyOfSubject(first) ?? subject) === subject)) return { receipt: first };
  const sharing = { ...heading, sharesId: true } as const;
  const own = subject === undefined ? undefined : await store.getReceipt(topic, receiptKey(sharing));
  return own ? { receipt: own } : { free: first ? sharing : heading };
}
