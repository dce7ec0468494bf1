import type { Signature } from "./journal.ts";
import { keyOfSubject, type Subject } from "./receipt.ts";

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
  "rollout.forced": "warning",
  "rollout.freezeIgnored": "warning",
  "rollout.held": "info",
  "rollout.paused": "warning",
  "rollout.resumed": "info",
  "rollout.failed": "error",
  "rollout.rollingBack": "warning",
  "rollout.rolledBack": "warning",
  "rollout.succeeded": "info",
  "instances.ordered": "info",
  "instances.skipped": "warning",
  "size.ownerChanged": "info",
  "size.overridden": "warning",
  "release.queued": "info",
  "release.started": "info",
  "release.stage": "info",
  "release.awaitingApproval": "info",
  "release.freezeIgnored": "warning",
  "release.held": "info",
  "release.paused": "warning",
  "release.resumed": "info",
  "release.failed": "error",
  "release.rollingBack": "warning",
  "release.rolledBack": "warning",
  "release.stuck": "error",
  "release.succeeded": "info",
  "release.superseded": "info",
  "pipeline.deleted": "info",
  // Its cause has an event of its own, and whoever is paged for errors must not be paged twice.
  "incident.opened": "warning",
  "incident.resolved": "info",
} as const satisfies Record<string, Severity>;

export type EventType = keyof typeof EVENT_SEVERITY;

/** It has a signature if a command is its direct cause. */
export interface Happening extends Signature {
  type: EventType;
  reason: string;
  message: string;
  revision?: number;
  template?: string;
  /** What the revision changes, if Drover made its template. */
  change?: string;
  instances?: string[];
  /** A pipeline's release, by number. */
  release?: number;
  stage?: string;
  /** The command that a person would run next. */
  next?: string;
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
  /** The key of the group or the pipeline. */
  subject: string;
  time: string;
  datacontenttype: "application/json";
  data: Omit<Happening, "type"> & Subject & { severity: Severity };
}

export function toCloudEvent(about: Subject, { number, at, type, ...details }: SavedEvent): CloudEvent {
  const subject = keyOfSubject(about) ?? "";
  return {
    specversion: "1.0",
    id: `${subject}/${number}`,
    source: "//drover",
    type: `drover.${type}`,
    subject,
    time: new Date(at).toISOString(),
    datacontenttype: "application/json",
    data: { ...about, severity: EVENT_SEVERITY[type], ...details },
  };
}
