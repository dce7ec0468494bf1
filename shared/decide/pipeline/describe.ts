import { nameOf } from "../../manifest/links.ts";
import { pipelineId } from "../../manifest/pipeline/key.ts";
import type { Attention } from "../../model/attention.ts";
import { causeOf } from "../../model/cause.ts";
import type { Member, PipelineRecord, PlannedRelease, Release, ReleasePhase } from "../../model/pipeline-record.ts";
import type { MemberView, PipelineView, ReleaseRow, ReleaseView } from "../../model/pipeline-view.ts";
import { describeReleased } from "../../model/template-changes.ts";
import { isoTime } from "../../model/wording.ts";
import { statusCommand, steering } from "./advice.ts";
import { whyWaiting } from "./start.ts";
import { hasStopped, setbackOf } from "./transitions.ts";

/** Of a stage's groups on their way back, the first of these that any has is the stage's. */
const TELLING_FIRST: ReleasePhase[] = ["RollingBack", "Failed", "Paused", "RolledBack", "Asleep"];

export function describePipeline(record: PipelineRecord): PipelineView {
  const { pipeline, intent, status, current } = record;
  const { project, name } = pipelineId(pipeline);
  return {
    apiVersion: "drover/v1",
    kind: "Pipeline",
    metadata: { name, project, ...(intent.labels && { labels: intent.labels }) },
    spec: intent.spec ?? { stages: [] },
    status: {
      attention: pipelineAttention(record),
      observedAt: status.observedAt === undefined ? undefined : isoTime(status.observedAt),
      release: current && describeRelease(current),
      waiting: describeWaiting(record),
    },
  };
}

function describeRelease(release: Release): ReleaseView {
  const { standing, course, stages, inherited } = release;
  const isBack = course.kind === "returning" || (course.kind === "ended" && course.wentBack);
  const phaseOfStage = (members: Member[], index: number): ReleasePhase => {
    if (isBack) return TELLING_FIRST.find((phase) => members.some(({ shown }) => shown.phase === phase)) ?? "LeftAlone";
    return index === release.stage ? standing.phase : index < release.stage ? "Succeeded" : "Pending";
  };
  return {
    ...headingOf(release),
    phase: standing.phase,
    ...causeOf(standing),
    releaseFailed: setbackOf(release)?.kind === "failure" || undefined,
    finishedAt: course.kind === "ended" ? isoTime(course.at) : undefined,
    stages: stages.map(({ name, members }, index) => ({
      name,
      phase: phaseOfStage(members, index),
      groups: members.map((member) => describeMember(release, member)),
    })),
    inherited: inherited.length > 0 ? inherited.map((member) => describeMember(release, member)) : undefined,
  };
}

function describeWaiting(record: PipelineRecord): ReleaseView | undefined {
  const { waiting } = record;
  if (!waiting) return undefined;
  const stages = waiting.stages.map(({ name, members }) => ({
    name,
    phase: "Pending" as const,
    groups: members.map((member) => describeMember(waiting, member)),
  }));
  return {
    ...headingOf(waiting),
    phase: waiting.heldAt === undefined ? "Pending" : "Paused",
    ...whyWaiting(record),
    stages,
  };
}

function headingOf({
  number,
  values,
  requestedAt,
}: PlannedRelease): Pick<ReleaseRow, "number" | "change" | "requestedAt"> {
  return { number, change: describeReleased(values), requestedAt: isoTime(requestedAt) };
}

/** A template of Drover's has no name until the group has worked it out, so what it will change stands in. */
function describeMember({ values }: PlannedRelease, { group, shown }: Member): MemberView {
  return { group, ...shown, to: shown.to ?? (values.template ? nameOf(values.template) : describeReleased(values)) };
}

/** Oldest first. */
export function describeReleases(record: PipelineRecord): ReleaseRow[] {
  const { release, waiting } = describePipeline(record).status;
  const open = [release, waiting].flatMap((view) => {
    const { stages: _stages, inherited: _inherited, ...row } = view ?? {};
    return view ? (row as ReleaseRow) : [];
  });
  const past = record.past.map(({ image: _image, failed, requestedAt, finishedAt, ...row }): ReleaseRow => {
    return {
      ...row,
      releaseFailed: failed || undefined,
      requestedAt: isoTime(requestedAt),
      finishedAt: isoTime(finishedAt),
    };
  });
  return [...past, ...open].sort((a, b) => a.number - b.number);
}

/** A release that went wrong stays here until the next one begins. One that waits for the clock needs nobody. */
export function pipelineAttention({ pipeline, current, waiting }: PipelineRecord): Attention | undefined {
  if (!current) return undefined;
  const { standing, course } = current;
  const cause = { reason: standing.reason, message: `release ${current.number}: ${standing.message}` };
  const resume = waiting?.heldAt === undefined ? [] : [steering(pipeline, waiting, "resume")];
  if (course.kind === "forward") return standing.next && { level: "warning", ...cause, next: standing.next };
  if (hasStopped(current)) {
    return {
      level: "critical",
      ...cause,
      next: [statusCommand(pipeline), steering(pipeline, current, "undo"), ...resume],
    };
  }
  if (standing.next) return { level: "critical", ...cause, next: standing.next };
  const next = [statusCommand(pipeline), ...resume];
  if (course.setback) return { level: "warning", ...cause, next };
  const message = `release ${waiting?.number} waits for drover release resume`;
  return resume.length > 0 ? { level: "warning", reason: "AwaitingResume", message, next } : undefined;
}
