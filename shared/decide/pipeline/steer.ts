import type { PipelineCommand } from "../../model/commands.ts";
import type { PipelineRecord, WaitingRelease } from "../../model/pipeline-record.ts";
import { membersOf } from "../../model/pipeline-record.ts";
import { accept, refuse, superseded, type Times, type Verdict } from "../../model/verdict.ts";
import { order, type Work } from "./members.ts";
import { announceRelease, archive, goBack, hasEnded, hasStopped, setbackOf } from "./transitions.ts";

export type Steering = Exclude<PipelineCommand, { type: "release.start" | "pipeline.apply" | "pipeline.delete" }>;

export function steerRelease(record: PipelineRecord, command: Steering, times: Times): Verdict {
  const { current, waiting, counts } = record;
  const meant = command.release ?? meantBy(record, command.type);
  if (meant === undefined || meant > counts.releases) {
    return refuse(
      "NoRelease",
      meant ? `there is no release ${meant}; see drover release list` : "the pipeline has had no release",
    );
  }
  const release = [current, waiting].find((one) => one?.number === meant);
  if (!release || times.at < release.requestedAt) return superseded(`release ${(waiting ?? current)?.number}`);
  if (waiting && release === waiting) return steerWaiting(record, waiting, command, times);
  if (!current) return superseded("a newer release");

  const work = { record, release: current, now: times.now };
  if (command.type === "release.promote") return approve(work, command.stage, times);
  // Nothing reverses an abort or an undo, so a newer command does not stop one.
  if (command.type === "release.abort" || command.type === "release.undo") return takeBack(work, command.type);
  if (times.at < (current.steeredAt ?? times.at)) return superseded("a newer release command");
  current.steeredAt = times.at;
  return setPause(work, command.type === "release.pause");
}

/** The release that a command means if it names none: the current one, unless the verb can only be for the one that waits. */
export function meantBy({ current, waiting }: PipelineRecord, type: Steering["type"]): number | undefined {
  if (!waiting || !current) return (current ?? waiting)?.number;
  const isForWaiting =
    type === "release.resume" || type === "release.pause"
      ? current.course.kind !== "forward"
      : type === "release.abort" && hasEnded(current) && !hasStopped(current);
  return (isForWaiting ? waiting : current).number;
}

function steerWaiting(
  record: PipelineRecord,
  waiting: WaitingRelease,
  { type }: Steering,
  { at, now }: Times,
): Verdict {
  const { number, heldAt } = waiting;
  if (type === "release.promote") return refuse("NoGate", `release ${number} has not begun, so no stage is waiting`);
  if (type === "release.abort" || type === "release.undo") {
    const cause = { reason: "Aborted", message: "it was called off before it began" };
    delete record.waiting;
    archive(record, waiting, { phase: "RolledBack", ...cause }, now);
    announceRelease(record, waiting, now, { type: "release.rolledBack", ...cause });
    return accept(`release ${number} was called off`, number);
  }
  if (at < (heldAt ?? at)) return superseded("a newer hold");
  waiting.heldAt = type === "release.pause" ? at : undefined;
  return accept(
    `release ${number} ${type === "release.pause" ? "waits for drover release resume" : "takes its turn"}`,
    number,
  );
}

/** An approval is for the gate that its sender could see, and is never kept for a later one. */
function approve({ release }: Work, stage: string | undefined, { at }: Times): Verdict {
  const { course, number } = release;
  const name = release.stages[release.stage]?.name;
  if (course.kind !== "forward" || !course.gate || at < course.gate.openedAt || (stage ?? name) !== name) {
    return refuse(
      "NoGate",
      "no stage was waiting for this approval; a group's own gate opens with drover rollout promote",
    );
  }
  delete course.gate;
  return accept(`stage ${name} is approved`, number);
}

function setPause(work: Work, paused: boolean): Verdict {
  const { release, now } = work;
  const { course, number } = release;
  if (course.kind !== "forward") {
    return refuse("NoRelease", `release ${number} is no longer going forward: it is ${release.standing.phase}`);
  }
  course.paused = paused;
  if (paused) return accept("the release is pausing", number);
  for (const member of release.stages[release.stage]?.members ?? []) {
    if (member.sent?.isRefused) member.sent = { ...member.sent, refusal: undefined, dueAt: now };
    if (member.isElsewhere && !member.sent) order(work, member, "member.start");
  }
  return accept("the release is resuming", number);
}

function takeBack(work: Work, type: "release.abort" | "release.undo"): Verdict {
  const { release } = work;
  const { course, number } = release;
  const setback = setbackOf(release);
  if (course.kind === "ended" && course.wentBack) {
    // What took a group elsewhere may have been called off since, which puts it back on the release.
    const passedOver = membersOf(release).filter(({ shown }) => shown.reason === "MovedElsewhere");
    if (!setback || passedOver.length === 0) return accept("it is already rolled back", number);
    goBack(work, setback, true, passedOver);
    return accept("the groups that were left alone go back, if they are on the release again", number);
  }
  if (course.kind === "ended" && !setback && type === "release.abort") {
    return refuse("NoRelease", `release ${number} has already succeeded; drover release undo takes it back`);
  }
  const asked =
    course.kind === "ended"
      ? ({ kind: "undo", reason: "Undone", message: "it was undone" } as const)
      : ({ kind: "abort", reason: "Aborted", message: "it was aborted" } as const);
  goBack(work, setback ?? asked, true);
  return accept("every group that the release moved is going back", number);
}
