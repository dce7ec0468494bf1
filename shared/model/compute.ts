import type {
  AutoscalerSpec,
  FixedOrPercent,
  ManagerSpec,
  NamedPort,
  PreservedState,
  VmAction,
} from "../manifest/types.ts";

// Compute v1 resources as the API returns them. Fields and enum values not listed here pass through.

export interface Version {
  name?: string;
  instanceTemplate: string;
  targetSize?: FixedOrPercent & { calculated?: number };
}

export interface Manager extends ManagerSpec {
  name: string;
  id?: string;
  selfLink: string;
  instanceGroup?: string;
  fingerprint?: string;
  versions?: Version[];
  currentActions?: Record<string, number>;
  status?: {
    isStable?: boolean;
    autoscaler?: string;
    versionTarget?: { isReached?: boolean };
    stateful?: { hasStatefulConfig?: boolean; perInstanceConfigs?: { allEffective?: boolean } };
    allInstancesConfig?: { effective?: boolean };
  };
}

export interface Autoscaler extends AutoscalerSpec {
  name: string;
  selfLink: string;
  target: string;
  status?: string;
  statusDetails?: { type?: string; message?: string }[];
  recommendedSize?: number;
  scalingScheduleStatus?: Record<string, unknown>;
}

export interface ApiError {
  code?: string;
  message?: string;
}

export interface ManagedInstance {
  instance: string;
  name?: string;
  id?: string;
  instanceStatus?: string;
  currentAction?: string;
  /** Where the group is taking it: `RUNNING`, `STOPPED`, `SUSPENDED`, `DELETED` or `ABANDONED`. */
  targetStatus?: string;
  /** The intended version, which the VM may not run yet. */
  version?: { name?: string; instanceTemplate?: string };
  instanceHealth?: { detailedHealthState?: string }[];
  lastAttempt?: { errors?: { errors?: ApiError[] } };
  scheduling?: { terminationTimestamp?: string };
  preservedStateFromConfig?: PreservedState;
  preservedStateFromPolicy?: PreservedState;
}

export interface InstanceConfig {
  name: string;
  preservedState?: PreservedState;
  status?: string;
}

/** The labels and metadata of an all-instances config, or of an instance. */
export interface VmProperties {
  labels?: Record<string, string>;
  metadata?: Record<string, string>;
}

export interface NetworkInterface {
  /** A link. */
  network?: string;
  /** Its internal IPv4 address. */
  networkIP?: string;
}

/** What the VM itself shows, cut from its much larger resource. */
export interface InstanceFacts {
  name: string;
  id: string;
  /** The `instance-template` metadata item: what it was created from, and perhaps not what it runs. */
  template?: string;
  creationTimestamp?: string;
  lastStartTimestamp?: string;
  interfaces?: NetworkInterface[];
  /** Only the keys that were asked for. */
  properties?: VmProperties;
}

export interface ResizeRequest {
  name: string;
  state?: string;
  resizeBy?: number;
  creationTimestamp?: string;
  requestedRunDuration?: { seconds?: string };
}

export interface DiskFacts {
  name: string;
  /** The image or snapshot that it was made from. Never a family. */
  image?: string;
}

export interface TemplateFacts {
  interfaces?: Pick<NetworkInterface, "network">[];
  /** Each VM that is made from it has a termination time. */
  limitsRun?: boolean;
  /** `source` or `diskName` is set when every VM would ask for the same disk. */
  disks: {
    deviceName?: string;
    boot?: boolean;
    mode?: string;
    source?: string;
    diskName?: string;
    /** The image or snapshot that the disk is made from. */
    image?: string;
  }[];
}

export interface Operation {
  name: string;
  status: string;
  operationType?: string;
  targetLink?: string;
  clientOperationId?: string;
  insertTime?: string;
  error?: { errors?: ApiError[] };
}

export type Body = Record<string, unknown>;

/** A mutation of one group, its autoscaler or a template of its own. `instances` are links of the form `zones/Z/instances/NAME`. */
export type ComputeCall =
  | { method: "insert" | "patch"; body: Body }
  | { method: "delete" }
  | { method: "resize"; size: number }
  | { method: "setNamedPorts"; namedPorts: NamedPort[] }
  | { method: "createInstances" | "updatePerInstanceConfigs"; configs: InstanceConfig[] }
  | { method: "deletePerInstanceConfigs"; names: string[] }
  | {
      method: "applyUpdatesToInstances";
      instances: string[];
      minimalAction: VmAction;
      mostDisruptiveAllowedAction: VmAction;
    }
  /** `deleteInstances` skips VMs that are already leaving. */
  | {
      method: "deleteInstances" | "stopInstances" | "suspendInstances" | "startInstances" | "resumeInstances";
      instances: string[];
    }
  | { method: "insertAutoscaler" | "patchAutoscaler"; name: string; body: Body }
  | { method: "deleteAutoscaler"; name: string }
  /** `template` is a `projects/...` path. */
  | { method: "insertTemplate"; template: string; body: Body }
  | { method: "deleteTemplate"; template: string };

export function takesRequestId(method: ComputeCall["method"]): boolean {
  return method !== "applyUpdatesToInstances" && method !== "deletePerInstanceConfigs";
}

/** Every Compute call gives up after this long, so a request cannot arrive later than that. */
export const CALL_DEADLINE_MS = 20_000;

/** A call that Compute refused, or that got no answer (status 0). */
export class ComputeError extends Error {
  override readonly name = "ComputeError";
  readonly status: number;
  /** Compute's own, such as `rateLimitExceeded`. */
  readonly reason: string;

  constructor(status: number, reason: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.status = status;
    this.reason = reason;
  }
}
