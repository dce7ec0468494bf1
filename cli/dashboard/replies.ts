import type { SchedulePreview } from "../../shared/decide/schedules/preview.ts";
import type { GroupKey } from "../../shared/manifest/group-id.ts";
import type { GroupView, RevisionView, RolloutView } from "../../shared/model/view.ts";

// What the server tells the page.

export interface Reply {
  /** The deployment or sandbox, in words. */
  source: string;
  /** On the backend's clock. */
  now: string;
  /** Asking sooner gives the same answer. */
  refreshMs: number;
}

export type GroupStatus = Omit<GroupView["status"], "manager" | "autoscaler">;

export interface GroupRow
  extends Pick<GroupStatus, "activity" | "attention" | "paused" | "conditions" | "templatesInUse" | "size"> {
  group: GroupKey;
  labels: Record<string, string>;
  vms: { total: number; ready: number };
  rollout?: Omit<RolloutView, "checks">;
}

export interface UnreadableRow {
  group: GroupKey;
  error: string;
}

export interface FleetReply extends Reply {
  groups: (GroupRow | UnreadableRow)[];
  lastTick?: string;
}

export interface GroupReply extends Reply {
  row: GroupRow;
  description?: string;
  status: GroupStatus;
  history: RevisionView[];
  /** Seven days from the start of today, in UTC. */
  week: SchedulePreview | { error: string };
}
