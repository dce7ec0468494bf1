import { type Cause, causeOf } from "../../model/cause.ts";
import type { Member, Stage } from "../../model/pipeline-record.ts";
import type { Phase } from "../../model/rollout-state.ts";
import type { ForwardStanding, MemberReport } from "../member/report.ts";
import { isFree, isUnanswered, LEASE_MS, lastingRefusal, order, type Sightings, type Work } from "./members.ts";

/** A member of the running stage, beside what its group's record says. */
export interface Seen {
  member: Member;
  report: MemberReport;
  isClaimed: boolean;
  /** Set once this release has started there. */
  standing?: ForwardStanding;
}

export function see({ release }: Work, member: Member, sightings: Sightings): Seen {
  const { report = {} } = sightings.get(member.group) ?? {};
  const { claim, move } = report;
  const standing = move?.release === release.number ? move.forward : undefined;
  return { member, report, isClaimed: claim?.release === release.number, standing };
}

/** Gives each group its next command: the claim, then the start as places come free, then the soak. True once all have soaked. */
export function runStage(work: Work, stage: Stage, seen: Seen[], paused: boolean): boolean {
  const { now } = work;
  const hasBegun = seen.some(isStarted);
  const firstTaken = hasBegun ? undefined : firstTakenByAnother(seen);
  for (const one of seen.filter(({ member }) => isFree(member, now))) {
    // Two pipelines cannot wait for each other, since each keeps only the groups that come before the one it lacks.
    const givesWay = firstTaken !== undefined && one.member.group > firstTaken;
    if (givesWay && one.isClaimed) order(work, one.member, "member.free");
    else if (!givesWay && needsClaim(one, stage, paused, now)) order(work, one.member, "member.claim");
  }
  if (paused || !(hasBegun || seen.every(({ isClaimed, member }) => isClaimed && !isUnanswered(member)))) return false;

  const ready = seen.filter(({ member, isClaimed }) => isClaimed && isFree(member, now));
  const unstarted = ready.filter((one) => awaitsStart(one) && !one.report.busy);
  const retried = unstarted.filter(isStarted);
  const places = Math.max(0, stage.maxParallel - seen.filter(takesAPlace).length);
  const fresh = unstarted.filter((one) => !isStarted(one)).slice(0, places);
  for (const { member } of [...retried, ...fresh]) order(work, member, "member.start");

  if (seen.some((one) => !one.standing || takesAPlace(one))) return false;
  for (const { member, report } of ready) if (!report.claim?.isSoaking) order(work, member, "member.soak");
  return seen.every(({ standing, member }) => standing?.kind === "soaked" && member.sent?.type !== "member.soak");
}

/** It has not been started, or a resume has asked for it to be started again. */
function awaitsStart({ member, standing }: Seen): boolean {
  return !standing || member.sent?.type === "member.start";
}

/** A start that was saved counts as a move, and one that was refused keeps its place. */
function isStarted({ member, standing }: Seen): boolean {
  return standing !== undefined || member.sent?.type === "member.start";
}

function takesAPlace({ member, standing }: Seen): boolean {
  return member.sent?.type === "member.start" || standing?.kind === "moving" || standing?.kind === "elsewhere";
}

function firstTakenByAnother(seen: Seen[]): string | undefined {
  return seen.flatMap(({ member, report }) => (report.claimedBy ? member.group : [])).sort()[0];
}

function needsClaim({ report, isClaimed }: Seen, { wake }: Stage, paused: boolean, now: number): boolean {
  if (report.gone || report.claimedBy) return false;
  if (!isClaimed) return !paused;
  const isLeaseShort = wake === true && !paused && (report.claim?.wakeUntil ?? 0) - now <= LEASE_MS / 2;
  return isLeaseShort || report.claim?.paused !== paused;
}

/** What the group is doing for the stage, or what keeps it. Undefined while it only waits for its turn. */
export function stateOf(one: Seen): ({ phase: Phase } & Cause) | undefined {
  const { member, report, standing } = one;
  const { sent } = member;
  const barred = report.gone ?? report.claimedBy;
  if (barred) return { phase: "Paused", ...barred };
  if (standing && sent?.type !== "member.start" && sent?.type !== "member.soak") {
    return { phase: standing.phase, ...causeOf(standing) };
  }
  const isStarting = sent?.type === "member.start" && isUnanswered(member);
  if (report.busy && awaitsStart(one) && !isStarting) return report.busy;
  const refusal = lastingRefusal(member);
  if (refusal) return { phase: "Paused", ...refusal };
  if (!sent) return undefined;
  const message = sent.refusal ? `trying again: ${sent.refusal.message}` : "waiting for the group to answer";
  return { phase: "Progressing", reason: "Starting", message };
}
