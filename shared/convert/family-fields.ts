import { nameOf } from "../manifest/links.ts";
import { SELECTION_DISKS } from "./api-fields.ts";
import type { Role } from "./kinds.ts";
import { block, changed, keyedList, list, outputs, type Table, unsupported, zeroIsUnset } from "./table.ts";
import { asText, listOf } from "./values.ts";

// The Google provider's arguments, which Crossplane and Pulumi respell. What goes to `tool` is not a field of the
// Compute resource: it says where the resource is, or how the provider treats it.

const COMMON: Table = {
  name: "tool.name",
  project: "tool.project",
  zone: "tool.location",
  region: "tool.location",
  deletion_policy: "tool.deletionPolicy",
  timeouts: block("tool.timeouts", {
    create: "create",
    update: "update",
    delete: "delete",
    read: unsupported("every read has a fixed deadline"),
  }),
  ...outputs("id", "self_link", "creation_timestamp", "fingerprint"),
};

const FIXED_OR_PERCENT: Table = { fixed: "fixed", percent: "percent" };
const DELETE_RULE: Table = { delete_rule: "autoDelete" };

const UPDATE_POLICY = block("updatePolicy", {
  type: "type",
  minimal_action: "minimalAction",
  most_disruptive_allowed_action: "mostDisruptiveAllowedAction",
  replacement_method: "replacementMethod",
  instance_redistribution_type: "instanceRedistributionType",
  max_surge_fixed: "maxSurge.fixed",
  max_surge_percent: "maxSurge.percent",
  max_unavailable_fixed: "maxUnavailable.fixed",
  max_unavailable_percent: "maxUnavailable.percent",
  min_ready_sec: "minReadySec",
});

const MANAGER: Table = {
  ...COMMON,
  description: "description",
  base_instance_name: "baseInstanceName",
  instance_template: "instanceTemplate",
  version: list("versions", {
    name: "name",
    instance_template: "instanceTemplate",
    target_size: block("targetSize", FIXED_OR_PERCENT),
  }),
  target_size: "targetSize",
  target_stopped_size: zeroIsUnset("targetStoppedSize"),
  target_suspended_size: zeroIsUnset("targetSuspendedSize"),
  target_size_policy: block("targetSizePolicy", { mode: "mode" }),
  named_port: list("namedPorts", { name: "name", port: "port" }),
  target_pools: "targetPools",
  auto_healing_policies: list("autoHealingPolicies", {
    health_check: "healthCheck",
    initial_delay_sec: "initialDelaySec",
  }),
  update_policy: UPDATE_POLICY,
  rolling_update_policy: UPDATE_POLICY,
  update_strategy: "tool.updateStrategy",
  stateful_disk: keyedList("statefulPolicy.preservedState.disks", "device_name", DELETE_RULE),
  stateful_internal_ip: keyedList("statefulPolicy.preservedState.internalIPs", "interface_name", DELETE_RULE),
  stateful_external_ip: keyedList("statefulPolicy.preservedState.externalIPs", "interface_name", DELETE_RULE),
  standby_policy: block("standbyPolicy", { mode: "mode", initial_delay_sec: zeroIsUnset("initialDelaySec") }),
  all_instances_config: block("allInstancesConfig.properties", { metadata: "metadata", labels: "labels" }),
  instance_lifecycle_policy: block("instanceLifecyclePolicy", {
    force_update_on_repair: "forceUpdateOnRepair",
    default_action_on_failure: "defaultActionOnFailure",
    on_failed_health_check: "onFailedHealthCheck",
    on_repair: block("onRepair", { allow_changing_zone: "allowChangingZone" }),
  }),
  distribution_policy_target_shape: "distributionPolicy.targetShape",
  distribution_policy_zones: changed("distributionPolicy.zones", (zones) => listOf(zones).map((zone) => ({ zone }))),
  instance_flexibility_policy: block("instanceFlexibilityPolicy", {
    instance_selections: keyedList("instanceSelections", "name", {
      machine_types: "machineTypes",
      rank: zeroIsUnset("rank"),
      min_cpu_platform: "minCpuPlatform",
      disks: SELECTION_DISKS,
    }),
  }),
  resource_policies: block("resourcePolicies", { workload_policy: "workloadPolicy" }),
  list_managed_instances_results: "listManagedInstancesResults",
  wait_for_instances: unsupported("to wait for the VMs, run drover apply --wait", /^false$/),
  wait_for_instances_status: unsupported("drover apply --wait always waits for updates too", /^STABLE$/),
  ...outputs("instance_group", "instance_group_manager_id", "operation", "status"),
};

const scaleInControl = (replicas: string): Table[string] =>
  block("scaleInControl", {
    [replicas]: block("maxScaledInReplicas", FIXED_OR_PERCENT),
    time_window_sec: zeroIsUnset("timeWindowSec"),
  });

const AUTOSCALER: Table = {
  ...COMMON,
  target: "tool.group",
  description: "description",
  autoscaling_policy: block("autoscalingPolicy", {
    min_replicas: "minNumReplicas",
    max_replicas: "maxNumReplicas",
    cooldown_period: zeroIsUnset("coolDownPeriodSec"),
    stabilization_period: zeroIsUnset("stabilizationPeriodSec"),
    mode: "mode",
    cpu_utilization: block("cpuUtilization", {
      target: zeroIsUnset("utilizationTarget"),
      predictive_method: "predictiveMethod",
    }),
    load_balancing_utilization: block("loadBalancingUtilization", { target: zeroIsUnset("utilizationTarget") }),
    metric: list("customMetricUtilizations", {
      name: "metric",
      filter: "filter",
      target: zeroIsUnset("utilizationTarget"),
      type: "utilizationTargetType",
      single_instance_assignment: zeroIsUnset("singleInstanceAssignment"),
    }),
    scale_in_control: scaleInControl("max_scaled_in_replicas"),
    scale_down_control: scaleInControl("max_scaled_down_replicas"),
    scaling_schedules: keyedList("scalingSchedules", "name", {
      schedule: "schedule",
      duration_sec: "durationSec",
      min_required_replicas: "minRequiredReplicas",
      time_zone: "timeZone",
      disabled: "disabled",
      description: "description",
    }),
  }),
};

const PRESERVED_ADDRESS: Table = { auto_delete: "autoDelete", ip_address: block("ipAddress", { address: "address" }) };

const CONFIG: Table = {
  ...COMMON,
  name: changed("tool.name", (name) => nameOf(asText(name))),
  instance_group_manager: "tool.group",
  region_instance_group_manager: "tool.group",
  preserved_state: block("preservedState", {
    metadata: "metadata",
    disk: keyedList("disks", "device_name", { source: "source", mode: "mode", ...DELETE_RULE }),
    internal_ip: keyedList("internalIPs", "interface_name", PRESERVED_ADDRESS),
    external_ip: keyedList("externalIPs", "interface_name", PRESERVED_ADDRESS),
  }),
  minimal_action: "minimalAction",
  most_disruptive_allowed_action: "mostDisruptiveAllowedAction",
  remove_instance_on_destroy: "tool.deleteInstance",
  remove_instance_state_on_destroy: "tool.removeStateNow",
};

export const FAMILY_FIELDS: Record<Role, Table> = { manager: MANAGER, autoscaler: AUTOSCALER, config: CONFIG };
