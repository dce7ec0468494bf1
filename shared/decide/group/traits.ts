import { isZone } from "../../manifest/group-id.ts";
import type { ManagerSpec, UpdatePolicy } from "../../manifest/types.ts";
import type { Version } from "../../model/compute.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { Pass } from "../pass.ts";

const DEFAULT_REGIONAL_ZONES = 3;

export function zoneCountOf({ group, manager, record }: Pass): number {
  if (isZone(group.location)) return 1;
  const zones = manager?.distributionPolicy?.zones ?? record.intent.spec.manager?.distributionPolicy?.zones;
  return zones?.length || DEFAULT_REGIONAL_ZONES;
}

export function hasStatefulPolicy(manager: ManagerSpec | undefined): boolean {
  return Object.values(manager?.statefulPolicy?.preservedState ?? {}).some((kept) => Object.keys(kept).length > 0);
}

export function namedInstances(record: GroupRecord): string[] {
  return Object.entries(record.instances)
    .filter(([, instance]) => !instance.removal)
    .map(([name]) => name);
}

/** Named VMs that were in the group, and are gone. */
export function lostInstances({ record, vms }: Pass): string[] {
  const members = new Set(vms.map((vm) => vm.name));
  return namedInstances(record).filter((name) => record.instances[name]?.joined && !members.has(name));
}

export function wantsState(record: GroupRecord): boolean {
  return hasStatefulPolicy(record.intent.spec.manager) || Object.values(record.instances).some((one) => !one.removal);
}

/** Stateful now, or about to be. */
export function isStateful({ record, manager, vms }: Pass): boolean {
  return wantsState(record) || hasStatefulPolicy(manager) || vms.some((vm) => vm.config);
}

/** The live policy with the manifest's on top. */
export function updatePolicyOf({ record, manager }: Pass): UpdatePolicy {
  return { ...manager?.updatePolicy, ...record.intent.spec.manager?.updatePolicy };
}

export function shapeOf({ record, manager }: Pass): string {
  const { distributionPolicy } = record.intent.spec.manager ?? {};
  return distributionPolicy?.targetShape ?? manager?.distributionPolicy?.targetShape ?? "EVEN";
}

/** The version that takes the remainder comes first. */
export function versionsOf(manager: { versions?: Version[]; instanceTemplate?: string } | undefined): Version[] {
  const legacy = manager?.instanceTemplate ? [{ instanceTemplate: manager.instanceTemplate }] : [];
  const isSized = ({ targetSize }: Version): number => Number((targetSize?.fixed ?? targetSize?.percent) !== undefined);
  return (manager?.versions ?? legacy).toSorted((a: Version, b: Version) => isSized(a) - isSized(b));
}
