import { nameOf, relativePath, sameResource, zoneOf } from "../../manifest/links.ts";
import type { PreservedState } from "../../manifest/types.ts";
import type {
  ApiError,
  InstanceConfig,
  InstanceFacts,
  ManagedInstance,
  Manager,
  NetworkInterface,
  VmProperties,
} from "../../model/compute.ts";
import { listOf, namesOf } from "../../model/wording.ts";

/** One member of a group, put together from the group's list, its config and the instance itself. */
export interface Vm {
  name: string;
  /** Compute's number for its instance, once that exists. */
  id?: string;
  zone: string;
  /** The template that the group means it to run. */
  intended: string;
  /** The name of its version, or "". To Google's updater, a VM under another name is out of date. */
  versionName: string;
  /** The template that it runs (see `withRunningTemplates`); the intended one if its instance is unread or absent. */
  template: string;
  /** Whether the instance itself was looked for. */
  inspected: boolean;
  /** What its instance has for the keys of the all-instances config. Read only while some VM lacks that. */
  properties?: VmProperties;
  /** From its instance, if that was read. */
  interfaces?: NetworkInterface[];
  /** Changes whenever the VM starts again. */
  boot?: string;
  startedAt?: number;
  /** When its instance was made. A replacement makes another. */
  createdAt?: number;
  /** Compute has set a time to end it. */
  expires?: boolean;
  status: string;
  action: string;
  health?: string;
  /** Where the group keeps it, or is taking it. */
  pool: "running" | "stopped" | "suspended" | "leaving";
  idle: boolean;
  /** Running, idle and healthy. */
  ready: boolean;
  /** Why the group's last attempt on it failed. */
  error?: ApiError;
  config?: InstanceConfig;
  appliedState?: PreservedState;
  policyState?: PreservedState;
}

export function vmName(member: ManagedInstance): string {
  return member.name ?? nameOf(member.instance);
}

/** `instances` has an entry for each VM that was looked for, undefined if it does not exist. */
export function assembleVms(
  manager: Manager,
  members: ManagedInstance[],
  configs: InstanceConfig[],
  instances: Map<string, InstanceFacts | undefined>,
): Vm[] {
  const configByName = new Map(configs.map((config) => [config.name, config]));
  const checked = manager.autoHealingPolicies?.some((policy) => policy.healthCheck) ?? false;
  const vms = members.map((member): Vm => {
    const name = vmName(member);
    const instance = instances.get(name);
    const intended = relativePath(member.version?.instanceTemplate ?? "");
    const health = checked ? (member.instanceHealth?.[0]?.detailedHealthState ?? "UNKNOWN") : undefined;
    const action = member.currentAction ?? "NONE";
    const pool = poolOf(member);
    const idle = action === "NONE";
    const healthy = health === undefined || health === "HEALTHY";
    return {
      name,
      id: member.id,
      zone: zoneOf(member.instance) ?? "",
      intended,
      versionName: versionNameOf(member, manager),
      template: instance?.template ? relativePath(instance.template) : intended,
      inspected: instances.has(name),
      properties: instance?.properties,
      interfaces: instance?.interfaces,
      boot: instance?.lastStartTimestamp && `${instance.id}/${instance.lastStartTimestamp}`,
      startedAt: instance?.lastStartTimestamp ? Date.parse(instance.lastStartTimestamp) : undefined,
      createdAt: instance?.creationTimestamp ? Date.parse(instance.creationTimestamp) : undefined,
      expires: member.scheduling?.terminationTimestamp ? true : undefined,
      status: member.instanceStatus ?? "PENDING",
      action,
      health,
      pool,
      idle,
      ready: pool === "running" && member.instanceStatus === "RUNNING" && idle && healthy,
      error: idle ? undefined : member.lastAttempt?.errors?.errors?.[0],
      config: configByName.get(name),
      appliedState: member.preservedStateFromConfig,
      policyState: member.preservedStateFromPolicy,
    };
  });
  return vms.sort((a, b) => NATURAL_ORDER.compare(a.name, b.name));
}

const NATURAL_ORDER = new Intl.Collator("en", { numeric: true });

/** Where Compute says that every VM has its version, a name that it leaves out is no reason to think otherwise. */
function versionNameOf({ version }: ManagedInstance, { versions, status }: Manager): string {
  if (version?.name || !status?.versionTarget?.isReached) return version?.name ?? "";
  return (
    versions?.find(({ instanceTemplate }) => sameResource(instanceTemplate, version?.instanceTemplate))?.name ?? ""
  );
}

/** Status says nothing here: a new standby VM runs before it is stopped, and a running one can halt by itself. */
function poolOf({ targetStatus, currentAction }: ManagedInstance): Vm["pool"] {
  if (currentAction === "DELETING" || currentAction === "ABANDONING") return "leaving";
  if (targetStatus === "DELETED" || targetStatus === "ABANDONED") return "leaving";
  if (targetStatus === "STOPPED") return "stopped";
  return targetStatus === "SUSPENDED" ? "suspended" : "running";
}

/** Judged by what the instance shows: the intended version proves nothing. */
export function vmsOn(vms: Vm[], template: string): Vm[] {
  return vms.filter((vm) => vm.pool === "running" && sameResource(vm.template, template));
}

export function inStandby(vm: Vm): boolean {
  return vm.pool === "stopped" || vm.pool === "suspended";
}

export function failsHealthCheck({ health }: Vm): boolean {
  return health === "UNHEALTHY" || health === "TIMEOUT";
}

/** A VM that is being refreshed, or whose health is not known yet, is not ready and yet may be serving. */
export function isBroken(vm: Vm): boolean {
  return vm.status !== "RUNNING" || failsHealthCheck(vm);
}

/** Higher for a VM that is likelier to be serving. One that is only being refreshed, or lost its signal, comes before a new one. */
export function servingRank(vm: Vm): number {
  if (vm.ready) return 3;
  if (vm.pool !== "running" || isBroken(vm)) return 0;
  return vm.idle || vm.action === "REFRESHING" ? 2 : 1;
}

/** It runs, and Compute has no verdict on it: monitoring has not begun, or the signal is lost. It may be serving. */
export function hasUnknownHealth({ health, pool, status, idle, action }: Vm): boolean {
  return health === "UNKNOWN" && pool === "running" && status === "RUNNING" && (idle || action === "VERIFYING");
}

/** To follow a count of ready VMs. Empty when every VM's health is known. */
export function unknownHealthNote(vms: Vm[]): string {
  const unknown = namesOf(vms.filter(hasUnknownHealth));
  return unknown.length > 0 ? `; Compute reports the health of ${listOf(unknown, 3)} as UNKNOWN` : "";
}

export function vmLink(vm: Vm): string {
  return `zones/${vm.zone}/instances/${vm.name}`;
}

/** Quota and stock-outs say nothing about the template. */
export function lacksCapacity(vm: Vm): boolean {
  return /QUOTA|EXHAUSTED|STOCKOUT/i.test(vm.error?.code ?? "");
}

/** For a VM that is not ready. */
export function describeDownVm(vm: Vm): string {
  if (vm.error) return describeError(vm);
  if (vm.status === "RUNNING" && vm.health && vm.health !== "HEALTHY") return `${vm.name}'s health is ${vm.health}`;
  return `${vm.name} is ${vm.idle ? vm.status : vm.action}`;
}

export function describeError(vm: Vm): string {
  return `${vm.name} in ${vm.zone}: ${vm.error?.code}: ${vm.error?.message}`;
}
