import { nameOf, sameResource } from "../../manifest/links.ts";
import type { PipelineKey } from "../../manifest/pipeline/key.ts";
import { type Cause, causeOf } from "../../model/cause.ts";
import { departureOf } from "../../model/intent.ts";
import type { MemberStanding, Membership, Move } from "../../model/membership.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import {
  hasFailed,
  isActive,
  type Phase,
  phaseOf,
  rollbackOf,
  standingOf,
  wasTakenBack,
} from "../../model/rollout-state.ts";
import { type VmStatus, workActivityOf } from "../../model/status.ts";
import { describeChanges } from "../../model/template-changes.ts";
import { countOf } from "../../model/wording.ts";
import { hasFinishedMove, isRolloutOf } from "../group/claim.ts";
import { isBuiltOn } from "../templates/joining.ts";
import { claimedByAnother, otherWork, takesNoRelease } from "./obstacles.ts";

export type ForwardStanding = MemberStanding<"moving" | "arrived" | "soaking" | "soaked" | "failed" | "elsewhere">;
export type ReturnStanding = MemberStanding<"moving" | "awaitsPerson" | "back" | "leftAlone">;

/** All that a pipeline needs to know of a group. It is small, since a pass holds one for each of thousands. */
export interface MemberReport {
  /** Drover does not manage the group, or is deleting it. */
  gone?: Cause;
  claimedBy?: Cause;
  claim?: { release: number; paused: boolean; wakeUntil?: number; isSoaking: boolean };
  /** Why a start would be refused now. */
  busy?: { phase: Phase } & Cause;
  /** The bare name of its last finished revision's template. */
  runs?: string;
  move?: { release: number; from: string; to: string; change?: string; forward: ForwardStanding; back: ReturnStanding };
  /** The commands that the group's own attention advises. */
  advice?: string[];
}

type Made = DeepReadonly<Move>;

export function reportOn(record: ReadonlyRecord | undefined, pipeline: PipelineKey): MemberReport {
  if (!record || departureOf(record.intent)) {
    return { gone: { reason: "Deleted", message: "the group is deleted, or Drover no longer manages it" } };
  }
  const membership = record.pipelines?.[pipeline];
  const { claim, wakeUntil, move } = membership ?? {};
  const unfit = takesNoRelease(record);
  const busy = unfit ? { phase: "Paused" as const, ...unfit } : otherWork(record, pipeline);
  const { stable, revisions } = record.rollouts;
  return {
    claimedBy: claimedByAnother(record, pipeline),
    claim: claim && { release: claim.release, paused: !!claim.paused, wakeUntil, isSoaking: !!claim.watch?.soak },
    busy: busy && asOfNow(record, busy),
    runs: stable && nameOf(stable.template),
    move: membership &&
      move && {
        release: move.release,
        from: nameOf(move.wayBack.template),
        to: nameOf(move.template),
        change: sameResource(move.over, move.template)
          ? undefined
          : describeChanges(revisions.find(({ revision }) => revision === move.revision)?.changes),
        forward: forwardStanding(record, membership, move),
        back: returnStanding(record, move),
      },
    advice: record.status.attention?.next.slice(),
  };
}

/** A hold that was found before the group's latest command may be over, and is not reported until it is seen again. */
function asOfNow<Shown extends { phase: Phase }>({ status, generation }: ReadonlyRecord, shown: Shown): Shown {
  return status.generation < generation && shown.phase !== "RollingBack" ? { ...shown, phase: "Progressing" } : shown;
}

function forwardStanding(record: ReadonlyRecord, { claim }: DeepReadonly<Membership>, move: Made): ForwardStanding {
  const { current } = record.rollouts;
  const watched = claim?.watch?.standing;
  const failure = verdictAgainst(record, move) ?? (watched?.kind === "failed" ? watched : undefined);
  if (failure) return { kind: "failed", phase: "Failed", ...causeOf(failure) };
  if (isActive(current) && isRolloutOf(move, current)) return whileMoving(record, phaseOf(current));
  if (current?.state === "returning" && sameResource(record.rollouts.stable?.template, move.template)) {
    const { phase, ...cause } = phaseOf(current);
    return whileMoving(record, { phase: phase === "RollingBack" ? "Progressing" : phase, ...cause });
  }
  if (!hasFinishedMove(record, move)) return { kind: "elsewhere", phase: "Paused", ...movedElsewhere(record, move) };
  if (!claim?.watch)
    return { kind: "arrived", phase: "Succeeded", reason: "Succeeded", message: "its rollout has ended" };
  if (watched && watched.kind !== "moving") return watched.kind === "soaking" ? asOfNow(record, watched) : watched;
  const standing = watched ?? { phase: "Progressing", reason: "Starting", message: "the VMs have not been read yet" };
  // With no work left to do, the VMs that lack the template are not going to get it.
  const isAtRest = watched?.phase === "Progressing" && workActivityOf(record.status) === "settled";
  const stuck = record.status.conditions.find(({ type, status }) => type === "Synced" && status !== "True");
  return whileMoving(record, isAtRest && stuck ? { phase: "Paused", ...causeOf(stuck) } : standing);
}

/** A rollout with no steps has no holds of its own, so the group's status says what is in its way. */
function whileMoving(record: ReadonlyRecord, shown: { phase: Phase } & Cause): MemberStanding<"moving"> {
  const isMoving = shown.phase === "Progressing" || shown.phase === "RollingBack";
  const isStopped = isMoving && ["held", "failed"].includes(workActivityOf(record.status));
  const cause = (isStopped && record.status.conditions.find(({ type }) => type === "Synced")) || shown;
  return asOfNow(record, { kind: "moving", phase: isStopped ? "Paused" : shown.phase, ...causeOf(cause) });
}

/** It stands even if someone has tried the revision again since. */
function verdictAgainst({ rollouts: { current, revisions } }: ReadonlyRecord, move: Made): Cause | undefined {
  const given = revisions.find(
    (one) => one.revision >= move.revision && sameResource(one.template, move.template) && wasTakenBack(one),
  );
  const isPausedAsBad = isActive(current) && isRolloutOf(move, current) && hasFailed(current);
  return given ?? (isPausedAsBad ? current.controls.hold : undefined);
}

export function movedElsewhere(record: ReadonlyRecord, move: Made): Cause {
  const { current, stable } = record.rollouts;
  const template = (isActive(current) && !rollbackOf(current) ? current : stable)?.template;
  const where = template ? `to ${nameOf(template)}` : "off its template";
  const kept = isBuiltOn(record, move, template) ? ", which still has the release in it" : "";
  return { reason: "MovedElsewhere", message: `someone has since moved the group ${where}${kept}` };
}

function returnStanding(record: ReadonlyRecord, move: Made): ReturnStanding {
  const { current, stable } = record.rollouts;
  const leftAlone = (cause: Cause): ReturnStanding => ({ kind: "leftAlone", phase: "Paused", ...causeOf(cause) });
  if (move.return?.kind === "leftAlone") return leftAlone(move.return);
  if (move.return?.kind === "awaitsPerson" && !isOnItsWayBack(record, move) && !isElsewhere(record, move)) {
    const message = "it is stateful, and its onFailure is pause, so it goes back only when a person says so";
    return { kind: "awaitsPerson", phase: "Paused", reason: "AwaitingPerson", message };
  }
  // Someone may have taken it further back, and its VMs are still leaving the release.
  if (current?.state === "returning") {
    const shown = phaseOf(current);
    if (standingOf(current) === "asleep") return { kind: "back", ...shown };
    return whileMoving(record, { ...shown, phase: shown.phase === "Progressing" ? "RollingBack" : shown.phase });
  }
  if (!isOnItsWayBack(record, move)) return leftAlone(movedElsewhere(record, move));

  // Without steps, the group's rollout ends with the patch, and the VMs follow if its update policy makes them.
  const name = nameOf(stable?.template ?? "");
  const released = [move.template, move.over].map(nameOf).filter((one) => one !== name);
  const left = record.status.instances.filter((vm) => released.includes(vm.template));
  const cause = { reason: "VmsOutOfDate", message: `${countOf(left.length)} still to go back to ${name}` };
  const restart = `run drover rollout restart ${record.group}`;
  if (left.every(isAsleep)) {
    const { rollout, manager } = record.intent.spec;
    const wakesWithIt = left.length > 0 && !rollout && manager?.updatePolicy?.type !== "PROACTIVE";
    if (wakesWithIt) return leftAlone({ ...cause, message: `${cause.message}; once the group is awake, ${restart}` });
    return { kind: "back", phase: "RolledBack", reason: "RolledBack", message: `back on ${name}` };
  }
  if (workActivityOf(record.status) !== "settled") return whileMoving(record, { phase: "RollingBack", ...cause });
  return asOfNow(record, { kind: "moving", phase: "Paused", ...cause, message: `${cause.message}; ${restart}` });
}

function isAsleep({ status, currentAction }: VmStatus): boolean {
  return status !== "RUNNING" && currentAction === "NONE";
}

/** The group's rollback target is the move's way back, and no rollout is taking it away from there. */
export function isOnItsWayBack({ rollouts: { current, stable } }: ReadonlyRecord, { wayBack }: Made): boolean {
  return sameResource(stable?.template, wayBack.template) && !(isActive(current) && current.state !== "returning");
}

/** Someone has given the group a template that is no part of the release, or is doing so. */
export function isElsewhere({ rollouts: { current, stable } }: ReadonlyRecord, move: Made): boolean {
  const isKnown = [move.template, move.over, move.wayBack.template].some((one) => sameResource(one, stable?.template));
  return !isKnown || (isActive(current) && !rollbackOf(current) && !isRolloutOf(move, current));
}
