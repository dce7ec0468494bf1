import { isDeepStrictEqual } from "node:util";
import { checkNoOverlap, wantedState } from "./config.ts";
import type { Group } from "./group.ts";
import { applyPolicy } from "./holdings.ts";
import { reviewHealth } from "./lifecycle.ts";
import { deleteVm } from "./membership.ts";
import { checkRules } from "./rules.ts";
import { fitPoolsToTargets, redistribute } from "./sizing.ts";
import type { GroupSpec } from "./spec.ts";
import { finishSurges, runUpdater } from "./updater.ts";

/** Starts whatever the group's spec and the state of its VMs call for. Nothing runs between calls. */
export function settle(group: Group): void {
  if (group.onDeleted) {
    if (group.vms.size > 0 || group.world.groups.get(group.ref) !== group) return;
    group.world.groups.delete(group.ref);
    group.onDeleted();
    return;
  }
  finishSurges(group);
  fitPoolsToTargets(group);
  runUpdater(group);
  redistribute(group);
}

export function deleteGroup(group: Group, onDeleted: () => void): void {
  group.onDeleted = onDeleted;
  group.spec = { ...group.spec, targetSize: 0, targetStoppedSize: 0, targetSuspendedSize: 0 };
  for (const vm of group.vms.values()) deleteVm(vm, "api");
}

/** Throws if the group could not have this spec, or could not have it together with what is about to be added. */
export function checkSpec(
  group: Group,
  spec: GroupSpec,
  adding: { configs?: boolean; autoscaler?: boolean; patch?: boolean } = {},
): void {
  checkRules(spec, {
    world: group.world,
    ref: group.ref,
    current: group.spec,
    patched: adding.patch,
    hasStatefulConfigs: adding.configs || group.index.count("stateful") > 0,
    autoscaled: adding.autoscaler || group.autoscaler !== undefined,
  });
  const common = spec.allInstancesConfig?.properties;
  if (!common || isDeepStrictEqual(common, group.common)) return;
  for (const vm of group.index.all("stateful")) checkNoOverlap(wantedState(vm), common);
}

export function changeSpec(group: Group, spec: GroupSpec): void {
  const before = group.spec;
  const differsIn = (...fields: string[]): boolean =>
    fields.some((field) => !isDeepStrictEqual(before[field], spec[field]));

  group.spec = spec;
  group.sizeCause = "resize";
  if (differsIn("targetSize")) group.uncounted = 0;
  if (differsIn("allInstancesConfig")) group.common = spec.allInstancesConfig?.properties ?? {};
  const wasUpdating = before.updatePolicy.type === "PROACTIVE" || group.updateRunsOn;
  group.updateRunsOn = wasUpdating && !differsIn("versions") && !group.world.switches.opportunisticPausesUpdater;

  if (differsIn("versions", "updatePolicy", "allInstancesConfig")) {
    for (const vm of group.vms.values()) {
      vm.blocked = false;
      group.index.file(vm);
    }
  }
  if (differsIn("statefulPolicy", "autoHealingPolicies", "instanceLifecyclePolicy")) {
    for (const vm of group.vms.values()) {
      applyPolicy(vm);
      reviewHealth(vm);
    }
  }
}
