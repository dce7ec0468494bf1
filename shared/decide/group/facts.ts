import type { GroupId } from "../../manifest/group-id.ts";
import type { Cause } from "../../model/cause.ts";
import type { GroupRecord, ReadonlyRecord } from "../../model/record.ts";
import type { Snapshot } from "./observed.ts";

/** All that a pass knows: what it read, and the record. Every stage after `advance` has this, and can only read it. */
export interface Facts extends Readonly<Snapshot> {
  readonly record: ReadonlyRecord;
  readonly group: GroupId;
  readonly now: number;
  /** The last call failed or was never sent: the VMs that were ordered at this time may not have been. */
  readonly failedOrderAt?: number;
  /** The group was there at the last look, and someone else has deleted it. */
  readonly vanished?: boolean;
  /** Why the release that was asked for cannot start. */
  readonly releaseRefusal?: Cause;
}

/** What `advance` works on. Its record is the pass's own copy, and a function that takes a draft may change that. */
export interface Draft extends Facts {
  readonly record: GroupRecord;
}

/** Brings the next pass forward to this time. */
export function lookAgainAt({ record, now }: Draft, at: number | undefined): void {
  record.dueAt = earliest(now, [record.dueAt, at]);
}

/** The first of these times, but not before `now`. */
export function earliest(now: number, times: (number | undefined)[]): number | undefined {
  const first = times.reduce<number>((soonest, at = Infinity) => Math.min(soonest, at), Infinity);
  return first === Infinity ? undefined : Math.max(now, first);
}
