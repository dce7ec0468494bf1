import type { GroupKey } from "../manifest/group-id.ts";
import type { PipelineKey } from "../manifest/pipeline/key.ts";
import { DAY } from "../time/duration.ts";
import type { CommandTopic, CommandType } from "./commands.ts";

/** As long as Pub/Sub keeps a message, so that no redelivery outlives its receipt. */
export const RECEIPT_LIFETIME_MS = 7 * DAY;

/** Names the record that a receipt or a log entry is about. */
export interface Subject {
  group?: GroupKey;
  pipeline?: PipelineKey;
}

/** A group's key has three parts and a pipeline's has two, so they never clash. */
export function keyOfSubject({ group, pipeline }: Subject): string | undefined {
  return group ?? pipeline;
}

export interface Receipt extends Subject {
  topic: CommandTopic;
  id: string;
  /** An earlier command, for another subject, had this id. */
  sharesId?: true;
  accepted: boolean;
  /** One word, such as `Accepted`, `Invalid`, `Superseded` or `NeedsAllowDestroy`. */
  reason: string;
  message: string;
  at: number;
  type?: CommandType;
  /** The record's generation that holds this command. */
  generation?: number;
  /** The rollout or the release that this command started or acted on. */
  revision?: number;
}

/** What a receipt is stored under, within its topic. No id has a space in it. */
export function receiptKey({ id, sharesId, ...subject }: Pick<Receipt, "id" | "sharesId"> & Subject): string {
  return sharesId ? `${id} ${keyOfSubject(subject)}` : id;
}
