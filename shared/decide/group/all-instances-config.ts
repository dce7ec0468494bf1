import type { Manager, VmProperties } from "../../model/compute.ts";
import { digest } from "../../model/digest.ts";
import { own } from "../../model/own.ts";
import type { Draft, Facts } from "./facts.ts";
import { inStandby, type Vm } from "./vm.ts";

// Compute says only that some VM lacks the all-instances config. A label or metadata value that was set shows on each
// instance. A key that was removed does not, as the template may have it too, and nor does `exposeHostTopology`.

export const ALL_INSTANCES_CONFIG = "manager.allInstancesConfig";

export function hasPendingAllInstancesConfig(manager: Manager | undefined): boolean {
  return manager?.status?.allInstancesConfig?.effective === false;
}

export function allInstancesDigest(manager: Manager | undefined): string {
  return digest(manager?.allInstancesConfig?.properties ?? {});
}

/** Notes the VMs that were there when the config changed, and drops each once it has been updated. */
export function followAllInstancesConfig({ record: { live }, manager, vms, now }: Draft): void {
  const last = live.allInstancesConfig;
  if (!hasPendingAllInstancesConfig(manager)) {
    delete live.allInstancesConfig;
    return;
  }
  const members = vms.filter((vm) => vm.pool !== "leaving");
  const current = allInstancesDigest(manager);
  if (last?.digest !== current) {
    live.allInstancesConfig = { digest: current, seenAt: now, olderVms: members.map(({ name }) => name) };
    return;
  }
  const wasUpdated = (vm: Vm): boolean => {
    if (inStandby(vm)) return vm.action === "RECREATING";
    const { order, stage, beganAt = 0 } = own(live.disrupted, vm.name) ?? {};
    return order === "update" && stage === "warming" && beganAt >= last.seenAt;
  };
  const untouched = new Set(members.filter((vm) => !wasUpdated(vm)).map(({ name }) => name));
  last.olderVms = last.olderVms.filter((name) => untouched.has(name));
}

/** Those that are seen to lack it. If none is, any VM from before the change may, and the answer is not exact. */
export function vmsLackingAllInstancesConfig({ record, manager, vms }: Facts): { vms: Vm[]; isExact: boolean } {
  if (!hasPendingAllInstancesConfig(manager)) return { vms: [], isExact: true };
  const wanted = manager?.allInstancesConfig?.properties ?? {};
  const members = vms.filter((vm) => vm.pool !== "leaving");
  const differing = members.filter(({ properties }) => properties && !includes(properties, wanted));
  if (differing.length > 0) return { vms: differing, isExact: true };
  const older = new Set(record.live.allInstancesConfig?.olderVms);
  return { vms: members.filter(({ name }) => older.has(name)), isExact: false };
}

function includes(shown: VmProperties, wanted: VmProperties): boolean {
  return (["labels", "metadata"] as const).every((kind) =>
    Object.entries(wanted[kind] ?? {}).every(([key, value]) => own(shown[kind], key) === value),
  );
}
