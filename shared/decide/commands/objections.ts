import type { Cause } from "../../model/cause.ts";
import { COMMANDS, type IntentCommand } from "../../model/commands.ts";
import { digest } from "../../model/digest.ts";
import type { GroupRecord } from "../../model/record.ts";
import { namedRestartIn } from "../../model/restarts.ts";
import { isActive } from "../../model/rollout-state.ts";
import { unknownTemplates } from "../gate/foreseen.ts";
import type { Snapshot } from "../group/observed.ts";
import { isPaused } from "../group/permissions.ts";
import { namedRestartCaveat, namedRestartRefusal } from "../instances/named-restart.ts";
import { forgoneNote } from "../lifecycle/imposed.ts";
import { bootDiskRefusal } from "../rollout/boot-disk.ts";
import { catchUpCaveat } from "../rollout/catch-up.ts";
import { rolloutCaveats } from "../rollout/caveats.ts";
import { advance } from "../stages/advance.ts";
import { want } from "../stages/want.ts";
import { review } from "./review.ts";

/** Whether the live group has to be read to judge the command. */
export function needsReview(previous: GroupRecord | undefined, command: IntentCommand): boolean {
  if (command.type === "group.delete") return command.restore === true;
  if (!COMMANDS[command.type].reviewed) return false;
  if (command.type === "group.resume") return !command.revert && previous !== undefined && isPaused(previous);
  if (command.type !== "rollout.undo") return true;
  // During a rollout, an undo is an abort, unless it names another target.
  const { current, stable } = previous?.rollouts ?? {};
  return !isActive(current) || (command.toRevision !== undefined && command.toRevision !== stable?.revision);
}

/** Why the live group rules the command out. Only an apply answers for what was already wrong before it. */
export function objection(
  command: IntentCommand,
  { previous, next }: { previous: GroupRecord | undefined; next: GroupRecord },
  snapshot: Snapshot,
  now: number,
): Cause | undefined {
  if (command.type === "rollout.undo") {
    return unknownTemplates(next, snapshot)[0] ?? bootDiskRefusal(advance(next, snapshot, now));
  }
  const restart = namedRestartIn(next.intent, next.generation);
  if (restart) return namedRestartRefusal(advance(next, snapshot, now), restart);
  const { refusals, drift } = review(next, snapshot, now, previous);
  if (command.type === "group.delete") return next.intent.handover && snapshot.manager && refusals[0];
  if (command.type === "group.resume") {
    if (!drift || next.intent.spec.management?.drift === "report") return undefined;
    const fix = 'resume with --revert ("revert": true) to undo that, or apply a manifest that keeps it';
    return { reason: "OutsideChanges", message: `the group changed while it was paused: ${drift}; ${fix}` };
  }
  const known =
    previous && refusals.length > 0 && command.type !== "group.apply" ? review(previous, snapshot, now).refusals : [];
  const old = new Set(known.map(digest));
  const [first, ...others] = refusals.filter((refusal) => !old.has(digest(refusal)));
  return (
    first && {
      reason: first.reason,
      message: [first, ...others]
        .slice(0, 10)
        .map(({ message }) => message)
        .join("\n"),
    }
  );
}

/** What the sender of an accepted release, restart or handover should know of how it will go. */
export function caveatOn(
  { type }: IntentCommand,
  next: GroupRecord,
  snapshot: Snapshot,
  now: number,
): string | undefined {
  if (type === "group.delete") return forgoneNote(advance(next, snapshot, now).record.intent.handover);
  const restart = namedRestartIn(next.intent, next.generation);
  if (restart) return namedRestartCaveat(advance(next, snapshot, now), restart);
  const releases = type === "group.apply" || type === "rollout.start" || type === "rollout.undo";
  if (!releases || !(isActive(next.rollouts.current) || next.intent.spec.rollout)) return undefined;
  const facts = advance(next, snapshot, now);
  const wanted = want(facts);
  const catchUp = wanted.kind === "group" ? catchUpCaveat(facts, wanted.catchUp) : undefined;
  return [...rolloutCaveats(facts), ...(catchUp ? [catchUp] : [])].join("; ") || undefined;
}
