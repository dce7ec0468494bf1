import type { Switches } from "./switches.ts";

export type Json = Record<string, unknown>;

export interface SimulatorOptions {
  /** Epoch milliseconds. */
  startTime: number;
  seed?: number;
  /** How long an operation runs. The default is 2. */
  operationSeconds?: number;
  /** Templates, health checks, disks, addresses and the images of a project that has any must be created first. */
  strict?: boolean;
  /** Internal addresses are in 127.128.0.0/9, where a local server can listen, in place of 10.128.0.0/9. */
  loopback?: boolean;
  switches?: Partial<Switches>;
  /** Listeners run in the middle of a step: they may read ground truth, but must not call `request` or `advanceTo`. */
  onAuditEntry?: (logEntry: object) => void;
  onVmChange?: (change: VmChange) => void;
  onUpdaterMove?: (move: UpdaterMove) => void;
}

export interface ComputeCall {
  method: string;
  /** `/compute/v1/projects/...` or `/compute/beta/projects/...`, without the query. */
  path: string;
  query?: Record<string, string>;
  body?: unknown;
  /** The caller's email address, as operations and audit entries show it. */
  principal?: string;
}

export interface Answer {
  status: number;
  body: unknown;
}

/** In epoch seconds, as Prometheus takes it. */
export interface MetricsRange {
  start: number;
  end: number;
  step: number;
}

export interface TemplateOptions {
  /** `sandbox-health`, `sandbox-boot-seconds` and `sandbox-error-percent` script the template's VMs. */
  labels?: Record<string, string>;
  /** Replace the defaults key by key. Without `disks`, the template gets a boot image of its own. */
  properties?: Json;
}

export interface ImageOptions {
  /** It becomes the newest of this family. */
  family?: string;
  /** As a template's, and ahead of them. */
  labels?: Record<string, string>;
  diskSizeGb?: number;
}

/** `PENDING` is a member of the group for which no instance exists, yet or at the moment. */
export type VmStatus = "PENDING" | "STAGING" | "RUNNING" | "STOPPING" | "TERMINATED" | "SUSPENDING" | "SUSPENDED";

export type VmAction =
  | "NONE"
  | "CREATING"
  | "RECREATING"
  | "DELETING"
  | "ABANDONING"
  | "RESTARTING"
  | "REFRESHING"
  | "VERIFYING"
  | "STARTING"
  | "STOPPING"
  | "SUSPENDING"
  | "RESUMING";

/** What is true of a VM, whatever the API says about it. */
export interface VmTruth {
  name: string;
  zone: string;
  /** The bare name of the template it runs or, while `PENDING`, the one it will be created from. */
  template: string;
  intendedTemplate: string;
  status: VmStatus;
  /** Where the group keeps it, or is taking it. */
  pool: "running" | "stopped" | "suspended";
  currentAction: VmAction;
  /** Running, booted and not failing, whether or not a health check is watching. */
  healthy: boolean;
  metadata: Record<string, string>;
  labels: Record<string, string>;
  /** The bare name of what its boot disk was made from, if that is known. */
  image: string | undefined;
  /** Disk names by device name. */
  disks: Record<string, string>;
  /** Reserved address names, or literal addresses, by `internalIPs/nic0` or `externalIPs/nic0`. */
  addresses: Record<string, string>;
  /** The address of `nic0`, reserved or not. */
  internalIp: string | undefined;
  id: string;
  /** How often it has booted under this name, recreations included. */
  startCount: number;
  startedAt: number | undefined;
}

export type VmCause = "api" | "updater" | "autohealing" | "autoscaler" | "resize" | "fault";

export type VmEventKind =
  | "created"
  | "deleted"
  | "abandoned"
  | "recreated"
  | "restarted"
  | "refreshed"
  | "stopped"
  | "started"
  | "suspended"
  | "resumed"
  | "crashed";

/** `created` is logged once the instance exists, and everything else as it begins. */
export interface VmLogEntry {
  time: number;
  /** `project/location/name` */
  group: string;
  vm: string;
  kind: VmEventKind;
  /** The template the VM runs afterwards, or ran last. */
  template: string;
  cause: VmCause;
}

export interface VmChange {
  time: number;
  group: string;
  vm: string;
  /** Absent once the VM has left its group. */
  state: VmTruth | undefined;
}

/** Google's updater has begun on a VM. Templates are bare names. */
export interface UpdaterMove {
  group: string;
  vm: string;
  from: string;
  to: string;
  action: "NONE" | "REFRESH" | "RESTART" | "REPLACE";
}

/** A disk or an address. The throwaway disks of stateless VMs are not tracked. */
export interface StoredResource {
  project: string;
  location: string;
  name: string;
  /** Names of the VMs that hold it. */
  users: string[];
}

export interface DeletedResource {
  time: number;
  project: string;
  location: string;
  name: string;
}
