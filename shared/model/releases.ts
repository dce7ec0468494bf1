import type { Cause } from "./cause.ts";
import type { FieldChange } from "./status.ts";
import type { Verdict } from "./verdict.ts";

/** By `image`, `machineType`, `metadata.KEY` and `labels.KEY`. An image is a `projects/...` path. */
export type TemplateValues = Record<string, string>;

/** What commands have asked of the templates that Drover makes. */
export interface Releases {
  request?: ReleaseRequest;
  /** The publish time of the command that last set each value, or `from`. `templateAt` covers them all. */
  keysAt?: Record<string, number>;
  /** What `spec.template.image` meant when it was first released. */
  pinnedImage?: string;
  /** The template that the last change to `spec.template` led to. */
  manifestTemplate?: string;
  /** What the latest few receipts would have said, had Compute been readable. Oldest first. */
  lateVerdicts?: { generation: number; verdict: Verdict }[];
}

/**
 * A release whose template has no name yet, since that takes a look at its base and its image. The command's review
 * turns it into a rollout. If Compute cannot be read then, a later pass does.
 */
export interface ReleaseRequest {
  /** Of the commands that asked for it. */
  generations: number[];
  at: number;
  /** Named by `rollout.start`. */
  values: TemplateValues;
  /** Set when an apply asked for it: the keys that the manifest changed, and so takes back from releases. */
  manifestKeys?: string[];
  ignoreFreeze?: boolean;
  hold?: Cause;
  /** A pass has found it impossible, so a later command replaces its values and does not add to them. */
  refused?: boolean;
}

/** A template of Drover's. It is on the record before it is made, and until it is seen gone. */
export interface TemplateCopy {
  /** It is this template with `values` laid over it. */
  from: string;
  values: TemplateValues;
  /** The keys of `values` that releases set, and that the manifest has not changed since. */
  released: string[];
  /** Where a line of copies began: a template that Drover did not make. */
  origin: string;
  /** How it differs from `before`, which was the last finished revision when it was released. */
  changes: FieldChange[];
  before?: string;
  setback?: Setback;
}

/** Compute would not make the template for want of quota, or would not delete it. Neither is a failure of the group. */
export interface Setback extends Cause {
  method: "insertTemplate" | "deleteTemplate";
  count: number;
  retryAt: number;
  /** A later command has it tried again at once. */
  generation: number;
}

/** As a manifest would write them. */
export interface ValuesView {
  image?: string;
  machineType?: string;
  metadata?: Record<string, string>;
  labels?: Record<string, string>;
}

/** What a template of Drover's is made of: `released` lies over `manifest`, and that over the template `from`. */
export interface LayersView {
  name: string;
  from: string;
  manifest: ValuesView;
  released: ValuesView;
}
