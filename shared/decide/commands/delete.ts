import type { CommandOf } from "../../model/commands.ts";
import { departureOf, isTombstone } from "../../model/intent.ts";
import { hasBorrowed, withoutConfirmations } from "../../model/live-group.ts";
import { newRecord } from "../../model/new-record.ts";
import type { GroupRecord } from "../../model/record.ts";
import { hasBegun } from "../../model/rollout-state.ts";
import { accept, refuse, superseded, type Times, type Verdict } from "../../model/verdict.ts";
import { isPaused, permits } from "../group/permissions.ts";
import { supersede } from "../rollout/history.ts";
import { templateSetAt } from "../templates/request.ts";
import { NOT_PUT_BACK, orphanGroup, restoreAndOrphan } from "./orphan.ts";

export function deleteGroup(record: GroupRecord, command: CommandOf<"group.delete">, times: Times): Verdict {
  const { intent } = record;
  const { at } = times;
  if (at < intent.at) return superseded("a newer apply");
  // A delete takes every part of the intent with it, so it loses to a newer command for any of them.
  const partsSetAt = [
    templateSetAt(intent),
    record.rollouts.current?.requestedAt,
    intent.override?.at,
    ...Object.values(intent.instances).map((one) => one.at),
  ];
  if (partsSetAt.some((setAt = at) => at < setAt)) return superseded("a newer command");
  if (command.restore) return restoreAndOrphan(record, times);
  if (command.orphan) return orphanGroup(record, "", times);
  if (intent.handover)
    return refuse("Deleting", "Drover is letting the group go; to delete it, apply its manifest first");
  if (!permits(intent, "Delete"))
    return orphanGroup(record, ", as spec.management.policies does not allow Delete", times);
  if (!command.allowDestroy) {
    const fix = 'send it with --allow-destroy ("allowDestroy": true), or use --orphan to leave the group running';
    return refuse("NeedsAllowDestroy", `this destroys the group and its VMs; ${fix}`);
  }
  intent.deletion = { at: Math.max(at, intent.deletion?.at ?? at), orphan: false };
  const caveat = hasBorrowed(record.live) ? `; ${NOT_PUT_BACK}` : "";
  if (!intent.spec.manager) return accept(`the group is not Drover's, so only an autoscaler of Drover's goes${caveat}`);
  return accept(
    isPaused(record) ? "the group is paused, and is deleted once it is resumed" : "the group is being deleted",
  );
}

/** An apply calls off a delete that has not been sent. After one that has, or a handover, it starts afresh. */
export function withDeletionCalledOff(record: GroupRecord, now: number): GroupRecord {
  const { group, generation, outbox, calls, live, rollouts, copies, status } = record;
  const { deletion, ...intent } = record.intent;
  const departure = departureOf(record.intent);
  if (!departure) return record;
  // Drover's templates are deleted after the group.
  const wasSent = calls.action?.method === "delete" || (copies && !status.manager);
  if (deletion && !isTombstone(record) && !wasSent) return { ...record, intent };

  // Should the group survive, what Drover had taken over, taken down or half released must still be put right.
  const blank = newRecord(group);
  const wasCutShort = hasBegun(rollouts) || (intent.handover && rollouts.begun);
  supersede(rollouts, now, "the group was to be deleted");
  return {
    ...blank,
    generation,
    outbox,
    copies,
    intent: { ...blank.intent, at: departure.at },
    calls: { ...blank.calls, action: calls.action, ownOperations: calls.ownOperations },
    live: { ...withoutConfirmations(live), roster: blank.live.roster, creating: undefined },
    rollouts: wasCutShort ? { revisions: rollouts.revisions, begun: true } : blank.rollouts,
  };
}
