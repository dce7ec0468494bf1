import { groupId, isZone } from "../../manifest/group-id.ts";
import { sameResource } from "../../manifest/links.ts";
import type { ManagedInstance, Manager } from "../../model/compute.ts";
import { own } from "../../model/own.ts";
import type { Probe } from "../../model/probes.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { vmsNamedForRestart } from "../../model/restarts.ts";
import { isActive, rollbackOf } from "../../model/rollout-state.ts";
import { hookProbes } from "../disruption/hooks.ts";
import { hasPendingAllInstancesConfig } from "../group/all-instances-config.ts";
import { type Snapshot, templateAt } from "../group/observed.ts";
import { expiringVms } from "../group/resize-requests.ts";
import { versionsOf } from "../group/versions.ts";
import { vmName } from "../group/vm.ts";
import { secretProbes } from "../resources/secret.ts";
import { templatesForBootDisks, vmsKeepingBootDisks } from "../rollout/boot-disk.ts";
import { dueCheckProbes } from "../rollout/checking.ts";

// What a pass has to read, beyond the group and its members. Every read counts against a quota.

export function needsConfigs({ intent }: ReadonlyRecord, manager: Manager): boolean {
  const { hasStatefulConfig, perInstanceConfigs } = manager.status?.stateful ?? {};
  return Object.keys(intent.instances).length > 0 || !!hasStatefulConfig || perInstanceConfigs?.allEffective === false;
}

/** Compute takes them only in one zone, with repairs off and no autoscaler. Their VMs can outlast those settings. */
export function needsResizeRequests({ status, group }: ReadonlyRecord, manager: Manager): boolean {
  const inOneZone = isZone(groupId(group).location) || manager.distributionPolicy?.targetShape === "ANY_SINGLE_ZONE";
  const repairsOff = manager.instanceLifecyclePolicy?.defaultActionOnFailure === "DO_NOTHING";
  return (inOneZone && repairsOff && !manager.status?.autoscaler) || status.size?.resizeRequests !== undefined;
}

/** Whether a rollout may have to move VMs; adopting or creating a group does not. */
function isRolling({ rollouts: { current, begun }, intent }: ReadonlyRecord, manager: Manager): boolean {
  if (!isActive(current)) return false;
  if (begun) return true;
  return !!intent.spec.rollout && !sameResource(versionsOf(manager)[0]?.instanceTemplate, current.template);
}

/** The members whose instances must be read, because the group's own word for them is not enough. */
export function membersToInspect(
  record: ReadonlyRecord,
  manager: Manager,
  members: ManagedInstance[],
): ManagedInstance[] {
  const isBehind = manager.status?.versionTarget?.isReached === false || hasPendingAllInstancesConfig(manager);
  if (isBehind || isRolling(record, manager) || record.intent.restart) return members;
  const named = new Set(vmsNamedForRestart(record.intent));
  const isUpdating = (name: string): boolean => named.has(name) || own(record.live.disrupted, name)?.order === "update";
  return members.filter((member) => isUpdating(vmName(member)));
}

export function templatesToCheck(record: ReadonlyRecord, manager: Manager): string[] {
  const { current, stable } = record.rollouts;
  const ends = current && isRolling(record, manager) ? [rollbackOf(current) ? undefined : current, stable] : [];
  // Whether a release that was taken back can be tried again.
  if (current?.state === "ended" && rollbackOf(current)) ends.push(current);
  return [...ends.flatMap((end) => end?.template ?? []), ...templatesForBootDisks(record, manager)];
}

/** Further templates to read once the VMs are known: those that tell what a VM's boot disk or termination time means. */
export function templatesOfVms(record: ReadonlyRecord, snapshot: Snapshot): string[] {
  const vms = [...vmsKeepingBootDisks(record, snapshot), ...expiringVms(snapshot)];
  return [...new Set(vms.map(({ template }) => template))].filter((path) => templateAt(snapshot, path) === undefined);
}

/** Hooks, checks and the connection secret, each under the id that its answers are given. */
export function questionsDue(record: ReadonlyRecord, snapshot: Snapshot, now: number): [string, Probe[]][] {
  if (record.intent.deletion) return [];
  return [
    ...hookProbes(record, snapshot, now),
    ...dueCheckProbes(record, snapshot.vms, now),
    ...secretProbes(record, snapshot, now),
  ];
}
