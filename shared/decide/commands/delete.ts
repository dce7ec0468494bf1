import type { CommandOf } from "../../model/commands.ts";
import { isTombstone } from "../../model/intent.ts";
import { hasBorrowed, withoutConfirmations } from "../../model/live-group.ts";
import { newRecord } from "../../model/new-record.ts";
import type { GroupRecord } from "../../model/record.ts";
import { hasBegun } from "../../model/rollout-state.ts";
import { accept, refuse, superseded, type Times, type Verdict } from "../../model/verdict.ts";
import { isPaused, permits } from "../group/permissions.ts";
import { supersede } from "../rollout/history.ts";

export function deleteGroup(record: GroupRecord, command: CommandOf<"group.delete">, { at }: Times): Verdict {
  const { intent } = record;
  if (at < intent.at) return superseded("a newer apply");
  // A delete takes every part of the intent with it, so it loses to a newer command for any of them.
  const partsSetAt = [
    intent.templateAt,
    record.rollouts.current?.requestedAt,
    intent.override?.at,
    ...Object.values(intent.instances).map((one) => one.at),
  ];
  if (partsSetAt.some((setAt = at) => at < setAt)) return superseded("a newer command");
  const orphan = command.orphan || !permits(intent, "Delete");
  if (!orphan && !command.allowDestroy) {
    const fix = 'send it with --allow-destroy ("allowDestroy": true), or use --orphan to leave the group running';
    return refuse("NeedsAllowDestroy", `this destroys the group and its VMs; ${fix}`);
  }
  intent.deletion = { at: Math.max(at, intent.deletion?.at ?? at), orphan };
  const caveat = hasBorrowed(record.live) ? "; what a schedule, override or rollout has changed is not put back" : "";
  if (orphan) {
    const why = command.orphan ? "" : ", as spec.management.policies does not allow Delete";
    return accept(`Drover has let the group go and leaves it as it is${why}${caveat}`);
  }
  if (!intent.spec.manager) return accept(`the group is not Drover's, so only an autoscaler of Drover's goes${caveat}`);
  return accept(
    isPaused(record) ? "the group is paused, and is deleted once it is resumed" : "the group is being deleted",
  );
}

/** An apply calls off a delete that has not been sent. After one that has, it starts afresh, behind that call. */
export function withDeletionCalledOff(record: GroupRecord, now: number): GroupRecord {
  const { group, generation, outbox, calls, live, rollouts } = record;
  const { deletion, ...intent } = record.intent;
  if (!deletion) return record;
  if (!isTombstone(record) && calls.action?.method !== "delete") return { ...record, intent };

  // Should the group survive, what Drover had taken over, taken down or half released must still be put right.
  const blank = newRecord(group);
  const wasCutShort = hasBegun(rollouts);
  supersede(rollouts, now, "the group was to be deleted");
  return {
    ...blank,
    generation,
    outbox,
    intent: { ...blank.intent, at: deletion.at },
    calls: { ...blank.calls, action: calls.action, ownOperations: calls.ownOperations },
    live: { ...withoutConfirmations(live), roster: blank.live.roster, creating: undefined },
    rollouts: wasCutShort ? { revisions: rollouts.revisions, begun: true } : blank.rollouts,
  };
}
