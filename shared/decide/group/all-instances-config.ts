import type { Manager, VmProperties } from "../../model/compute.ts";
import { digest } from "../../model/digest.ts";
import type { PropertyKeys } from "../../model/live-group.ts";
import { own } from "../../model/own.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { Draft, Facts } from "./facts.ts";
import { spareVms } from "./pool.ts";
import { inStandby, type Vm } from "./vm.ts";

// Compute says only that some VM has not been updated since the all-instances config last changed, even if it changed
// back. A value that was set shows on each instance. A key that was removed may be the template's too, so a VM that
// shows it is in doubt, and `exposeHostTopology` does not show at all.

type Config = VmProperties & { exposeHostTopology?: boolean };
type Kind = keyof PropertyKeys;

const KINDS = ["labels", "metadata"] as const;
const MAX_EARLIER_KEYS = 200;

export const ALL_INSTANCES_CONFIG = "manager.allInstancesConfig";

export function hasPendingAllInstancesConfig(manager: Manager | undefined): boolean {
  return manager?.status?.allInstancesConfig?.effective === false;
}

export function allInstancesDigest(manager: Manager | undefined): string {
  return digest(configOf(manager));
}

function configOf(manager: DeepReadonly<Manager> | undefined): Config {
  return manager?.allInstancesConfig?.properties ?? {};
}

/** Notes the VMs that were there when the config changed, and drops each once it has been updated. */
export function followAllInstancesConfig({ record, manager, vms, now }: Draft): void {
  const { live } = record;
  const last = live.allInstancesConfig;
  if (!hasPendingAllInstancesConfig(manager)) {
    delete live.allInstancesConfig;
    return;
  }
  const members = vms.filter((vm) => vm.pool !== "leaving");
  const current = allInstancesDigest(manager);
  // An instance that is still being made has the config from when it was asked for, so only the one after it counts.
  const atRest = members.filter((vm) => inStandby(vm) && vm.idle);
  const madeAt = Object.fromEntries(atRest.map(({ name, createdAt = now }) => [name, createdAt]));
  if (last?.digest !== current) {
    const olderVms = members.map(({ name }) => name);
    const keys = earlierKeys(record, manager);
    live.allInstancesConfig = { digest: current, seenAt: now, olderVms, madeAt, earlierKeys: keys };
    return;
  }
  last.madeAt = { ...madeAt, ...last.madeAt };
  const wasUpdated = (vm: Vm): boolean => {
    const first = own(last.madeAt, vm.name);
    if (inStandby(vm)) return first !== undefined && (vm.action === "RECREATING" || (vm.createdAt ?? 0) > first);
    const { order, stage, beganAt = 0 } = own(live.disrupted, vm.name) ?? {};
    return order === "update" && stage === "warming" && beganAt >= last.seenAt;
  };
  const untouched = new Set(members.filter((vm) => !wasUpdated(vm)).map(({ name }) => name));
  last.olderVms = last.olderVms.filter((name) => untouched.has(name));
}

/** The same before and after `followAllInstancesConfig`, so that the pass that finds a change reads the right keys. */
function earlierKeys({ live, status }: ReadonlyRecord, manager: Manager | undefined): PropertyKeys | undefined {
  const last = live.allInstancesConfig;
  if (last?.digest === allInstancesDigest(manager)) return last.earlierKeys && withKeysOf(last.earlierKeys, {}, {});
  const wasEverywhere = status.manager?.status?.allInstancesConfig?.effective !== false && status.manager;
  const known = last ? last.earlierKeys : wasEverywhere && { labels: [], metadata: [] };
  return known ? withKeysOf(known, configOf(status.manager), configOf(manager)) : undefined;
}

function withKeysOf(known: DeepReadonly<PropertyKeys>, from: Config, to: Config): PropertyKeys | undefined {
  const [labels = [], metadata = []] = KINDS.map((kind) => [
    ...new Set([...known[kind], ...Object.keys(from[kind] ?? {})]),
  ]);
  const shows = !from.exposeHostTopology === !to.exposeHostTopology;
  return shows && labels.length + metadata.length <= MAX_EARLIER_KEYS ? { labels, metadata } : undefined;
}

/** The labels and metadata to look for on each instance. Only the keys count. */
export function propertiesToInspect(record: ReadonlyRecord, manager: Manager): VmProperties | undefined {
  if (!hasPendingAllInstancesConfig(manager)) return undefined;
  const earlier = earlierKeys(record, manager);
  const [labels, metadata] = KINDS.map((kind) => ({
    ...Object.fromEntries(earlier?.[kind].map((key) => [key, ""]) ?? []),
    ...configOf(manager)[kind],
  }));
  return { labels, metadata };
}

/** In what the VM may differ from a config: the group's, or one that the group is about to get. */
export function kindsLacking({ record, manager }: Facts, vm: Vm, wanted = configOf(manager)): Kind[] {
  const isPending = hasPendingAllInstancesConfig(manager);
  const shown = isPending ? vm.properties : configOf(manager);
  const known = isPending ? record.live.allInstancesConfig?.earlierKeys : { labels: [], metadata: [] };
  const earlier = known && withKeysOf(known, configOf(manager), wanted);
  if (!shown || !earlier) return [...KINDS];
  return KINDS.filter((kind) =>
    [...earlier[kind], ...Object.keys(wanted[kind] ?? {})].some(
      (key) => own(shown[kind], key) !== own(wanted[kind], key),
    ),
  );
}

export interface Lacking {
  /** Those that are seen to lack it. If none is, those from before the change that may, and the answer is not exact. */
  vms: Vm[];
  isExact: boolean;
  /** Running and spare VMs that show all of it, though Compute has not updated them since it changed. */
  uncounted: Vm[];
}

export function vmsLackingAllInstancesConfig(facts: Facts): Lacking {
  const { record, manager, vms } = facts;
  if (!hasPendingAllInstancesConfig(manager)) return { vms: [], isExact: true, uncounted: [] };
  const members = vms.filter((vm) => vm.pool !== "leaving");
  const names = new Set(record.live.allInstancesConfig?.olderVms);
  const older = members.filter(({ name }) => names.has(name));
  const spares = new Set(spareVms(facts));
  const showsIt = (vm: Vm): boolean =>
    (vm.pool === "running" || spares.has(vm)) && kindsLacking(facts, vm).length === 0;
  const uncounted = older.filter(showsIt);
  const differing = members.filter(({ properties }) => properties && !includes(properties, configOf(manager)));
  if (differing.length > 0) return { vms: differing, isExact: true, uncounted };
  return { vms: older.filter((vm) => !showsIt(vm)), isExact: false, uncounted };
}

function includes(shown: VmProperties, wanted: VmProperties): boolean {
  return KINDS.every((kind) =>
    Object.entries(wanted[kind] ?? {}).every(([key, value]) => own(shown[kind], key) === value),
  );
}
