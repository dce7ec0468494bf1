import { describe, expect, test } from "vitest";
import { importGroup } from "../../../shared/convert/pipeline/live.ts";
import { planApply } from "../../../shared/engine/groups/plan.ts";
import { computeAdapter } from "../../../shared/google/compute/compute.ts";
import { valueAt } from "../../../shared/manifest/values.ts";
import { sandboxWith } from "../../support/cloud.ts";
import { corpusJson, describeCorpus } from "../../support/corpus.ts";
import { converted, link, planOf, REGION, ZONE } from "./support.ts";

// Each case sets one argument of the provider to `value`, and reads `at` from the simulator's resource.
// `with` holds the other arguments that it needs, `inRegion` those that only a regional group needs,
// and `is` what the API calls the value, if not the same.

const ELSEWHERE = { project: "other-project", zone: "europe-west1-b", region: "europe-west1" };
const ALWAYS = "ON_PERMANENT_INSTANCE_DELETION";
const ends = (suffix) => expect.stringMatching(new RegExp(`${suffix}$`));
const holds = (text) => expect.stringContaining(text);

/** Cases that share a block: `{argument: [value, path under at, is?]}`. All the values are set together. */
function together(block, at, fields, extra = {}) {
  const all = Object.fromEntries(Object.entries(fields).map(([name, [value]]) => [`${block}.${name}`, value]));
  const cases = Object.entries(fields).map(([name, [value, path, is]]) => [
    `${block}.${name}`,
    { value, is, at: [at, path].filter(Boolean).join("."), with: { ...all, ...extra } },
  ]);
  return Object.fromEntries(cases);
}

// Drover sends the version that takes the remainder first.
const CANARY = { "version.instance_template": "v2", version: [{}, { instance_template: "v1" }], target_size: 10 };
const preserved = (block, key, at, name) =>
  together(block, `statefulPolicy.preservedState.${at}`, {
    [key]: [name, "", { [name]: { autoDelete: ALWAYS } }],
    delete_rule: [ALWAYS, `${name}.autoDelete`],
  });

const MANAGER = {
  name: { value: "renamed", at: "name" },
  project: { value: ELSEWHERE.project, at: "selfLink", is: holds("/projects/other-project/") },
  zone: { value: ELSEWHERE.zone, at: "zone", is: ends(ELSEWHERE.zone) },
  region: { value: ELSEWHERE.region, at: "region", is: ends(ELSEWHERE.region) },
  description: { value: "Serves the shop", at: "description" },
  base_instance_name: { value: "front", at: "baseInstanceName" },
  target_size: { value: 4, at: "targetSize" },
  target_stopped_size: { value: 1, at: "targetStoppedSize" },
  target_suspended_size: { value: 1, at: "targetSuspendedSize" },
  target_pools: { value: ["pool"], at: "targetPools", is: [ends("/targetPools/pool")] },
  list_managed_instances_results: { value: "PAGINATED", at: "listManagedInstancesResults" },
  distribution_policy_zones: {
    value: ["us-central1-b"],
    at: "distributionPolicy.zones",
    is: [{ zone: ends("/us-central1-b") }],
  },
  distribution_policy_target_shape: {
    value: "BALANCED",
    at: "distributionPolicy.targetShape",
    with: { "update_policy.instance_redistribution_type": "NONE" },
  },
  "target_size_policy.mode": {
    value: "BULK",
    at: "targetSizePolicy.mode",
    inRegion: { distribution_policy_target_shape: "ANY" },
  },
  "resource_policies.workload_policy": { value: "dense", at: "resourcePolicies.workloadPolicy", is: ends("/dense") },
  "version.name": { value: "blue", at: "versions.0.name" },
  "version.instance_template": { value: "v2", at: "versions.0.instanceTemplate", is: ends("/v2") },
  "version.target_size.fixed": { value: 3, at: "versions.1.targetSize.fixed", with: CANARY },
  "version.target_size.percent": { value: 20, at: "versions.1.targetSize.percent", with: CANARY },
  "update_policy.type": { value: "PROACTIVE", at: "updatePolicy.type" },
  "update_policy.minimal_action": { value: "RESTART", at: "updatePolicy.minimalAction" },
  "update_policy.most_disruptive_allowed_action": { value: "REPLACE", at: "updatePolicy.mostDisruptiveAllowedAction" },
  "update_policy.instance_redistribution_type": { value: "NONE", at: "updatePolicy.instanceRedistributionType" },
  "update_policy.replacement_method": {
    value: "RECREATE",
    at: "updatePolicy.replacementMethod",
    with: { "update_policy.max_surge_fixed": 0 },
  },
  "update_policy.max_surge_fixed": { value: 4, at: "updatePolicy.maxSurge.fixed" },
  "update_policy.max_unavailable_fixed": { value: 0, at: "updatePolicy.maxUnavailable.fixed" },
  "update_policy.max_surge_percent": { value: 30, at: "updatePolicy.maxSurge.percent", with: { target_size: 10 } },
  "update_policy.max_unavailable_percent": {
    value: 40,
    at: "updatePolicy.maxUnavailable.percent",
    with: { target_size: 10 },
  },
  ...together("named_port", "namedPorts.0", { name: ["http", "name"], port: [8080, "port"] }),
  ...together("auto_healing_policies", "autoHealingPolicies.0", {
    health_check: ["alive", "healthCheck", ends("/healthChecks/alive")],
    initial_delay_sec: [240, "initialDelaySec"],
  }),
  ...together("all_instances_config", "allInstancesConfig.properties", {
    labels: [{ team: "shop" }, "labels"],
    metadata: [{ tier: "front" }, "metadata"],
  }),
  ...together("instance_lifecycle_policy", "instanceLifecyclePolicy", {
    default_action_on_failure: ["DO_NOTHING", "defaultActionOnFailure"],
    force_update_on_repair: ["YES", "forceUpdateOnRepair"],
  }),
  ...together("standby_policy", "standbyPolicy", {
    mode: ["SCALE_OUT_POOL", "mode"],
    initial_delay_sec: [45, "initialDelaySec"],
  }),
  ...together(
    "instance_flexibility_policy.instance_selections",
    "instanceFlexibilityPolicy.instanceSelections",
    {
      name: ["small", "", { small: expect.anything() }],
      machine_types: [["e2-small", "n2-standard-2"], "small.machineTypes"],
      rank: [2, "small.rank"],
    },
    { distribution_policy_target_shape: "BALANCED", "update_policy.instance_redistribution_type": "NONE" },
  ),
  ...preserved("stateful_disk", "device_name", "disks", "data"),
  ...preserved("stateful_internal_ip", "interface_name", "internalIPs", "nic0"),
  ...preserved("stateful_external_ip", "interface_name", "externalIPs", "nic0"),
};

const policy = (name, value, at, more = {}) => ({
  [`autoscaling_policy.${name}`]: { value, at: `autoscalingPolicy.${at}`, ...more },
});
const scaleIn = { with: { "autoscaling_policy.scale_in_control.time_window_sec": 900 } };
const AUTOSCALER = {
  name: { value: "scaler", at: "name" },
  project: MANAGER.project,
  zone: MANAGER.zone,
  region: MANAGER.region,
  description: { value: "Follows the load", at: "description" },
  target: { value: "web", at: "target", is: ends("/instanceGroupManagers/web") },
  ...policy("min_replicas", 2, "minNumReplicas"),
  ...policy("max_replicas", 7, "maxNumReplicas"),
  ...policy("cooldown_period", 90, "coolDownPeriodSec"),
  ...policy("stabilization_period", 120, "stabilizationPeriodSec"),
  ...policy("mode", "ONLY_SCALE_OUT", "mode"),
  ...policy("load_balancing_utilization.target", 0.7, "loadBalancingUtilization.utilizationTarget"),
  ...policy(
    "scale_in_control.max_scaled_in_replicas.percent",
    10,
    "scaleInControl.maxScaledInReplicas.percent",
    scaleIn,
  ),
  ...together("autoscaling_policy.scale_in_control", "autoscalingPolicy.scaleInControl", {
    "max_scaled_in_replicas.fixed": [2, "maxScaledInReplicas.fixed"],
    time_window_sec: [900, "timeWindowSec"],
  }),
  ...together("autoscaling_policy.cpu_utilization", "autoscalingPolicy.cpuUtilization", {
    target: [0.45, "utilizationTarget"],
    predictive_method: ["OPTIMIZE_AVAILABILITY", "predictiveMethod"],
  }),
  ...together("autoscaling_policy.metric", "autoscalingPolicy.customMetricUtilizations.0", {
    name: ["custom.googleapis.com/jobs", "metric"],
    filter: ["resource.type = global", "filter"],
    single_instance_assignment: [20, "singleInstanceAssignment"],
  }),
  ...together(
    "autoscaling_policy.metric",
    "autoscalingPolicy.customMetricUtilizations.0",
    { target: [150, "utilizationTarget"], type: ["DELTA_PER_MINUTE", "utilizationTargetType"] },
    { "autoscaling_policy.metric.name": "custom.googleapis.com/requests" },
  ),
  ...together("autoscaling_policy.scaling_schedules", "autoscalingPolicy.scalingSchedules", {
    name: ["mornings", "", { mornings: expect.anything() }],
    description: ["Before the rush", "mornings.description"],
    disabled: [true, "mornings.disabled"],
    duration_sec: [3600, "mornings.durationSec"],
    min_required_replicas: [3, "mornings.minRequiredReplicas"],
    schedule: ["0 7 * * MON-FRI", "mornings.schedule"],
    time_zone: ["Europe/Berlin", "mornings.timeZone"],
  }),
};

const address = (block, at) =>
  together(`preserved_state.${block}`, `preservedState.${at}`, {
    interface_name: ["nic0", "", { nic0: expect.anything() }],
    auto_delete: [ALWAYS, "nic0.autoDelete"],
    "ip_address.address": [
      link(`regions/${REGION}/addresses/fixed`),
      "nic0.ipAddress.address",
      ends("/addresses/fixed"),
    ],
  });
const CONFIG = {
  name: { value: "web-primary", at: "name" },
  project: { value: ELSEWHERE.project, at: "name", is: "web-0" },
  zone: { value: ELSEWHERE.zone, at: "name", is: "web-0" },
  region: { value: ELSEWHERE.region, at: "name", is: "web-0" },
  instance_group_manager: { value: "web", at: "name", is: "web-0" },
  region_instance_group_manager: { value: "web", at: "name", is: "web-0" },
  "preserved_state.metadata": { value: { role: "primary" }, at: "preservedState.metadata" },
  ...together("preserved_state.disk", "preservedState.disks", {
    device_name: ["data", "", { data: expect.anything() }],
    source: [link(`zones/${ZONE}/disks/books`), "data.source", ends(`/zones/${ZONE}/disks/books`)],
    delete_rule: [ALWAYS, "data.autoDelete"],
  }),
  "preserved_state.disk.mode": {
    value: "READ_ONLY",
    at: "preservedState.disks.data.mode",
    with: {
      "preserved_state.disk.device_name": "data",
      "preserved_state.disk.source": link(`zones/${ZONE}/disks/books`),
    },
  },
  ...address("internal_ip", "internalIPs"),
  ...address("external_ip", "externalIPs"),
};

/** These steer the provider and never reach Compute, so each is checked for what it means to Drover. */
const PROVIDER_ONLY = {
  deletion_policy: ["ABANDON", { spec: { management: { policies: ["Observe", "Create", "Update"] } } }],
  wait_for_instances: [true, { notes: holds("drover apply --wait") }],
  wait_for_instances_status: ["UPDATED", { notes: holds("drover apply --wait") }],
  minimal_action: ["RESTART", { spec: { instances: { "web-0": { minimalAction: "RESTART" } } } }],
  most_disruptive_allowed_action: [
    "REFRESH",
    { spec: { instances: { "web-0": { mostDisruptiveAllowedAction: "REFRESH" } } } },
  ],
  remove_instance_on_destroy: [true, { spec: { instances: { "web-0": { onRemove: "deleteInstance" } } } }],
  remove_instance_state_on_destroy: [true, { spec: { instances: { "web-0": { onRemove: "removeStateNow" } } } }],
};

/** Nests dotted arguments as the provider does, with each block in a list. Shorter paths are set first. */
function nested(flat) {
  const args = {};
  for (const [path, value] of Object.entries(flat).sort(([a], [b]) => a.length - b.length)) {
    const names = path.split(".");
    let block = args;
    for (const name of names.slice(0, -1)) {
      block[name] ??= [{}];
      block = block[name][0];
    }
    block[names.at(-1)] = structuredClone(value);
  }
  return args;
}

/** A plan with a resource of `type` that has these arguments, and the group that it belongs to. */
function planWith(type, args) {
  const region = type.includes("_region_") ? "region_" : "";
  const location = region ? { region: args.region ?? REGION } : { zone: args.zone ?? ZONE };
  const place = { project: args.project, ...location };
  const manager = { name: "web", ...place, "version.instance_template": "v1" };
  const managerAddress = `google_compute_${region}instance_group_manager.web`;
  if (type.endsWith("manager")) return planOf({ [managerAddress]: nested({ ...manager, ...args }) });

  const own = type.endsWith("autoscaler")
    ? { name: "web", target: "web", "autoscaling_policy.min_replicas": 1, "autoscaling_policy.max_replicas": 5 }
    : { name: "web-0", [`${region}instance_group_manager`]: "web" };
  // A zonal disk pins its VM, so a regional group is kept to that zone.
  const zones = region && !args.region ? { distribution_policy_zones: [ZONE] } : {};
  return planOf({
    [managerAddress]: nested({ ...manager, ...zones }),
    [`${type}.it`]: nested({ ...place, ...own, ...args }),
  });
}

function subjectOf(type) {
  if (type.endsWith("manager")) return { cases: MANAGER, read: (cloud, name) => cloud.managerOf(name) };
  if (type.endsWith("autoscaler")) return { cases: AUTOSCALER, read: (cloud, name) => cloud.autoscalerOf(name) };
  return { cases: CONFIG, read: (cloud, name) => cloud.configsOf(name)[0] };
}

/** What a Drover that has never seen the group would do with its imported manifest. */
async function planAfterImport(cloud, id) {
  const { name } = id;
  const live = {
    id,
    manager: cloud.managerOf(name),
    autoscaler: cloud.autoscalerOf(name),
    configs: cloud.configsOf(name),
  };
  const { manifests, notes, problems } = importGroup(live);
  expect({ notes, problems }).toEqual({ notes: [], problems: [] });
  const compute = computeAdapter(async (call) => cloud.simulator.request(call));
  return planApply(compute, undefined, manifests[0], { now: cloud.now });
}

describeCorpus("every argument of the Google provider", () => {
  const listed = process.env.DROVER_CORPUS ? corpusJson("../reference/terraform-fields.json") : { none: ["none"] };
  describe.each(Object.entries(listed))("%s", (type, fields) => {
    const { cases, read } = subjectOf(type);

    test.each(fields)("%s", async (field) => {
      const [setting, meaning] = PROVIDER_ONLY[field] ?? [];
      const { value = setting, at, is, with: others, inRegion } = cases[field] ?? {};
      expect(value, "a value to try").toBeDefined();

      const conversion = converted(
        planWith(type, { ...others, ...(type.includes("_region_") && inRegion), [field]: value }),
      );
      expect(conversion.manifests).toHaveLength(1);
      const [manifest] = conversion.manifests;
      const cloud = await sandboxWith(manifest);
      const { name } = manifest.metadata;

      expect(cloud.conditionOf(name, "Synced")).toMatchObject({ status: "True" });
      expect(await planAfterImport(cloud, manifest.metadata)).toMatchObject({ changes: [], refusals: [] });
      if (meaning) return expect(conversion).toMatchObject(meaning);
      expect(conversion.notes).not.toContain("not carried");
      expect(valueAt(read(cloud, name), at.split("."))).toEqual(is ?? value);
    });
  });
});
