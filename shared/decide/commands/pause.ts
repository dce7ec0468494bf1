import { announce } from "../../model/base-record.ts";
import type { GroupRecord } from "../../model/record.ts";
import { isActive, rollbackOf } from "../../model/rollout-state.ts";
import { accept, superseded, type Times, type Verdict } from "../../model/verdict.ts";
import { isPaused } from "../group/permissions.ts";

export function setPause(record: GroupRecord, paused: boolean, { at, now }: Times): Verdict {
  if (at < (record.intent.pause?.at ?? at)) return superseded("a newer pause or resume");
  const message = paused ? "the group is paused" : "the group is no longer paused";
  if (isPaused(record) !== paused) {
    announce(record, now, {
      type: paused ? "group.paused" : "group.resumed",
      reason: paused ? "Paused" : "Resumed",
      message,
    });
  }
  record.intent.pause = { at, paused };
  if (paused) return accept(message);
  if (record.intent.deletion) return accept(`${message}, and its delete goes ahead`);
  const { current } = record.rollouts;
  return accept(message, isActive(current) && !rollbackOf(current) ? current.revision : undefined);
}
