import { objectsIn, omit, valueAt, withoutEmpties } from "../core/json.ts";
import { lastPart, linkTo, numberedPath, projectNumber, scopeField } from "../core/links.ts";
import { defaultNetwork } from "../core/resource-defaults.ts";
import { optionalTimestamp, timestamp } from "../core/timestamps.ts";
import type { Json, VmAction } from "../core/types.ts";
import type { Group } from "./group.ts";
import { detailedHealth, healthCheckOf } from "./health.ts";
import { type Holding, policyRule } from "./holdings.ts";
import { type Instance, labelsOn, metadataOn, type Vm } from "./vm.ts";

const actions: VmAction[] = [
  "NONE",
  "CREATING",
  "VERIFYING",
  "RECREATING",
  "DELETING",
  "ABANDONING",
  "RESTARTING",
  "REFRESHING",
  "SUSPENDING",
  "RESUMING",
  "STOPPING",
  "STARTING",
];

export const betaOnlyFields = ["serviceAccount", "failoverAction", "multiMig", "params"];
export const betaOnlyPolicyFields = ["minReadySec", "allowedActions"];

function statusOf(group: Group, beta: boolean): Json {
  const { index, isStateful } = group;
  return {
    isStable: index.count("NONE") === group.vms.size && !group.onDeleted,
    allInstancesConfig: { effective: index.count("common-pending") === 0 },
    versionTarget: { isReached: index.count("outdated") === 0 && group.surplusOf("canary") === 0 },
    stateful: {
      hasStatefulConfig: isStateful,
      isStateful: beta ? isStateful : undefined,
      perInstanceConfigs: { allEffective: index.count("config-pending") === 0 },
    },
    autoscaler: group.autoscaler && linkTo(group.autoscaler.ref),
  };
}

export function managerView(group: Group, beta = false): Json {
  const { spec, ref } = group;
  const { surge, unavailable } = group.updateLimits();
  const counters = actions.map((action) => [action.toLowerCase(), group.index.count(action)]);
  const serviceAccount = `${projectNumber(ref.project)}@cloudservices.gserviceaccount.com`;
  return {
    kind: "compute#instanceGroupManager",
    id: group.id,
    creationTimestamp: timestamp(group.createdAt),
    ...scopeField(ref),
    ...(beta ? { serviceAccount, ...spec } : omit(spec, betaOnlyFields)),
    instanceTemplate: group.main.instanceTemplate,
    versions: spec.versions.map((version) => ({
      ...version,
      targetSize: { ...version.targetSize, calculated: group.shareOf(group.slotOf(version)) },
    })),
    updatePolicy: {
      ...(beta ? { minReadySec: 0, ...spec.updatePolicy } : omit(spec.updatePolicy, betaOnlyPolicyFields)),
      maxSurge: { ...spec.updatePolicy.maxSurge, calculated: surge },
      maxUnavailable: { ...spec.updatePolicy.maxUnavailable, calculated: unavailable },
    },
    instanceGroup: group.instanceGroupLink,
    fingerprint: group.fingerprint,
    currentActions: { ...Object.fromEntries(counters), creatingWithoutRetries: 0 },
    status: statusOf(group, beta),
    selfLink: linkTo(ref),
    satisfiesPzi: false,
    satisfiesPzs: true,
  };
}

export function instanceGroupView(group: Group): Json {
  const { ref } = group;
  return {
    kind: "compute#instanceGroup",
    id: group.id,
    creationTimestamp: timestamp(group.createdAt),
    name: ref.name,
    description: `This instance group is controlled by Instance Group Manager '${ref.name}'.`,
    namedPorts: group.spec.namedPorts,
    network: defaultNetwork(ref.project),
    fingerprint: group.fingerprint,
    ...scopeField(ref),
    selfLink: group.instanceGroupLink,
    size: [...group.vms.values()].filter((vm) => vm.instance).length,
  };
}

function preservedByPolicy(vm: Vm): Json {
  const state: Record<string, Json> = {};
  for (const holding of vm.holdings.values()) {
    const autoDelete = policyRule(vm, holding);
    if (!autoDelete || holding.configRule || !holding.ref) continue;
    const link = linkTo(holding.ref);
    const what = holding.kind === "disks" ? { source: link, mode: holding.mode } : { ipAddress: { address: link } };
    state[holding.kind] = { ...state[holding.kind], [holding.device]: { ...what, autoDelete } };
  }
  return state;
}

function targetStatusOf({ action, pool }: Vm): string {
  if (action === "DELETING") return "DELETED";
  return action === "ABANDONING" ? "ABANDONED" : pool.toUpperCase();
}

/** The simulator shows a template's `maxRunDuration`, and does not enforce it. */
function terminationOf({ instance, request }: Vm): number | undefined {
  const seconds = valueAt(instance?.template.properties, "scheduling.maxRunDuration.seconds");
  const limit = seconds && instance?.startedAt ? instance.startedAt + Number(seconds) * 1000 : undefined;
  return instance && (request?.endsAt ?? limit);
}

export function managedInstanceView(vm: Vm): Json {
  const { instance, failure } = vm;
  const { name, instanceTemplate } = vm.intended.version;
  const healthCheck = healthCheckOf(vm.group);
  return {
    instance: linkTo(vm.ref),
    name: vm.ref.name,
    id: instance && vm.id,
    instanceStatus: instance?.status,
    currentAction: vm.action,
    targetStatus: targetStatusOf(vm),
    version: { name, instanceTemplate },
    instanceHealth: instance && healthCheck && [{ healthCheck, detailedHealthState: detailedHealth(vm) }],
    lastAttempt: failure && { errors: { errors: [{ code: failure.error.code, message: failure.error.message }] } },
    ...withoutEmpties({
      scheduling: { terminationTimestamp: optionalTimestamp(terminationOf(vm)) },
      preservedStateFromConfig: vm.intended.preserved,
      preservedStateFromPolicy: preservedByPolicy(vm),
    }),
  };
}

export function configView({ ref, config }: Vm): Json {
  return withoutEmpties({ name: ref.name, ...config });
}

function attachedDisks(vm: Vm, holdings: Holding[]): Json[] {
  return holdings.map((disk, index) => ({
    kind: "compute#attachedDisk",
    type: "PERSISTENT",
    mode: disk.mode ?? "READ_WRITE",
    source: disk.ref && linkTo(disk.ref),
    deviceName: disk.device,
    index,
    boot: disk.boot ?? false,
    autoDelete: disk.throwaway && !policyRule(vm, disk),
  }));
}

function networkInterfaces(vm: Vm, { template }: Instance, holdings: Holding[]): Json[] {
  const declared = objectsIn(template.properties.networkInterfaces);
  return holdings.map(({ device, address }) => {
    const natIP = vm.holdings.get(`externalIPs/${device}`)?.address;
    return {
      kind: "compute#networkInterface",
      name: device,
      network: declared.find(({ name }) => name === device)?.network ?? defaultNetwork(vm.ref.project),
      networkIP: address,
      accessConfigs: natIP && [{ kind: "compute#accessConfig", type: "ONE_TO_ONE_NAT", name: "External NAT", natIP }],
    };
  });
}

export function instanceView(vm: Vm, instance: Instance): Json {
  const { properties, ref } = instance.template;
  const template = vm.group.world.switches.updateRewritesTemplateMetadata ? ref : instance.createdFrom;
  const held = (kind: Holding["kind"]): Holding[] => [...vm.holdings.values()].filter((one) => one.kind === kind);
  const metadata = {
    ...metadataOn(instance),
    "instance-template": numberedPath(template),
    ...(!vm.abandoned && { "created-by": numberedPath(vm.group.ref) }),
  };
  return {
    kind: "compute#instance",
    id: vm.id,
    creationTimestamp: timestamp(instance.createdAt),
    name: vm.ref.name,
    ...scopeField(vm.ref),
    machineType: linkTo({ ...vm.ref, collection: "machineTypes", name: lastPart(String(properties.machineType)) }),
    status: instance.status,
    disks: attachedDisks(vm, held("disks")),
    networkInterfaces: networkInterfaces(vm, instance, held("internalIPs")),
    metadata: { kind: "compute#metadata", items: Object.entries(metadata).map(([key, value]) => ({ key, value })) },
    ...withoutEmpties({ labels: labelsOn(instance), tags: properties.tags, scheduling: properties.scheduling }),
    lastStartTimestamp: optionalTimestamp(instance.startedAt),
    lastStopTimestamp: optionalTimestamp(instance.stoppedAt),
    lastSuspendedTimestamp: optionalTimestamp(instance.suspendedAt),
    selfLink: linkTo(vm.ref),
  };
}
