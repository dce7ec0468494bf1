import type { PipelineSummary } from "../../model/pipeline-record.ts";
import type { Summary } from "../../model/summary.ts";

// What the store expects of its database. The deployment's indexes and TTLs are tested against this.

export const DEFAULT_DATABASE = "drover";

export const COLLECTIONS = {
  groups: "groups",
  pipelines: "pipelines",
  parts: "parts",
  receipts: "receipts",
  journal: "journal",
  system: "system",
} as const;

/** At the top level of each document in `groups`. */
export const SUMMARY_FIELDS = [
  "group",
  "project",
  "quota",
  "dueAt",
  "priority",
  "cost",
  "stateful",
  "deleted",
  "hasBase",
  "seen",
  "attention",
  "activity",
  "paused",
  "vms",
  "readyVms",
  "repaired",
  "labels",
] as const satisfies (keyof Summary)[];

/** The same for `pipelines`. */
export const PIPELINE_SUMMARY_FIELDS = [
  "pipeline",
  "project",
  "quota",
  "dueAt",
  "priority",
  "cost",
  "deleted",
] as const satisfies (keyof PipelineSummary)[];

/** `-` marks a descending field. Queries on one field alone use the automatic indexes. */
export const COMPOSITE_INDEXES = [
  { collection: COLLECTIONS.groups, fields: ["quota", "dueAt"] },
  { collection: COLLECTIONS.journal, fields: ["subject", "-at"] },
  { collection: COLLECTIONS.journal, fields: ["by", "-at"] },
  { collection: COLLECTIONS.journal, fields: ["subject", "by", "-at"] },
  { collection: COLLECTIONS.journal, fields: ["subject", "kind", "-at"] },
] as const;

export const TTL_FIELDS = [
  { collection: COLLECTIONS.receipts, field: "expireAt" },
  { collection: COLLECTIONS.journal, field: "expireAt" },
] as const;

/** Large or sequential, and never queried. */
export const UNINDEXED_FIELDS = [
  { collection: COLLECTIONS.groups, field: "record" },
  { collection: COLLECTIONS.groups, field: "parts" },
  { collection: COLLECTIONS.groups, field: "labels" },
  { collection: COLLECTIONS.groups, field: "row" },
  { collection: COLLECTIONS.pipelines, field: "record" },
  { collection: COLLECTIONS.parts, field: "data" },
  { collection: COLLECTIONS.journal, field: "entry" },
  { collection: COLLECTIONS.journal, field: "place" },
  { collection: COLLECTIONS.journal, field: "expireAt" },
  { collection: COLLECTIONS.receipts, field: "receipt" },
  { collection: COLLECTIONS.receipts, field: "expireAt" },
] as const;
