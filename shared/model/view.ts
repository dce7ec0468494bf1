import { groupId } from "../manifest/group-id.ts";
import type { StepType } from "../manifest/steps.ts";
import type { InstanceSpec, Manifest } from "../manifest/types.ts";
import type { Attention } from "./attention.ts";
import type { Autoscaler, Manager } from "./compute.ts";
import { isWanted } from "./intent.ts";
import type { Measurement } from "./probes.ts";
import type { GroupRecord } from "./record.ts";
import type { LayersView } from "./releases.ts";
import type { Revision, Strategy } from "./rollout.ts";
import type { Phase } from "./rollout-state.ts";
import type { Activity, Condition, FieldChange, SizeStatus, VmStatus } from "./status.ts";

// What `drover get` and the dashboard show. Times are ISO 8601 in UTC, and templates are bare names.

export interface StepView {
  kind: StepType | "finish";
  /** Such as `canary 25% (3 VMs)`. */
  label: string;
  /** `merged`: it adds no VM to the canary step before it. `skipped`: by `promote --full`. */
  state: "done" | "current" | "pending" | "merged" | "skipped";
  vms?: number;
  /** From 0 to 1, for the current step. */
  progress?: number;
}

export interface CheckView {
  name: string;
  dryRun: boolean;
  min?: number;
  max?: number;
  failures: number;
  failureLimit: number;
  measurements: (Omit<Measurement, "at"> & { at: string })[];
}

export interface RolloutView {
  revision: number;
  phase: Phase;
  reason: string;
  message: string;
  template: string;
  /** For a template of Drover's, such as `image web-104 → web-105`. */
  change?: string;
  rollbackTarget?: string;
  strategy?: Strategy;
  /** Counted from 1. */
  step: number;
  steps: StepView[];
  vms: { size: number; wanted: number; ready: number };
  checks: CheckView[];
  unverified: boolean;
  /** The release was judged bad, and then paused or rolled back. */
  releaseFailed?: true;
}

export type RevisionView = Omit<Revision, "startedAt" | "finishedAt" | "undoneAt" | "restoredAt" | "strategy"> & {
  /** `changes` in words. */
  change?: string;
  startedAt: string;
  finishedAt?: string;
  undoneAt?: string;
  restoredAt?: string;
};

export interface GroupView extends Manifest {
  status: {
    activity: Activity;
    attention?: Attention;
    observedAt?: string;
    paused: boolean;
    conditions: Condition[];
    rollout?: RolloutView;
    template?: LayersView;
    templatesInUse: Record<string, number>;
    size?: Omit<SizeStatus, "next" | "sleep"> & {
      next?: { at: string; description: string };
      sleep?: { until?: string };
    };
    drift?: {
      detectedAt: string;
      repairedAt?: string;
      fields: FieldChange[];
      by?: string;
      method?: string;
      changedAt?: string;
    };
    warnings: string[];
    manager?: Manager;
    autoscaler?: Autoscaler;
    instances: VmStatus[];
  };
}

/** The last applied manifest, with the instances that later commands put or removed. */
export function manifestOf({ group, intent }: GroupRecord): Manifest {
  const { name, project, location } = groupId(group);
  const named: [string, InstanceSpec][] = Object.entries(intent.instances)
    .filter(([, instance]) => isWanted(instance))
    .map(([vm, instance]) => [vm, instance.spec]);
  return {
    apiVersion: "drover/v1",
    kind: "Group",
    metadata: { name, project, location, ...(intent.labels && { labels: intent.labels }) },
    spec: { ...intent.spec, ...(named.length > 0 && { instances: Object.fromEntries(named) }) },
  };
}
