import { causeOf } from "../../model/cause.ts";
import { type Member, membersOf, type Setback } from "../../model/pipeline-record.ts";
import { countOf, listOf } from "../../model/wording.ts";
import type { MemberReport, ReturnStanding } from "../member/report.ts";
import { adviceFor, statusCommand, steering } from "./advice.ts";
import { isUnanswered, type Sightings, type Work } from "./members.ts";
import { end, setStanding } from "./transitions.ts";

type Returning = { member: Member; report: MemberReport; isMoved: boolean } & ReturnStanding;

const NEVER_MOVED = {
  kind: "leftAlone",
  phase: "Paused",
  reason: "NeverMoved",
  message: "the release never moved it",
} as const;

const FORGOTTEN = {
  reason: "NoRollbackTarget",
  message: "the release moved it, but it has since been orphaned or deleted, and has forgotten its way back",
};

/** Follows the groups back, and ends the release once each is there, asleep or left alone. */
export function followReturn(work: Work, setback: Setback, sightings: Sightings): void {
  const { record, release } = work;
  const all = membersOf(release).map((member) => returnOf(work, member, sightings.get(member.group)?.report ?? {}));
  for (const { member, report, isMoved, kind, phase, reason, message } of all) {
    const { from, to, change } = (isMoved && report.move) || member.shown;
    member.shown = { phase: kind === "leftAlone" ? "LeftAlone" : phase, reason, message, from, to, change };
  }
  const open = all.filter(({ kind }) => kind === "moving" || kind === "awaitsPerson");
  const [stuck] = open;
  if (!stuck) {
    end(work, { phase: "RolledBack", reason: setback.reason, message: `${setback.message}; ${whatWentBack(all)}` });
  } else if (open.some(({ phase }) => phase === "RollingBack")) {
    const message = `${setback.message}; ${countOf(open.length, "group")} still to go back`;
    setStanding(work, { phase: "RollingBack", reason: setback.reason, message });
  } else {
    const { member, report, kind, phase, reason } = stuck;
    const abort = steering(record.pipeline, release, "abort");
    const next = kind === "awaitsPerson" ? [abort] : [...new Set([...adviceFor(member.group, stuck, report), abort])];
    const message = `${setback.message}; ${member.group} has not gone back: ${stuck.message}`;
    setStanding(work, { phase, reason, message, next: [...next, statusCommand(record.pipeline)] });
  }
}

function returnOf({ release }: Work, member: Member, report: MemberReport): Returning {
  const { move, gone } = report;
  const isMoved = move !== undefined && move.release >= release.since;
  const about = { member, report, isMoved };
  if (isUnanswered(member)) {
    return {
      ...about,
      kind: "moving",
      phase: "RollingBack",
      reason: "Starting",
      message: "waiting for the group to answer",
    };
  }
  if (gone) return { ...about, ...NEVER_MOVED, ...gone };
  if (isMoved) return { ...about, ...move.back };
  return { ...about, ...NEVER_MOVED, ...(member.shown.to !== undefined && FORGOTTEN) };
}

function whatWentBack(all: Returning[]): string {
  const names = (some: Returning[]): string => listOf(some.map(({ member }) => member.group));
  const back = all.filter(({ phase }) => phase === "RolledBack");
  const asleep = all.filter(({ phase }) => phase === "Asleep");
  const leftAlone = all.filter(({ kind }) => kind === "leftAlone");
  const parts = [
    `${countOf(back.length, "group")} went back`,
    asleep.length > 0 && `${names(asleep)} will on waking`,
    leftAlone.length > 0 && `left alone: ${names(leftAlone.toSorted((a, b) => Number(b.isMoved) - Number(a.isMoved)))}`,
  ];
  return parts.filter(Boolean).join("; ");
}

/** With `onFailure: stop`, the release ends once every rollout of its own has halted. */
export function followStop(work: Work, setback: Setback, sightings: Sightings): void {
  const { release } = work;
  const members = membersOf(release);
  const unhalted = members.filter((member) => {
    const { move } = sightings.get(member.group)?.report ?? {};
    const standing = move?.release === release.number ? move.forward : undefined;
    if (member.shown.phase === "Progressing" && standing?.phase !== "Progressing") {
      member.shown = {
        ...member.shown,
        phase: standing?.phase ?? "Pending",
        reason: standing?.reason,
        message: standing?.message,
      };
    }
    return isUnanswered(member) || standing?.phase === "Progressing";
  });
  if (unhalted.length > 0) setStanding(work, { phase: "Progressing", ...causeOf(setback) });
  else end(work, { phase: "Failed", reason: setback.reason, message: `${setback.message}; the release has stopped` });
}
