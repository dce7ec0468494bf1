import { groupId, isZone } from "../manifest/group-id.ts";
import { sameResource } from "../manifest/links.ts";
import type { ManagedInstance, Manager } from "../model/compute.ts";
import { own } from "../model/own.ts";
import type { Probe } from "../model/probes.ts";
import type { GroupRecord } from "../model/record.ts";
import { isActive } from "../model/rollout.ts";
import { hookProbes } from "./disruption/hooks.ts";
import { versionsOf } from "./group/traits.ts";
import type { Snapshot } from "./observed.ts";
import { dueCheckProbes } from "./rollout/checking.ts";
import { secretProbes } from "./secret.ts";
import { vmName } from "./vm.ts";

// What a pass has to read, beyond the group and its members. Every read counts against a quota.

export function needsConfigs(record: GroupRecord, manager: Manager): boolean {
  const { hasStatefulConfig, perInstanceConfigs } = manager.status?.stateful ?? {};
  return Object.keys(record.instances).length > 0 || !!hasStatefulConfig || perInstanceConfigs?.allEffective === false;
}

/** Compute takes them only in one zone, with repairs off and no autoscaler. Their VMs can outlast those settings. */
export function needsResizeRequests({ status, group }: GroupRecord, manager: Manager): boolean {
  const inOneZone = isZone(groupId(group).location) || manager.distributionPolicy?.targetShape === "ANY_SINGLE_ZONE";
  const repairsOff = manager.instanceLifecyclePolicy?.defaultActionOnFailure === "DO_NOTHING";
  return (inOneZone && repairsOff && !manager.status?.autoscaler) || status.size?.resizeRequests !== undefined;
}

/** Whether a rollout may have to move VMs; adopting or creating a group does not. */
function isRolling({ rollout, intent }: GroupRecord, manager: Manager): boolean {
  if (!isActive(rollout) || (!intent.spec.rollout && !rollout.begun)) return false;
  return !!rollout.begun || !sameResource(versionsOf(manager)[0]?.instanceTemplate, rollout.template);
}

/** The members whose instances must be read, because the group's own word for them is not enough. */
export function membersToInspect(record: GroupRecord, manager: Manager, members: ManagedInstance[]): ManagedInstance[] {
  if (isRolling(record, manager) || record.restart || manager.status?.versionTarget?.isReached === false)
    return members;
  return members.filter((member) => own(record.disrupted, vmName(member))?.order === "update");
}

export function templatesToCheck(record: GroupRecord, manager: Manager): string[] {
  const { rollout, stable } = record;
  if (!rollout || !isRolling(record, manager)) return [];
  return [rollout.retreat ? [] : rollout.template, stable?.template ?? []].flat();
}

/** Hooks, checks and the connection secret, each under the id that its answers are given. */
export function questionsDue(record: GroupRecord, snapshot: Snapshot, now: number): [string, Probe[]][] {
  if (record.intent.deletion) return [];
  return [
    ...hookProbes(record, snapshot.vms, now),
    ...dueCheckProbes(record, snapshot.vms, now),
    ...secretProbes(record, snapshot, now),
  ];
}
