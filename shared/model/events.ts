import type { GroupKey } from "../manifest/group-id.ts";

export type Severity = "info" | "warning" | "error";

export const EVENT_SEVERITY = {
  "group.ready": "info",
  "group.failed": "error",
  "group.stuck": "error",
  "group.needsAttention": "warning",
  "group.drifted": "warning",
  "group.paused": "info",
  "group.resumed": "info",
  "group.deleted": "info",
  "group.orphaned": "info",
  "rollout.started": "info",
  "rollout.step": "info",
  "rollout.awaitingApproval": "info",
  "rollout.held": "info",
  "rollout.paused": "warning",
  "rollout.resumed": "info",
  "rollout.failed": "error",
  "rollout.rollingBack": "warning",
  "rollout.rolledBack": "warning",
  "rollout.succeeded": "info",
  "instances.ordered": "info",
  "size.ownerChanged": "info",
} as const satisfies Record<string, Severity>;

export type EventType = keyof typeof EVENT_SEVERITY;

export interface Happening {
  type: EventType;
  reason: string;
  message: string;
  revision?: number;
  template?: string;
  /** What the revision changes, if Drover made its template. */
  change?: string;
  instances?: string[];
}

export interface SavedEvent extends Happening {
  /** Counts a record's events, which keeps an id the same when an event is published again. */
  number: number;
  at: number;
}

export interface CloudEvent {
  specversion: "1.0";
  id: string;
  source: "//drover";
  type: `drover.${EventType}`;
  subject: GroupKey;
  time: string;
  datacontenttype: "application/json";
  data: Omit<Happening, "type"> & { group: GroupKey; severity: Severity };
}

export function toCloudEvent(group: GroupKey, { number, at, type, ...details }: SavedEvent): CloudEvent {
  return {
    specversion: "1.0",
    id: `${group}/${number}`,
    source: "//drover",
    type: `drover.${type}`,
    subject: group,
    time: new Date(at).toISOString(),
    datacontenttype: "application/json",
    data: { group, severity: EVENT_SEVERITY[type], ...details },
  };
}
