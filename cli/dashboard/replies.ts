import type { SchedulePreview } from "../../shared/decide/schedules/preview.ts";
import type { GroupKey } from "../../shared/manifest/group-id.ts";
import type { JournalEntry } from "../../shared/model/journal.ts";
import type { PipelineView, ReleaseRow } from "../../shared/model/pipeline-view.ts";
import type { GroupRow } from "../../shared/model/row.ts";
import type { GroupView, RevisionView } from "../../shared/model/view.ts";

// What the server tells the page.

export interface Reply {
  /** The deployment or sandbox, in words. */
  source: string;
  /** What a command needs to reach the same deployment, each with a space before it. */
  flags: string;
  /** On the backend's clock. */
  now: string;
  lastTick?: string;
  /** Since the reads behind this answer began. */
  ageMs: number;
  /** Until it is this old, asking again gives the same answer. */
  refreshMs: number;
}

export type GroupStatus = Omit<GroupView["status"], "manager" | "autoscaler">;

/** A group or a pipeline whose record could not be read. */
export interface Unreadable {
  key: string;
  error: string;
}

export interface PipelineRow extends Pick<PipelineView["status"], "attention"> {
  pipeline: string;
  labels: Record<string, string>;
  release?: ReleaseRow;
}

export interface Fleet {
  /** The most urgent first. */
  groups: GroupRow[];
  pipelines: PipelineRow[];
  unreadable: Unreadable[];
  /** The flags that narrow it, and how many groups they leave out. */
  narrowed?: { by: string; leftOut: number };
}

export interface Group {
  row: GroupRow;
  description?: string;
  status: GroupStatus;
  history: RevisionView[];
  /** The next seven days. */
  week: SchedulePreview | { error: string };
}

export interface Pipeline {
  pipeline: PipelineView;
  releases: ReleaseRow[];
}

export interface Journal {
  /** Newest first. */
  entries: JournalEntry[];
  /** There may be older ones. */
  isCut: boolean;
}

export interface Savings {
  /** VM-hours for each quarter of an hour, since every zone's days begin on one. */
  from: number;
  quarters: number[];
  groups: { group: GroupKey; vmHours: number }[];
}
