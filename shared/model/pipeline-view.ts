import type { GroupKey } from "../manifest/group-id.ts";
import type { PipelineKey } from "../manifest/pipeline/key.ts";
import type { PipelineManifest } from "../manifest/pipeline/types.ts";
import type { Attention } from "./attention.ts";
import type { Cause } from "./cause.ts";
import type { ReleasePhase, ShownMember } from "./pipeline-record.ts";
import type { FieldChange } from "./status.ts";

// What `drover get` and `drover release` show. Times are ISO 8601 in UTC.

export interface MemberView extends ShownMember {
  group: GroupKey;
}

export interface StageView {
  name: string;
  phase: ReleasePhase;
  groups: MemberView[];
}

/** A row of `release list`. */
export interface ReleaseRow extends Cause {
  number: number;
  phase: ReleasePhase;
  /** Such as `image web-105`. */
  change: string;
  /** The release was judged bad. */
  releaseFailed?: true;
  requestedAt: string;
  finishedAt?: string;
}

export interface ReleaseView extends ReleaseRow {
  stages: StageView[];
  /** Groups that a release which this one replaced has reached, and that are in none of its stages. */
  inherited?: MemberView[];
}

export interface PipelineView extends PipelineManifest {
  status: {
    attention?: Attention;
    observedAt?: string;
    release?: ReleaseView;
    waiting?: ReleaseView;
  };
}

/** What applying a pipeline's manifest would change, and which groups its stages would have. */
export interface PipelinePlan {
  pipeline: PipelineKey;
  action: "create" | "update" | "none";
  settings: FieldChange[];
  stages: { name: string; groups: GroupKey[] }[];
  warnings: string[];
}
