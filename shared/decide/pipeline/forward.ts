import { causeOf } from "../../model/cause.ts";
import { type Course, membersOf, type ReleaseStanding, type Stage } from "../../model/pipeline-record.ts";
import { countOf, listOf } from "../../model/wording.ts";
import { adviceFor, statusCommand, steering } from "./advice.ts";
import { isUnanswered, type Sightings, type Work } from "./members.ts";
import { runStage, type Seen, see, stateOf } from "./stage.ts";
import { end, fail, passStage, setStanding } from "./transitions.ts";

type Forward = Extract<Course, { kind: "forward" }>;

/** Judges the groups that the release has reached, and takes it as far as their evidence allows. */
export function goForward(work: Work, course: Forward, sightings: Sightings): void {
  const { release } = work;
  const reached = release.stages
    .slice(0, release.stage + 1)
    .map((stage) => ({ stage, seen: stage.members.map((member) => see(work, member, sightings)) }));
  for (const one of reached.flatMap(({ seen }) => seen)) noteTemplates(one);
  for (const { stage, seen } of reached) {
    const { member, standing } = seen.find((one) => one.standing?.kind === "failed") ?? {};
    if (!member || !standing) continue;
    member.shown = { ...member.shown, phase: "Failed", ...causeOf(standing) };
    fail(work, { reason: standing.reason, message: `${member.group} in stage ${stage.name}: ${standing.message}` });
    return;
  }

  const { stage, seen } = reached[release.stage] ?? {};
  if (!stage || !seen) {
    finish(work);
    return;
  }
  const hasPassed = !course.gate && runStage(work, stage, seen, course.paused === true);
  if (!course.gate) for (const one of seen) show(one);
  if (!hasPassed) {
    setStanding(work, standingOf(work, course, stage, seen));
    return;
  }
  passStage(work);
  // The next stage's groups have not been read.
  work.record.dueAt = work.now;
}

function noteTemplates({ member, report: { move, runs }, standing }: Seen): void {
  const templates = standing && move ? { from: move.from, to: move.to, change: move.change } : runs && { from: runs };
  member.shown = { ...member.shown, ...templates };
}

function show(one: Seen): void {
  const { phase = "Pending", reason, message } = stateOf(one) ?? {};
  one.member.shown = { ...one.member.shown, phase, reason, message };
  one.member.isElsewhere = one.standing?.kind === "elsewhere" || undefined;
}

function finish(work: Work): void {
  const { release } = work;
  if (membersOf(release).some(isUnanswered)) {
    setStanding(work, { phase: "Progressing", reason: "Finishing", message: "letting the groups go" });
    return;
  }
  const groups = countOf(membersOf({ stages: release.stages }).length, "group");
  const others = release.inherited.map(({ group }) => group);
  const left = others.length > 0 ? `; left where the replaced release took them: ${listOf(others)}` : "";
  end(work, { phase: "Succeeded", reason: "Succeeded", message: `every stage has passed, with ${groups}${left}` });
}

function standingOf({ record, release }: Work, course: Forward, { name }: Stage, seen: Seen[]): ReleaseStanding {
  const advise = (...verbs: string[]): string[] => verbs.map((verb) => steering(record.pipeline, release, verb));
  const open = seen.flatMap((one) => {
    const state = course.gate ? undefined : stateOf(one);
    return state && state.phase !== "Succeeded" ? { ...one, ...state } : [];
  });
  const moving = open.find(({ phase }) => phase === "Progressing");
  if (course.paused) {
    // A pause is reported only once every group shows it.
    const unhalted = open.find((one) => one.phase === "Progressing" && (one.standing || isUnanswered(one.member)));
    if (unhalted) return { phase: "Progressing", reason: "Halting", message: `halting ${unhalted.member.group}` };
    const message = `paused in stage ${name}, until drover release resume`;
    return { phase: "Paused", reason: "PausedByUser", message, next: advise("resume", "abort") };
  }
  if (course.gate) {
    const message = `stage ${name} is waiting for drover release promote`;
    return { phase: "AwaitingApproval", reason: "AwaitingApproval", message, next: advise("promote", "abort") };
  }

  const needsPerson = open.find(({ phase }) => phase === "Paused" || phase === "AwaitingApproval");
  const telling = moving ?? needsPerson ?? open[0];
  if (!telling) return { phase: "Progressing", reason: "Starting", message: `stage ${name} is starting` };
  const { member, report, standing, phase, reason } = telling;
  const message = `stage ${name}, ${member.group}: ${telling.message}`;
  if (telling !== needsPerson || report.claimedBy) return { phase, reason, message };
  const needsResume = !report.busy && (standing?.kind === "elsewhere" || member.sent?.refusal);
  const ofGroup = needsResume ? advise("resume") : adviceFor(member.group, telling, report);
  const look = report.gone ? statusCommand(record.pipeline) : `drover get ${member.group}`;
  return { phase, reason, message, next: [...new Set([...ofGroup, look, ...advise("abort")])] };
}
