import { isZone, managerPath } from "../../manifest/group-id.ts";
import { sameResource } from "../../manifest/links.ts";
import type { ManagerSpec, UpdatePolicy } from "../../manifest/types.ts";
import type { Autoscaler } from "../../model/compute.ts";
import { isWanted } from "../../model/intent.ts";
import { own } from "../../model/own.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { isInitOnly, UPDATE_POLICY } from "../fields/named.ts";
import type { Facts } from "./facts.ts";
import type { Vm } from "./vm.ts";

const DEFAULT_REGIONAL_ZONES = 3;

export function zoneCountOf({ group, manager, record }: Facts): number {
  if (isZone(group.location)) return 1;
  const zones = manager?.distributionPolicy?.zones ?? record.intent.spec.manager?.distributionPolicy?.zones;
  return zones?.length || DEFAULT_REGIONAL_ZONES;
}

export function hasStatefulPolicy(manager: Pick<ManagerSpec, "statefulPolicy"> | undefined): boolean {
  return Object.values(manager?.statefulPolicy?.preservedState ?? {}).some((kept) => Object.keys(kept).length > 0);
}

export function namedInstances({ intent }: ReadonlyRecord): string[] {
  return Object.entries(intent.instances)
    .filter(([, instance]) => isWanted(instance))
    .map(([name]) => name);
}

/** No rule of Drover's applies a config that it was not asked for, and any update of the VM would. */
export function hasOthersConfigPending({ intent }: ReadonlyRecord, { name, config }: Vm): boolean {
  return config?.status === "UNAPPLIED" && (own(intent.instances, name)?.state ?? "removed") === "removed";
}

export function wantsState({ intent }: ReadonlyRecord): boolean {
  return hasStatefulPolicy(intent.spec.manager) || Object.values(intent.instances).some(isWanted);
}

/** Stateful now, or about to be. */
export function isStateful({ record, manager, vms }: Facts): boolean {
  return wantsState(record) || hasStatefulPolicy(manager) || vms.some((vm) => vm.config);
}

/** The same, going by the record alone. */
export function wasSeenStateful(record: ReadonlyRecord): boolean {
  const { manager, instances } = record.status;
  return wantsState(record) || hasStatefulPolicy(manager) || instances.some((vm) => vm.config);
}

/** The live policy with the manifest's on top. */
export function updatePolicyOf(facts: Facts): UpdatePolicy {
  return { ...facts.manager?.updatePolicy, ...keptUpdatePolicy(facts) };
}

/** The fields of the manifest's policy that the group will have: once it exists, none that is `initOnly`. */
export function keptUpdatePolicy({ record: { intent }, manager }: Facts): UpdatePolicy {
  const named = Object.entries(intent.spec.manager?.updatePolicy ?? {});
  return Object.fromEntries(
    named.filter(([field]) => !manager || !isInitOnly(intent.spec, `${UPDATE_POLICY}.${field}`)),
  );
}

export function shapeOf({ record, manager }: Facts): string {
  const { distributionPolicy } = record.intent.spec.manager ?? {};
  return distributionPolicy?.targetShape ?? manager?.distributionPolicy?.targetShape ?? "EVEN";
}

/** Redistribution would replace some VMs with others, in another zone. */
export function isUneven({ manager, vms }: Facts): boolean {
  const counts = (manager?.distributionPolicy?.zones ?? []).map(
    ({ zone }) => vms.filter((vm) => vm.pool === "running" && zone.endsWith(`/${vm.zone}`)).length,
  );
  return Math.max(...counts) - Math.min(...counts) > 1;
}

export function attachedAutoscaler({ autoscaler, group }: Facts): Autoscaler | undefined {
  return sameResource(autoscaler?.target, managerPath(group)) ? autoscaler : undefined;
}
