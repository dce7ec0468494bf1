import { sameResource } from "../../manifest/links.ts";
import { type Cause, causeOf } from "../../model/cause.ts";
import type { CommandOf } from "../../model/commands.ts";
import { departureOf } from "../../model/intent.ts";
import type { Membership, Move } from "../../model/membership.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { ActiveRollout } from "../../model/rollout.ts";
import { isActive, PAUSED_BY_USER, rollbackOf } from "../../model/rollout-state.ts";
import { accept, type Verdict } from "../../model/verdict.ts";
import { isRolloutOf } from "../group/claim.ts";
import { mayUpdate } from "../group/permissions.ts";
import { wasSeenStateful } from "../group/traits.ts";
import { isElsewhere, isOnItsWayBack, movedElsewhere } from "../member/report.ts";
import { abort, undo } from "./going-back.ts";
import { clearHold } from "./rollouts.ts";

type Return = NonNullable<Move["return"]>;

function unfinishedRollout({ rollouts: { current } }: GroupRecord, { move }: Membership): ActiveRollout | undefined {
  return isActive(current) && !rollbackOf(current) && isRolloutOf(move, current) ? current : undefined;
}

/** As `rollout pause` does. */
export function haltMove(record: GroupRecord, membership: Membership, why: string): void {
  const controls = unfinishedRollout(record, membership)?.controls;
  if (!controls || (controls.hold && !controls.hold.byPipeline)) return;
  controls.hold = { reason: PAUSED_BY_USER.reason, message: why, byPipeline: true };
}

export function liftHalt(record: GroupRecord, membership: Membership): void {
  const rollout = unfinishedRollout(record, membership);
  if (rollout?.controls.hold?.byPipeline) clearHold(rollout);
}

/** It is never refused: the group has to remember that the release was withdrawn, even if it cannot go back. */
export function sendBack(
  record: GroupRecord,
  membership: Membership,
  command: CommandOf<"member.return">,
  now: number,
): Verdict {
  const { move } = membership;
  if (!move || move.release < command.since || departureOf(record.intent)) return accept("the release never moved it");
  move.return = takeBack(record, move, command, now);
  if (move.return.kind === "asked") return accept("it is going back");
  haltMove(record, membership, `release ${command.release} of pipeline ${command.pipeline} was withdrawn`);
  return accept(move.return.kind === "leftAlone" ? move.return.message : "it waits for a person");
}

function takeBack(record: GroupRecord, move: Move, command: CommandOf<"member.return">, now: number): Return {
  const { rollouts } = record;
  const { current, stable } = rollouts;
  const { byPerson, pipeline, release } = command;
  const leftAlone = (cause: Cause): Return => ({ kind: "leftAlone", ...causeOf(cause) });
  if (sameResource(move.template, move.wayBack.template) && sameResource(stable?.template, move.template)) {
    return leftAlone({ reason: "NeverMoved", message: "it already ran the release" });
  }
  if (!current || isElsewhere(record, move)) return leftAlone(movedElsewhere(record, move));
  // Asked for again by a person, a rollback goes through the group's pause.
  if (isOnItsWayBack(record, move) && !(byPerson && isActive(current))) return { kind: "asked" };
  const isUntouched = !rollouts.begun && sameResource(stable?.template, move.wayBack.template);
  if (!byPerson && !isUntouched && waitsForPerson(record)) return { kind: "awaitsPerson" };
  if (!mayUpdate(record)) {
    return leftAlone({ reason: "NotPermitted", message: "spec.management.policies does not allow Update" });
  }

  const asked = { at: Math.max(now, record.intent.pause?.at ?? now), now };
  const by = ` by release ${release} of pipeline ${pipeline}`;
  const verdict = sameResource(stable?.template, move.wayBack.template)
    ? abort(record, current, asked, by)
    : undo(record, current, move.wayBack.revision, asked, by);
  if (!verdict.accepted) return leftAlone(verdict);
  // Like the group's own rollback after a failure, it respects a pause.
  if (!byPerson) delete rollouts.current?.steeredAt;
  return { kind: "asked" };
}

function waitsForPerson(record: GroupRecord): boolean {
  return wasSeenStateful(record) && (record.intent.spec.rollout?.onFailure ?? "pause") === "pause";
}
