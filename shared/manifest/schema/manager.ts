import * as z from "zod";
import { block, list, map, options } from "../blocks.ts";
import { choice, flag, matching, text, whole } from "../scalars.ts";
import type { ManagerSpec } from "../types.ts";
import {
  autoDelete,
  description,
  fixedOrPercent,
  INTERFACE_KEY,
  machineType,
  plainKey,
  vmAction,
  vmLabels,
  vmMetadata,
} from "./common.ts";
import { healthCheck, resourcePolicy, targetPool, template, zone } from "./references.ts";

const version = block({
  name: text(63).describe("Changing it can replace every VM of the version.").optional(),
  instanceTemplate: template.describe("The version's template: a name or a link."),
  targetSize: fixedOrPercent.describe("Its VMs. The version without one takes the rest.").optional(),
});

const namedPort = block({
  name: matching(/^[a-zA-Z][-\w]{0,62}$/, "a port name such as http").describe("The name that backend services use."),
  port: whole(1, 65535).describe("The port number."),
});

const autoHealingPolicy = block({
  healthCheck: healthCheck.describe("A VM that fails this check is recreated."),
  initialDelaySec: whole(0, 3600).describe("Seconds that a new VM has to become healthy.").optional(),
});

const updatePolicy = options({
  type: choice("OPPORTUNISTIC", "PROACTIVE").describe("Whether Compute Engine updates existing VMs by itself."),
  minimalAction: vmAction.describe("The least that an update does to a VM."),
  mostDisruptiveAllowedAction: vmAction.describe("The most that an update may do to a VM."),
  replacementMethod: choice("SUBSTITUTE", "RECREATE").describe("RECREATE keeps VM names, and needs maxSurge 0."),
  instanceRedistributionType: choice("PROACTIVE", "NONE").describe("Whether a regional group evens out its zones."),
  maxSurge: fixedOrPercent.describe("Extra VMs during an update."),
  maxUnavailable: fixedOrPercent.describe("VMs that may be down during an update."),
});

const kept = options({ autoDelete });

const statefulPolicy = options({
  preservedState: options({
    disks: map(plainKey("device name"), kept).describe("The template's disks to keep, by device name."),
    internalIPs: map(INTERFACE_KEY, kept).describe("Internal addresses to keep, by interface."),
    externalIPs: map(INTERFACE_KEY, kept).describe("External addresses to keep, by interface."),
  }).describe("What every VM keeps when it is recreated."),
});

const allInstancesConfig = options({
  properties: options({
    metadata: vmMetadata.describe("Metadata for every VM."),
    labels: vmLabels.describe("Labels for every VM."),
    exposeHostTopology: flag.describe("Whether each VM shows a hashed id of its physical host."),
  }).describe("These override the template's."),
});

const instanceLifecyclePolicy = options({
  forceUpdateOnRepair: choice("YES", "NO").describe("Whether a repair also applies the latest template."),
  defaultActionOnFailure: choice("REPAIR", "DO_NOTHING").describe("What happens to a VM that fails."),
  onFailedHealthCheck: choice("DEFAULT_ACTION", "REPAIR", "DO_NOTHING").describe("What happens to an unhealthy VM."),
  onRepair: options({
    allowChangingZone: choice("YES", "NO").describe("Whether a repair may move a VM to another of the group's zones."),
  }).describe("What a repair may change."),
});

const zoneEntry = z
  .preprocess(
    (typed) => (typeof typed === "string" ? { zone: typed } : typed),
    block({ zone: zone.describe("A zone.") }),
  )
  .meta({ type: ["string", "object"] });

const distributionPolicy = options({
  targetShape: choice("EVEN", "BALANCED", "ANY", "ANY_SINGLE_ZONE").describe("How VMs spread over the zones."),
  zones: list(zoneEntry).describe("Fixed at creation. By default Compute Engine picks three."),
});

const instanceSelection = options({
  machineTypes: list(machineType).describe("Machine types of equal preference."),
  rank: whole().describe("Lower ranks are tried first."),
  minCpuPlatform: text(63).describe("The oldest CPU platform to use, such as Intel Ice Lake."),
});

export const managerSchema: z.ZodType<ManagerSpec> = options({
  instanceTemplate: template.describe("The template that VMs run: a name or a link."),
  targetSize: whole().describe("Running VMs, named ones included. With an autoscaler, only the first size."),
  updatePolicy: updatePolicy.describe("How Compute Engine's updater replaces VMs."),
  description,
  baseInstanceName: matching(
    /^[a-z][-a-z0-9]{0,57}(?:-#{1,10}(?:\[[0-9]{1,10}\])?)?$/,
    "up to 58 lower-case letters, digits and hyphens that start with a letter, such as web or web-###",
  ).describe("The start of each VM's name. Default: the group's name."),
  versions: list(version).describe(
    "A split between two templates that stays as written, in place of instanceTemplate.",
  ),
  targetStoppedSize: whole().describe("Stopped VMs in the standby pool."),
  targetSuspendedSize: whole().describe("Suspended VMs in the standby pool."),
  targetSizePolicy: options({
    mode: choice("INDIVIDUAL", "BULK").describe("BULK creates all VMs together or none."),
  }).describe("How the group reaches its size."),
  namedPorts: list(namedPort).describe("Ports that load balancers refer to by name."),
  targetPools: list(targetPool).describe("Target pools that every VM joins."),
  autoHealingPolicies: list(autoHealingPolicy).describe("At most one."),
  statefulPolicy: statefulPolicy.describe("Makes the group stateful."),
  standbyPolicy: options({
    mode: choice("MANUAL", "SCALE_OUT_POOL").describe("Whether scaling out draws on the pool."),
    initialDelaySec: whole(0, 3600).describe("Seconds that a new VM runs before it joins the pool."),
  }).describe("How stopped and suspended VMs are used."),
  allInstancesConfig: allInstancesConfig.describe("Metadata and labels for every VM, without a new template."),
  instanceLifecyclePolicy: instanceLifecyclePolicy.describe("How VMs are repaired."),
  distributionPolicy: distributionPolicy.describe("The zones of a regional group."),
  instanceFlexibilityPolicy: options({
    instanceSelections: map(plainKey("selection name"), instanceSelection).describe(
      "Choices of machine type, by name.",
    ),
  }).describe("Lets the group use several machine types."),
  resourcePolicies: options({
    workloadPolicy: resourcePolicy.describe("A workload policy: a name or a link."),
  }).describe("Resource policies of the group."),
  listManagedInstancesResults: choice("PAGELESS", "PAGINATED").describe("PAGINATED doubles the size ceiling."),
});
