import type { Role } from "./kinds.ts";
import { block, changed, dictionary, list, outputs, same, type Table, unsupported } from "./table.ts";
import { isFields } from "./values.ts";

// Compute's own fields. A manifest keeps their names, so this table only sorts settings from outputs.

const BETA = "it is not in the Compute v1 API";

export const SELECTION_DISKS = unsupported("a manifest defines no disks; an existing group keeps them");

const COMMON: Table = {
  name: "tool.name",
  selfLink: "tool.selfLink",
  zone: "tool.location",
  region: "tool.location",
  ...outputs("kind", "id", "creationTimestamp", "fingerprint", "status", "selfLinkWithId"),
};

const FIXED_OR_PERCENT: Table = { ...same("fixed", "percent"), ...outputs("calculated") };

const MANAGER: Table = {
  ...COMMON,
  ...same("description", "baseInstanceName", "instanceTemplate", "targetPools", "listManagedInstancesResults"),
  ...same("targetSize", "targetStoppedSize", "targetSuspendedSize"),
  versions: list("versions", {
    ...same("name", "instanceTemplate"),
    targetSize: block("targetSize", FIXED_OR_PERCENT),
  }),
  targetSizePolicy: block("targetSizePolicy", same("mode")),
  namedPorts: list("namedPorts", same("name", "port")),
  autoHealingPolicies: list("autoHealingPolicies", same("healthCheck", "initialDelaySec")),
  updatePolicy: block("updatePolicy", {
    ...same("type", "minimalAction", "mostDisruptiveAllowedAction", "replacementMethod"),
    ...same("instanceRedistributionType", "minReadySec"),
    maxSurge: block("maxSurge", FIXED_OR_PERCENT),
    maxUnavailable: block("maxUnavailable", FIXED_OR_PERCENT),
  }),
  statefulPolicy: block("statefulPolicy", {
    preservedState: block("preservedState", {
      disks: dictionary("disks", same("autoDelete")),
      internalIPs: dictionary("internalIPs", same("autoDelete")),
      externalIPs: dictionary("externalIPs", same("autoDelete")),
    }),
  }),
  standbyPolicy: block("standbyPolicy", same("mode", "initialDelaySec")),
  allInstancesConfig: block("allInstancesConfig", {
    properties: block("properties", same("metadata", "labels", "exposeHostTopology")),
  }),
  instanceLifecyclePolicy: block("instanceLifecyclePolicy", {
    ...same("forceUpdateOnRepair", "defaultActionOnFailure", "onFailedHealthCheck"),
    onRepair: block("onRepair", same("allowChangingZone")),
  }),
  distributionPolicy: block("distributionPolicy", { ...same("targetShape"), zones: list("zones", same("zone")) }),
  instanceFlexibilityPolicy: block("instanceFlexibilityPolicy", {
    instanceSelections: dictionary("instanceSelections", {
      ...same("machineTypes", "rank", "minCpuPlatform"),
      disks: SELECTION_DISKS,
    }),
  }),
  resourcePolicies: block("resourcePolicies", same("workloadPolicy")),
  serviceAccount: unsupported(BETA, /@cloudservices\.gserviceaccount\.com$/),
  failoverAction: unsupported(BETA, /^(NO_FAILOVER|UNKNOWN)$/),
  ...outputs("instanceGroup", "currentActions", "pendingActions", "satisfiesPzi", "satisfiesPzs"),
  // gcloud adds these.
  ...outputs("autoscaler", "autoscaled", "size"),
};

const scaleInControl = (replicas: string): Table[string] =>
  block("scaleInControl", { [replicas]: block("maxScaledInReplicas", FIXED_OR_PERCENT), ...same("timeWindowSec") });

const AUTOSCALER: Table = {
  ...COMMON,
  target: "tool.group",
  ...same("description"),
  autoscalingPolicy: block("autoscalingPolicy", {
    ...same("minNumReplicas", "maxNumReplicas", "coolDownPeriodSec", "stabilizationPeriodSec", "mode"),
    cpuUtilization: block("cpuUtilization", same("utilizationTarget", "predictiveMethod")),
    loadBalancingUtilization: block("loadBalancingUtilization", same("utilizationTarget")),
    customMetricUtilizations: list(
      "customMetricUtilizations",
      same("metric", "filter", "utilizationTarget", "utilizationTargetType", "singleInstanceAssignment"),
    ),
    scaleInControl: scaleInControl("maxScaledInReplicas"),
    scaleDownControl: scaleInControl("maxScaledDownReplicas"),
    scalingSchedules: dictionary(
      "scalingSchedules",
      same("schedule", "durationSec", "minRequiredReplicas", "timeZone", "disabled", "description"),
    ),
  }),
  ...outputs("statusDetails", "recommendedSize", "scalingScheduleStatus"),
};

const PRESERVED_ADDRESS: Table = {
  ...same("autoDelete"),
  // A reservation's link names the address, and a manifest takes only one of the two.
  ipAddress: changed("ipAddress", (ip) => (isFields(ip) && ip.address ? { address: ip.address } : ip)),
};

const CONFIG: Table = {
  ...COMMON,
  preservedState: block("preservedState", {
    ...same("metadata"),
    disks: dictionary("disks", same("source", "mode", "autoDelete")),
    internalIPs: dictionary("internalIPs", PRESERVED_ADDRESS),
    externalIPs: dictionary("externalIPs", PRESERVED_ADDRESS),
  }),
};

export const API_FIELDS: Record<Role, Table> = { manager: MANAGER, autoscaler: AUTOSCALER, config: CONFIG };
