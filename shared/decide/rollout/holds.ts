import { nameOf } from "../../manifest/links.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ForwardRollout, HoldKind, ReturningRollout, Standing } from "../../model/rollout.ts";
import { rollbackOf } from "../../model/rollout-state.ts";
import { listOf } from "../../model/wording.ts";
import { whileUnmade } from "../group/copies.ts";
import type { Facts } from "../group/facts.ts";
import { isPaused, isPausedFor, permits } from "../group/permissions.ts";
import { waitsForRequests } from "../group/resize-requests.ts";
import { unknownHealthNote } from "../group/vm.ts";
import { unpreserved } from "../instances/preservation.ts";
import { bootDiskRefusal } from "./boot-disk.ts";
import { type Capacity, lacksVms, noCanaryVms } from "./capacity.ts";
import { deadlineOf, isOverdue, LOOK_EVERY_MS, lacksHealthData } from "./deadline.ts";
import { nextFreezeBoundary, openFreeze } from "./freeze.ts";
import { vmsToRollBack } from "./returning.ts";

type Stepped = DeepReadonly<ForwardRollout | ReturningRollout>;

export interface Hold {
  /** Absent when nothing holds the rollout. */
  standing?: Standing<HoldKind>;
  /** When that may change with no hint to say so. */
  lookAgainAt?: number;
}

/** What keeps the rollout from moving, and its clocks from running. */
export function holdOn(facts: Facts, rollout: Stepped, { size, sleep, requested }: Capacity): Hold {
  const { record, templates, now } = facts;
  const { stable } = record.rollouts;
  const { hold, forced, ignoreFreeze } = rollout.controls;
  const held = (kind: HoldKind, reason: string, message: string): Hold => ({ standing: { kind, reason, message } });
  // Nothing tells Drover when a missing template is back.
  const lacking = (lacks: Standing<HoldKind>["lacks"], reason: string, message: string): Hold => ({
    standing: { kind: "paused", reason, message, lacks },
    lookAgainAt: now + LOOK_EVERY_MS.blocked,
  });
  const returning = rollout.state === "returning";

  const serves = wasAbortedInPause(facts, rollout) ? "rollout.abort" : undefined;
  if (isPausedFor(record, serves)) return held("paused", "GroupPaused", "the group is paused");
  const exposed = returning && isPaused(record) ? unpreservedOnWayBack(facts) : [];
  if (exposed.length > 0) {
    const message = `the rollback waits for drover resume, as the pause holds back the change that preserves ${listOf(exposed, 3)}`;
    return held("paused", "GroupPaused", message);
  }
  // Setting up a new group needs no Update, but a release is no part of that.
  if (!permits(record.intent, "Update"))
    return held("notPermitted", "NotPermitted", "spec.management.policies does not allow Update");
  if (stable && templates[stable.template] === null && (returning || !forced)) {
    const way = returning ? "start a rollout of another template" : "go on without one with promote --full";
    const gone = `there is no rollback target: template ${nameOf(stable.template)} is gone`;
    return lacking("rollbackTarget", "NoRollbackTarget", `${gone}; create it again, or ${way}`);
  }
  if (hold) return held("paused", hold.reason, hold.message);
  const refusal = bootDiskRefusal(facts);
  if (returning) return refusal ? held("blocked", refusal.reason, refusal.message) : {};
  const unmade = whileUnmade(facts, rollout.template);
  if (unmade) return held(unmade.kind === "wait" ? "preparing" : "blocked", unmade.reason, unmade.message);
  if (templates[rollout.template] === null) {
    return lacking(
      "template",
      "UnknownTemplate",
      `template ${nameOf(rollout.template)} does not exist; create it, or abort`,
    );
  }
  // Compute does not update the VMs of a resize request.
  const blocker = refusal ?? (requested && waitsForRequests("the rollout", requested));
  if (blocker) return held("blocked", blocker.reason, blocker.message);
  if (sleep === "woken") {
    return held(
      "blocked",
      "AwakeInWindow",
      "the group was woken from outside; the rollout runs when its sleep is due to end",
    );
  }
  if (sleep) return held("asleep", "Asleep", "the group is asleep; the rollout runs on waking");
  if (isOverdue(facts, rollout.deadline) && rollout.wait.kind !== "approval" && lacksVms(rollout, size)) {
    const { reason, message } = noCanaryVms(size);
    return held("blocked", reason, `no progress for ${deadlineOf(facts)}: ${message}`);
  }
  if (lacksHealthData(facts, rollout.deadline)) {
    const message = `no health data for ${deadlineOf(facts)}, so the rollout waits for it${unknownHealthNote(facts.vms)}`;
    return held("blocked", "NoData", message);
  }
  return ignoreFreeze ? {} : freezeOn(facts);
}

/** A pause holds a rollback that was under way, but not one that was asked for since. */
function wasAbortedInPause({ record }: Facts, rollout: Stepped): boolean {
  return rollbackOf(rollout) !== undefined && (rollout.steeredAt ?? -1) >= (record.intent.pause?.at ?? Infinity);
}

function unpreservedOnWayBack(facts: Facts): string[] {
  const running = vmsToRollBack(facts).filter((vm) => vm.pool === "running");
  return running.flatMap((vm) => unpreserved(facts, vm, "update")).map(({ label }) => label);
}

function freezeOn(facts: Facts): Hold {
  const freeze = openFreeze(facts);
  return { standing: freeze && { kind: "frozen", ...freeze }, lookAgainAt: nextFreezeBoundary(facts) };
}
