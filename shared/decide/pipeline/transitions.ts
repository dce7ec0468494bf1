import { announce } from "../../model/base-record.ts";
import { type Cause, causeOf } from "../../model/cause.ts";
import type { EventType } from "../../model/events.ts";
import {
  type Member,
  membersOf,
  type PastRelease,
  type PipelineRecord,
  type PlannedRelease,
  type Release,
  type ReleaseStanding,
  type Setback,
} from "../../model/pipeline-record.ts";
import type { Phase } from "../../model/rollout-state.ts";
import { describeReleased } from "../../model/template-changes.ts";
import { order, type Work } from "./members.ts";

// Every change of a release's course is made here.

const RELEASES_KEPT = 50;

const ANNOUNCED_AS: Record<Phase, EventType> = {
  Progressing: "release.resumed",
  AwaitingApproval: "release.awaitingApproval",
  Paused: "release.paused",
  Frozen: "release.held",
  Asleep: "release.held",
  RollingBack: "release.rollingBack",
  Succeeded: "release.succeeded",
  RolledBack: "release.rolledBack",
  Failed: "release.stuck",
};

export function announceRelease(
  record: PipelineRecord,
  { number, values, stages, stage }: PlannedRelease & { stage?: number },
  now: number,
  happening: { type: EventType } & Cause,
): void {
  const change = describeReleased(values);
  const message = `release ${number} (${change}): ${happening.message}`;
  const name = stage === undefined ? undefined : stages[stage]?.name;
  announce(record, now, {
    type: happening.type,
    reason: happening.reason,
    message,
    release: number,
    stage: name,
    change,
  });
}

/** Announces a new phase. The failure that stops a release was announced when it happened. */
export function setStanding({ record, release, now }: Work, standing: ReleaseStanding): void {
  const isNews = standing.phase !== release.standing.phase;
  const hasStopped = release.course.kind === "ended" && standing.phase === "Failed";
  release.standing = standing;
  if (isNews && !hasStopped) announceRelease(record, release, now, { ...standing, type: ANNOUNCED_AS[standing.phase] });
}

export function hasEnded(release: Release | undefined): boolean {
  return !release || release.course.kind === "ended";
}

export function setbackOf({ course }: Release): Setback | undefined {
  return course.kind === "forward" ? undefined : course.setback;
}

/** It failed with `onFailure: stop`, and its groups still have it. */
export function hasStopped({ course }: Release): boolean {
  return course.kind === "stopping" || (course.kind === "ended" && !!course.setback && !course.wentBack);
}

/** Makes it the current release. If that `replaces` one which is unfinished, it answers for that one's groups too. */
export function beginRelease(record: PipelineRecord, planned: PlannedRelease, now: number, replaces = false): void {
  const { number, requestedAt, values, ignoreFreeze, onFailure, stages } = planned;
  const last = record.current;
  const replaced = replaces && last && (!hasEnded(last) || hasStopped(last)) ? last : undefined;
  if (last && hasEnded(last))
    archive(record, last, { ...last.standing, failed: setbackOf(last)?.kind === "failure" }, now);
  else if (last) supersede(record, last, `release ${number} has taken its place`, now);

  const release: Release = {
    ...{ number, requestedAt, values, ignoreFreeze, onFailure, stages },
    since: replaced?.since ?? number,
    inherited: [],
    stage: 0,
    course: { kind: "forward" },
    standing: { phase: "Progressing", reason: "Starting", message: "starting" },
    startedAt: now,
  };
  record.current = release;
  if (replaced) takeOver({ record, release, now }, replaced);
  const message = `starting with stage ${stages[0]?.name}`;
  announceRelease(record, release, now, { type: "release.started", reason: "Started", message });
  enterStage({ record, release, now }, 0);
}

/** The replaced release's rollouts are halted where they are. A group that was sent back still goes back. */
function takeOver(work: Work, replaced: Release): void {
  const own = new Map(membersOf(work.release).map((member) => [member.group, member]));
  for (const { group, sent, shown } of membersOf(replaced).filter(({ engaged }) => engaged)) {
    const member: Member = own.get(group) ?? { group, shown: { ...shown, phase: "Pending" } };
    if (!own.has(group)) work.release.inherited.push(member);
    if (sent?.type === "member.return") Object.assign(member, { engaged: true, sent });
    else order(work, member, "member.free");
  }
}

export function supersede(record: PipelineRecord, release: PlannedRelease, message: string, now: number): void {
  const cause = { reason: "Superseded", message };
  archive(record, release, { phase: "Superseded", ...cause }, now);
  announceRelease(record, release, now, { type: "release.superseded", ...cause });
}

export function archive(
  record: PipelineRecord,
  { number, values, requestedAt, course }: PlannedRelease & Partial<Pick<Release, "course">>,
  { phase, failed, ...cause }: Pick<PastRelease, "phase" | "failed"> & Cause,
  now: number,
): void {
  const finishedAt = course?.kind === "ended" ? course.at : now;
  const change = describeReleased(values);
  const past = { number, phase, ...causeOf(cause), change, image: values.image, failed, requestedAt, finishedAt };
  record.past = [...record.past, past].sort((a, b) => a.number - b.number).slice(-RELEASES_KEPT);
}

export function enterStage({ release, now }: Work, index: number): void {
  release.stage = index;
  if (release.course.kind === "forward" && release.stages[index]?.approve) release.course.gate = { openedAt: now };
}

export function passStage(work: Work): void {
  const { record, release, now } = work;
  const { name, members = [] } = release.stages[release.stage] ?? {};
  for (const member of members) order(work, member, "member.free");
  announceRelease(record, release, now, {
    type: "release.stage",
    reason: "StagePassed",
    message: `stage ${name} passed`,
  });
  enterStage(work, release.stage + 1);
}

export function fail(work: Work, cause: Cause): void {
  const { record, release, now } = work;
  const setback: Setback = { kind: "failure", ...cause };
  announceRelease(record, release, now, { type: "release.failed", ...cause });
  if (release.onFailure === "rollback") {
    goBack(work, setback, false);
    return;
  }
  release.course = { kind: "stopping", setback };
  holdWaiting(record, now);
  const { members = [] } = release.stages[release.stage] ?? {};
  for (const member of members.filter(({ engaged }) => engaged)) order(work, member, "member.free");
}

/** Every group that was sent anything is sent back, all at once. Each knows whether the release moved it. */
export function goBack(work: Work, setback: Setback, byPerson: boolean, members = membersOf(work.release)): void {
  const { record, release, now } = work;
  if (release.course.kind === "forward" || hasEnded(release)) holdWaiting(record, now);
  release.course = { kind: "returning", setback };
  for (const member of members.filter(({ engaged }) => engaged)) order(work, member, "member.return", byPerson);
  setStanding(work, { phase: "RollingBack", ...causeOf(setback) });
}

/** The release that waits was probably built on the one that went wrong. */
function holdWaiting({ waiting }: PipelineRecord, now: number): void {
  if (waiting) waiting.heldAt ??= now;
}

export function end(work: Work, standing: ReleaseStanding): void {
  const { release, now } = work;
  release.course = {
    kind: "ended",
    at: now,
    setback: setbackOf(release),
    wentBack: release.course.kind === "returning",
  };
  setStanding(work, standing);
}
