import type { Attention, Notice } from "./attention.ts";
import type { Cause } from "./cause.ts";
import type { Autoscaler, Manager, TemplateFacts } from "./compute.ts";
import type { Outage } from "./outage.ts";

/** `Ready`: the VMs are up. `Synced`: Compute holds what was asked for. */
export interface Condition extends Cause {
  type: "Ready" | "Synced";
  status: "True" | "False" | "Unknown";
}

/** What a VM answered to `disruption.leader.check`. */
export type Role = "leader" | "follower" | "unknown";

export interface VmStatus {
  name: string;
  zone: string;
  /** The bare name of the template that it runs. */
  template: string;
  /** Compute's instance status, or `PENDING` while there is no VM. */
  status: string;
  currentAction: string;
  /** Absent without a health check. */
  health?: string;
  ready: boolean;
  /** Absent without `disruption.leader`, or while the VM is not running. */
  role?: Role;
  /** Its per-instance config's status, if it has one. */
  config?: string;
  waitingFor?: string;
  /** In the queue of VMs that Drover takes down by name: 0 for those in hand, and then from 1. */
  place?: number;
  /** In a view: it has failed, or never came up, whatever Compute is doing about that. */
  down?: true;
}

export interface SizeStatus {
  owner: "override" | "schedule" | "autoscaler" | "targetSize" | "none";
  /** In words, such as `schedule nights: size 0`. */
  description: string;
  schedule?: string;
  next?: { at: number; description: string };
  /** Set while a schedule or an override wants no VM running. */
  sleep?: { until?: number };
  /** The resize requests for whose sake the size is left alone. */
  resizeRequests?: string[];
}

export interface FieldChange {
  path: string;
  from?: unknown;
  to?: unknown;
}

/** Who changed the group, from the audit log. */
export interface OutsideChange {
  by?: string;
  method: string;
  at: number;
}

export interface Drift {
  detectedAt: number;
  repairedAt?: number;
  /** `from` is what Drover found, and `to` what the manifest says. */
  fields: FieldChange[];
  change?: OutsideChange;
}

/** `held` waits for a person or the clock; `failed` needs something put right. */
export type Activity = "settled" | "working" | "held" | "failed";

/** Why something is not done. A `refusal` also turns away the command that would cause it. */
export interface Obstacle extends Cause {
  kind: "refusal" | "failure" | "hold" | "wait";
  /** A hold that a window's end lifts, so it needs nobody. */
  endsByClock?: boolean;
}

/** The first time after a command that all work was done, with what then decided the outcome of each command. */
export interface Rest {
  generation: number;
  changedIn: number;
  restartAbortedIn?: number;
  overrideIn?: number;
  overrideMet?: boolean;
  /** The latest rollout. */
  ended?: Cause & { revision: number; succeeded: boolean };
}

/** So many fewer VMs than usual have run since `from`. */
export interface Saving {
  vms: number;
  from: number;
  template?: string;
}

/** What a pass leaves for the next looks at a moving rollout, so that they need not read everything. */
export interface Glance {
  /** A digest of the group's list of VMs. */
  vms: string;
  everyMs: number;
  /** When a whole pass is due, whatever that list shows. */
  until: number;
  /** Those that were found, by path, and when they were last all known to exist. */
  templates: Record<string, TemplateFacts>;
  templatesReadAt: number;
}

export interface Status {
  /** The generation that this status has seen. */
  generation: number;
  activity: Activity;
  /** What `activity` would be, where only VMs that stay down have made it `failed`. */
  workActivity?: "settled" | "held";
  attention?: Attention;
  /** Those that have been announced, and still hold. */
  notices?: Notice[];
  outage?: Outage;
  /** It goes into the journal when it ends. */
  saving?: Saving;
  /** The gravest thing in the way of unfinished work. */
  obstacle?: Obstacle;
  /** The latest few, oldest first. */
  rests?: Rest[];
  /** When the VMs were read for this status. A later look that finds nothing new is not saved. */
  observedAt?: number;
  conditions: Condition[];
  /** VMs by bare template name. */
  templatesInUse: Record<string, number>;
  /** Of the templates that were looked for, those that do not exist. */
  missingTemplates?: string[];
  size?: SizeStatus;
  drift?: Drift;
  warnings: string[];
  manager?: Manager;
  autoscaler?: Autoscaler;
  instances: VmStatus[];
  /** A digest of the group as a project-wide list would show it. */
  seen?: string;
  glance?: Glance;
  /** When unfinished work last moved. */
  progressAt?: number;
  /** Work that is not done until the VMs are ready. Its end is announced. */
  awaited?: "create" | "update";
}

/** How Drover's own work on the group stands, whatever has become of its VMs. */
export function workActivityOf({ activity, workActivity }: Pick<Status, "activity" | "workActivity">): Activity {
  return workActivity ?? activity;
}
