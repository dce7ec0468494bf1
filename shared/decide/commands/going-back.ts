import { nameOf, sameResource } from "../../manifest/links.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { EndedRollout, Revision, Rollout } from "../../model/rollout.ts";
import { isActive, phaseOf, rollbackOf } from "../../model/rollout-state.ts";
import { accept, refuse, type Times, type Verdict } from "../../model/verdict.ts";
import { undoTarget } from "../rollout/history.ts";
import { pendingRollout, rollBack } from "../rollout/transitions.ts";
import { removedTemplate } from "./releases.ts";

/** What is under way is no rollout, though it looks like one to whoever wants to stop it. */
function catchUpHint({ live, intent, group }: GroupRecord): string | undefined {
  const isCatchingUp =
    live.allInstancesConfig && intent.spec.rollout && intent.spec.manager?.updatePolicy?.type === "PROACTIVE";
  if (!isCatchingUp && !Object.values(live.disrupted).some(({ purpose }) => purpose === "catchUp")) return undefined;
  return `VMs are being updated outside a rollout: drover pause ${group} stops that, and applying the earlier manifest takes it back`;
}

export function withCatchUpHint(record: GroupRecord, message: string): string {
  const hint = catchUpHint(record);
  return hint ? `${message}; ${hint}` : message;
}

export function alreadyEnded(record: GroupRecord, rollout: EndedRollout): Verdict {
  const { rollouts } = record;
  const back = undoTarget(rollouts) ? "drover rollout undo goes back" : "there is no earlier one to go back to";
  const hint = catchUpHint(record) ?? (rollbackOf(rollout) ? "drover rollout retry tries it again" : back);
  return refuse("NoRollout", `revision ${rollout.revision} has already ended as ${phaseOf(rollout).phase}; ${hint}`);
}

/** `by` completes "was aborted", where that was not a person's doing. */
export function abort(record: GroupRecord, rollout: Rollout, { at, now }: Times, by = ""): Verdict {
  const { stable, begun } = record.rollouts;
  if (!isActive(rollout)) {
    if (!rollbackOf(rollout)) return alreadyEnded(record, rollout);
    return accept(withCatchUpHint(record, "it is already rolled back"), rollout.revision);
  }
  if (!stable) return refuse("NoRollbackTarget", "the group has no earlier revision to go back to");
  const rollback = {
    kind: "abort",
    reason: "Aborted",
    message: `${nameOf(rollout.template)} was aborted${by}`,
  } as const;
  const isRollingBack = rollout.state === "returning" && rollout.rollback;
  const returning = isRollingBack ? rollout : rollBack(record, rollout, rollback, now);
  // A rollout that never changed the group has no VMs to bring back.
  if (!begun) returning.strategy = "direct";
  delete returning.controls.hold;
  returning.steeredAt = Math.max(at, returning.steeredAt ?? at);
  return accept(`going back to ${nameOf(stable.template)}`, rollout.revision);
}

export function undo(
  record: GroupRecord,
  rollout: Rollout,
  toRevision: number | undefined,
  times: Times,
  by = "",
): Verdict {
  const { rollouts, intent } = record;
  const { stable } = rollouts;
  if (toRevision === undefined && isActive(rollout)) return abort(record, rollout, times);
  // A second undo, or one that lost the race with a rollback, must not take back the release before as well.
  if (toRevision === undefined && rollbackOf(rollout)) {
    return accept("it is already rolled back; --to-revision goes further", rollout.revision);
  }
  const target = undoTarget(rollouts, toRevision);
  if (!stable || !target) {
    const which = toRevision === undefined ? "no earlier revision that" : `no revision ${toRevision} that`;
    return refuse("NoRollbackTarget", `the group has ${which} finished healthy; see drover history`);
  }
  const name = nameOf(target.template);
  if (sameResource(target.template, stable.template)) {
    // Unlike a plain abort it names a template, so an older release that comes late must not win.
    intent.templateAt = Math.max(times.at, intent.templateAt ?? 0);
    return isActive(rollout) ? abort(record, rollout, times) : accept(`the group already runs ${name}`);
  }

  const removed = removedTemplate(record, target);
  if (removed) return removed;

  const cause = { reason: "Undone", message: `${nameOf(stable.template)} was undone${by}` };
  // Only a revision that finished is ever Undone, so that undo cannot be used to ship an untried one.
  rollouts.revisions = rollouts.revisions.map((one): Revision => {
    if (one.revision > target.revision && one.outcome === "Succeeded") {
      return { ...one, outcome: "Undone", undoneAt: times.now, strategy: undefined, ...cause };
    }
    const isRestored = one === target && one.outcome === "Undone";
    return isRestored
      ? { ...one, outcome: "Succeeded", restoredAt: times.now, reason: "Restored", message: `${name} was brought back` }
      : one;
  });
  rollouts.stable = { revision: target.revision, template: target.template };
  rollouts.begun = true;
  intent.templateAt = Math.max(times.at, intent.templateAt ?? 0);
  const afresh = { ...pendingRollout(rollout.revision, rollout.template, times.at, []), steeredAt: times.at };
  rollBack(record, afresh, { kind: "undo", ...cause }, times.now);
  return accept(`going back to ${name}`, rollout.revision);
}
