import type { GroupKey } from "../manifest/group-id.ts";
import { DAY } from "../time/duration.ts";
import type { Command, CommandTopic } from "./commands.ts";

/** As long as Pub/Sub keeps a message, so that no redelivery outlives its receipt. */
export const RECEIPT_LIFETIME_MS = 7 * DAY;

/** Names the record that a receipt or a log entry is about. */
export interface Subject {
  group?: GroupKey;
}

export interface Receipt extends Subject {
  topic: CommandTopic;
  id: string;
  /** An earlier command, for another group, had this id. */
  sharesId?: true;
  accepted: boolean;
  /** One word, such as `Accepted`, `Invalid`, `Superseded` or `NeedsAllowDestroy`. */
  reason: string;
  message: string;
  at: number;
  type?: Command["type"];
  /** The record's generation that holds this command. */
  generation?: number;
  /** The rollout that this command started or acted on. */
  revision?: number;
}

/** What a receipt is stored under, within its topic. No id has a space in it. */
export function receiptKey({ id, group, sharesId }: Pick<Receipt, "id" | "group" | "sharesId">): string {
  return sharesId ? `${id} ${group}` : id;
}
