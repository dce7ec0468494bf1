import type { Duration } from "../time/duration.ts";
import type { Step } from "./steps.ts";

/**
 * A manifest after validation: enums in upper case, numbers as numbers, references and durations as typed.
 * Validation adds no defaults, because absent, empty and zero mean different things.
 */
export interface Manifest {
  apiVersion: "drover/v1";
  kind: "Group";
  metadata: { name: string; project: string; location: string; labels?: Record<string, string> };
  spec: Spec;
}

export interface Spec {
  template?: TemplateSpec;
  manager?: ManagerSpec;
  autoscaler?: AutoscalerSpec;
  instances?: Record<string, InstanceSpec>;
  rollout?: RolloutSpec;
  disruption?: DisruptionSpec;
  schedules?: ScheduleSpec[];
  management?: ManagementSpec;
}

/** What a manifest and a release can both set in a template. */
export interface ReleasableValues {
  image?: Reference;
  machineType?: string;
  metadata?: Record<string, string>;
}

/** A template that Drover makes: a copy of `from` with these changes. */
export interface TemplateSpec extends ReleasableValues {
  from: Reference;
  labels?: Record<string, string>;
}

/** A number of VMs, or a share of the group such as `25%`. */
export type Share = number | string;
/** A bare name or any form of link. */
export type Reference = string;

export type DeleteRule = "NEVER" | "ON_PERMANENT_INSTANCE_DELETION";
export type VmAction = "NONE" | "REFRESH" | "RESTART" | "REPLACE";

export interface FixedOrPercent {
  fixed?: number;
  percent?: number;
}

export interface VersionSpec {
  name?: string;
  instanceTemplate: Reference;
  targetSize?: FixedOrPercent;
}

export interface UpdatePolicy {
  type?: "OPPORTUNISTIC" | "PROACTIVE";
  minimalAction?: VmAction;
  mostDisruptiveAllowedAction?: VmAction;
  replacementMethod?: "SUBSTITUTE" | "RECREATE";
  instanceRedistributionType?: "PROACTIVE" | "NONE";
  maxSurge?: FixedOrPercent;
  maxUnavailable?: FixedOrPercent;
}

export interface NamedPort {
  name: string;
  port: number;
}

export interface ManagerSpec {
  description?: string;
  baseInstanceName?: string;
  instanceTemplate?: Reference;
  versions?: VersionSpec[];
  targetSize?: number;
  targetStoppedSize?: number;
  targetSuspendedSize?: number;
  targetSizePolicy?: { mode?: "INDIVIDUAL" | "BULK" };
  namedPorts?: NamedPort[];
  targetPools?: Reference[];
  autoHealingPolicies?: { healthCheck: Reference; initialDelaySec?: number }[];
  updatePolicy?: UpdatePolicy;
  statefulPolicy?: {
    preservedState?: {
      disks?: Record<string, { autoDelete?: DeleteRule }>;
      internalIPs?: Record<string, { autoDelete?: DeleteRule }>;
      externalIPs?: Record<string, { autoDelete?: DeleteRule }>;
    };
  };
  standbyPolicy?: { mode?: "MANUAL" | "SCALE_OUT_POOL"; initialDelaySec?: number };
  allInstancesConfig?: {
    properties?: { metadata?: Record<string, string>; labels?: Record<string, string>; exposeHostTopology?: boolean };
  };
  instanceLifecyclePolicy?: {
    forceUpdateOnRepair?: "YES" | "NO";
    defaultActionOnFailure?: "REPAIR" | "DO_NOTHING";
    onFailedHealthCheck?: "DEFAULT_ACTION" | "REPAIR" | "DO_NOTHING";
    onRepair?: { allowChangingZone?: "YES" | "NO" };
  };
  distributionPolicy?: {
    targetShape?: "EVEN" | "BALANCED" | "ANY" | "ANY_SINGLE_ZONE";
    zones?: { zone: Reference }[];
  };
  instanceFlexibilityPolicy?: {
    instanceSelections?: Record<string, { machineTypes?: string[]; rank?: number; minCpuPlatform?: string }>;
  };
  resourcePolicies?: { workloadPolicy?: Reference };
  listManagedInstancesResults?: "PAGELESS" | "PAGINATED";
}

export interface CustomMetric {
  metric?: string;
  filter?: string;
  utilizationTarget?: number;
  utilizationTargetType?: "GAUGE" | "DELTA_PER_SECOND" | "DELTA_PER_MINUTE";
  singleInstanceAssignment?: number;
}

export interface NativeSchedule {
  schedule: string;
  durationSec: number;
  minRequiredReplicas: number;
  timeZone?: string;
  disabled?: boolean;
  description?: string;
}

export interface AutoscalingPolicy {
  minNumReplicas?: number;
  maxNumReplicas: number;
  coolDownPeriodSec?: number;
  stabilizationPeriodSec?: number;
  mode?: "ON" | "OFF" | "ONLY_SCALE_OUT" | "ONLY_UP";
  cpuUtilization?: { utilizationTarget?: number; predictiveMethod?: "NONE" | "OPTIMIZE_AVAILABILITY" };
  loadBalancingUtilization?: { utilizationTarget?: number };
  customMetricUtilizations?: CustomMetric[];
  scaleInControl?: { maxScaledInReplicas?: FixedOrPercent; timeWindowSec?: number };
  scalingSchedules?: Record<string, NativeSchedule>;
}

export interface AutoscalerSpec {
  /** Names a new autoscaler; the default is the group's name. One that is already attached is adopted. */
  name?: string;
  description?: string;
  autoscalingPolicy: AutoscalingPolicy;
}

export interface PreservedDisk {
  source: Reference;
  mode?: "READ_WRITE" | "READ_ONLY";
  autoDelete?: DeleteRule;
}

export interface PreservedAddress {
  ipAddress?: { address?: Reference; literal?: string };
  autoDelete?: DeleteRule;
}

export interface PreservedState {
  metadata?: Record<string, string>;
  disks?: Record<string, PreservedDisk>;
  internalIPs?: Record<string, PreservedAddress>;
  externalIPs?: Record<string, PreservedAddress>;
}

export type RemovalMode = "removeStateLater" | "removeStateNow" | "deleteInstance";

export interface InstanceSpec {
  preservedState?: PreservedState;
  minimalAction?: VmAction;
  mostDisruptiveAllowedAction?: VmAction;
  onRemove?: RemovalMode;
}

type MergePatch<Value> = Value extends object ? { [Key in keyof Value]?: MergePatch<Value[Key]> | null } : Value;

/** A JSON merge patch of a config: null removes a key. */
export type InstancePatch = MergePatch<InstanceSpec>;

export const HTTP_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"] as const;

/** Stands for the VM's name in an `http` call's `path`, `body` and `contains`. */
export const INSTANCE_PLACEHOLDER = "${instance}";

/** A request to a VM's own internal address. */
export interface HttpCall {
  port: number;
  path: string;
  /** Default GET, or POST with a body. */
  method?: (typeof HTTP_METHODS)[number];
  body?: string;
  /** Text that a 200 must also have. */
  contains?: string;
  /** One of the deployment's `hook_secrets`, which holds the `Authorization` header. */
  authSecret?: string;
}

/** Whom to ask about a VM. Has exactly one of the two. */
export interface Endpoint {
  webhook?: string;
  http?: HttpCall;
}

/** The fields that say what a check asks. */
export const CHECK_TYPES = ["promql", "backendService", "webhook", "http"] as const satisfies (keyof CheckSpec)[];
export type CheckType = (typeof CHECK_TYPES)[number];

/** Has exactly one of `CHECK_TYPES`. */
export interface CheckSpec extends Endpoint {
  name: string;
  promql?: string;
  /** The server that answers `promql`. Default: Cloud Monitoring, in the group's project. */
  prometheus?: string;
  min?: number;
  max?: number;
  worse?: "higher" | "lower";
  /** With `worse`: the least relative difference that counts, such as 0.25. */
  minEffect?: number;
  backendService?: Reference;
  /** Default 1m. */
  interval?: Duration;
  /** Failed measurements that one rollout tolerates. Default 0. */
  failureLimit?: number;
  /** Measured and shown, but never holds or fails the rollout. */
  dryRun?: boolean;
}

/** Recurring time: `start` with exactly one of `duration` and `end`. */
export interface Recurrence {
  /** It may be left out if there is `allDay`. */
  start?: string;
  duration?: Duration;
  end?: string;
  timeZone?: string;
  lead?: Duration;
  /** Local days on which `start` opens nothing: dates, ranges and `holidays/REGION`. */
  except?: string[];
  /** Local days, in the same forms, for the whole of which it is open. */
  allDay?: string[];
  disabled?: boolean;
  description?: string;
}

export interface RolloutSpec {
  steps?: Step[];
  checks?: CheckSpec[];
  /** Default 20m. */
  deadline?: Duration;
  onFailure?: "rollback" | "pause";
  freeze?: Recurrence[];
}

export interface Hook extends Endpoint {
  /** Default 10m. */
  timeout?: Duration;
}

export interface LeaderSpec {
  /** 200: the VM leads. 503: it follows. */
  check: Endpoint;
  stepDown?: Hook;
}

export interface DisruptionSpec {
  maxUnavailable?: Share;
  order?: string[];
  minReady?: Duration;
  leader?: LeaderSpec;
  before?: Hook;
  after?: Hook;
}

export type StandbyMode = "stop" | "suspend";

/** Has `size`, or `min` and `max`, or `standby`. With `standby`, `size` is the VMs left running (default 0). */
export interface ScheduleSpec extends Recurrence {
  name: string;
  size?: number;
  min?: number;
  max?: number;
  standby?: StandbyMode;
}

export type Policy = "Observe" | "Create" | "Update" | "Delete";

export interface ManagementSpec {
  policies?: Policy[];
  /** Dotted paths under `manager` or `autoscaler`. */
  initOnly?: string[];
  drift?: "repair" | "report";
  /** Each defaults to 20m. */
  timeouts?: { create?: Duration; update?: Duration; delete?: Duration };
  /** A Secret Manager secret: a name in the group's project, or `projects/P/secrets/NAME`. */
  writeConnectionSecretTo?: string;
}

/** One thing wrong with an input. The message reads on from the path: "is 1, but ... needs ...". */
export interface Problem {
  path: (string | number)[];
  message: string;
}
