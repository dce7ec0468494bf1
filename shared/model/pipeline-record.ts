import type { GroupKey } from "../manifest/group-id.ts";
import { type PipelineKey, pipelineId } from "../manifest/pipeline/key.ts";
import type { PipelineSpec } from "../manifest/pipeline/types.ts";
import type { Labels } from "../manifest/selector.ts";
import type { Duration } from "../time/duration.ts";
import type { BaseRecord } from "./base-record.ts";
import type { Cause } from "./cause.ts";
import type { Sequence } from "./intent.ts";
import type { MemberCommand, ReleasedValues } from "./member-commands.ts";
import { RECORD_FORMAT } from "./record.ts";
import type { Phase } from "./rollout-state.ts";
import { nextVisit, type Schedulable } from "./summary.ts";

export interface PipelineRecord extends BaseRecord {
  pipeline: PipelineKey;
  intent: PipelineIntent;
  /** How many releases there have been, and how many commands to groups. Both outlast a delete. */
  counts: { releases: number; commands: number };
  /** The release that is running, or ran last. */
  current?: Release;
  waiting?: WaitingRelease;
  /** Oldest first. */
  past: PastRelease[];
  /** The generation that the last pass saw, and when that read the groups. */
  status: { generation: number; observedAt?: number };
}

export interface PipelineIntent {
  /** The publish time of the last apply or delete. */
  at: number;
  labels?: Labels;
  /** Absent once the pipeline is deleted. */
  spec?: PipelineSpec;
  /** The publish time of the last start. */
  startedAt?: number;
  sequences?: Record<string, Sequence>;
}

/** All that is fixed when a release is accepted. */
export interface PlannedRelease {
  number: number;
  /** The publish time of its start. */
  requestedAt: number;
  /** An image is one image's `projects/...` path. */
  values: ReleasedValues;
  ignoreFreeze?: boolean;
  onFailure: NonNullable<PipelineSpec["onFailure"]>;
  stages: Stage[];
}

export interface WaitingRelease extends PlannedRelease {
  /** Since when it has needed `release resume`, on top of its turn. */
  heldAt?: number;
}

export interface Release extends PlannedRelease {
  /** The first of the releases that it took over from, or its own number. */
  since: number;
  /** The groups that those reached, and that are in none of its own stages. */
  inherited: Member[];
  /** An index into `stages`, which is past their end once all have passed. */
  stage: number;
  course: Course;
  /** What the last pass found. */
  standing: ReleaseStanding;
  startedAt: number;
  /** The publish time of the last command that steered it, other than an approval. */
  steeredAt?: number;
}

export type Course =
  /** `gate` is set while the stage waits for approval. */
  | { kind: "forward"; paused?: boolean; gate?: { openedAt: number } }
  /** It has failed with `onFailure: stop`, and is letting its groups go. */
  | { kind: "stopping"; setback: Setback }
  | { kind: "returning"; setback: Setback }
  /** Without `setback`, it succeeded. */
  | { kind: "ended"; at: number; setback?: Setback; wentBack?: boolean };

export interface Setback extends Cause {
  kind: "failure" | "abort" | "undo";
}

export interface ReleaseStanding extends Cause {
  phase: Phase;
  /** Set if a person is needed: the commands that help. */
  next?: string[];
}

export interface Stage {
  name: string;
  approve?: boolean;
  wake?: boolean;
  soak?: Duration;
  maxParallel: number;
  members: Member[];
}

export interface Member {
  group: GroupKey;
  /** A command has been saved for it, so it may have been claimed or moved, whatever is known of that. */
  engaged?: boolean;
  /** The latest command, until the group has accepted it. */
  sent?: SentCommand;
  /** Someone has moved it off the release since that started there. A resume starts it again. */
  isElsewhere?: boolean;
  shown: ShownMember;
}

export interface SentCommand {
  type: MemberCommand["type"];
  serial: number;
  release: number;
  savedAt: number;
  /** When to send it again or, once it is refused, to decide afresh. */
  dueAt: number;
  /** For a return: a person asked for it. */
  byPerson?: boolean;
  isRefused?: boolean;
  /** Why the last one of its type was refused, and how many have been in a row. */
  refusal?: Cause & { count: number };
}

/** Beside a rollout's phases: `Pending` for what has not begun, and `LeftAlone` for a group that is not taken back. */
export type ReleasePhase = Phase | "Pending" | "LeftAlone" | "Superseded";

export interface ShownMember extends Partial<Cause> {
  phase: ReleasePhase;
  /** Bare template names. `to` is absent until the group has worked its template out. */
  from?: string;
  to?: string;
  /** Such as `image web-104 → web-105`. */
  change?: string;
}

export interface PastRelease extends Cause {
  number: number;
  phase: ReleasePhase;
  /** In words. */
  change: string;
  image?: string;
  failed?: boolean;
  requestedAt: number;
  finishedAt: number;
}

export function newPipelineRecord(pipeline: PipelineKey): PipelineRecord {
  return {
    format: RECORD_FORMAT,
    pipeline,
    generation: 0,
    outbox: { events: [], count: 0 },
    intent: { at: 0 },
    counts: { releases: 0, commands: 0 },
    past: [],
    status: { generation: 0 },
  };
}

/** The fields of a pipeline's record that the tick and a listing query. */
export interface PipelineSummary extends Schedulable {
  pipeline: PipelineKey;
  deleted: boolean;
}

/** A pipeline calls Compute only through its groups, so it is never paced. */
export function summarizePipeline(record: PipelineRecord): PipelineSummary {
  const { pipeline, intent } = record;
  const { project } = pipelineId(pipeline);
  const deleted = intent.spec === undefined;
  return { pipeline, project, quota: pipeline, dueAt: nextVisit(record), priority: 1, cost: 0, deleted };
}

export function membersOf({ stages, inherited = [] }: { stages: Stage[]; inherited?: Member[] }): Member[] {
  return [...stages.flatMap(({ members }) => members), ...inherited];
}
