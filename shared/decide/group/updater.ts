import { sameResource } from "../../manifest/links.ts";
import type { Manager, Version } from "../../model/compute.ts";
import { sameJson } from "../../model/digest.ts";
import { UPDATE_POLICY } from "../fields/named.ts";
import type { Facts } from "./facts.ts";
import { keptUpdatePolicy } from "./traits.ts";
import { versionsOf } from "./versions.ts";
import type { Vm } from "./vm.ts";

/** What Google's updater would take up. It acts on all that is pending, whoever asked for it. */
export interface UpdaterWork {
  /** Every VM that it may choose, for any of the reasons below. */
  vms: Vm[];
  /** How many it moves to another version. */
  versionMoves: number;
  /** Some VM lacks the all-instances config. Compute does not say which, so any may be taken. */
  allInstancesConfig: boolean;
  /** Those whose per-instance config is pending. */
  configs: Vm[];
}

export function isProactive(manager: Manager | undefined): boolean {
  return manager?.updatePolicy?.type === "PROACTIVE";
}

/** The policy that the group has when nothing has borrowed it. */
export function wantsProactive(facts: Facts): boolean {
  const { record, manager } = facts;
  const borrowed = record.live.manager.borrowed[`${UPDATE_POLICY}.type`];
  return (keptUpdatePolicy(facts).type ?? borrowed ?? manager?.updatePolicy?.type) === "PROACTIVE";
}

export function updaterIsRunning(facts: Facts): boolean {
  return isProactive(facts.manager) && pendingWork(facts).vms.length > 0;
}

/** The updater was on until Drover turned it off, and is to be given back. */
export function holdsUpdaterOff({ record }: Facts): boolean {
  return record.live.manager.borrowed[`${UPDATE_POLICY}.type`] === "PROACTIVE";
}

/** An update that was under way may run on although the updater is off. */
export function updateMayRunOn(facts: Facts): boolean {
  return holdsUpdaterOff(facts) && (!facts.manager?.status?.isStable || pendingWork(facts).vms.length > 0);
}

/** What is pending on the group as it is, or as a call would leave it (`after`), whatever its update policy. */
export function pendingWork({ manager, vms }: Facts, after = manager): UpdaterWork {
  const members = vms.filter((vm) => vm.pool !== "leaving");
  const { movable, versionMoves } = offVersion(members, after);
  const isEdited = !sameJson(manager?.allInstancesConfig?.properties, after?.allInstancesConfig?.properties);
  const allInstancesConfig =
    members.length > 0 && (isEdited || manager?.status?.allInstancesConfig?.effective === false);
  const configs = members.filter(({ config }) => config?.status?.startsWith("UNAPPLIED"));
  const chosen = new Set([...movable, ...configs]);
  const taken = allInstancesConfig ? members : members.filter((vm) => chosen.has(vm));
  return { vms: taken, versionMoves, allInstancesConfig, configs };
}

/** The VMs of each version that has too many, and of any version that is gone or renamed. */
function offVersion(members: Vm[], after: Manager | undefined): { movable: Vm[]; versionMoves: number } {
  const versions = versionsOf(after);
  const size = after?.targetSize ?? 0;
  const canaries = versions[1] ? shareOf(versions[1], size) : 0;
  const staying = new Set<Vm>();
  let versionMoves = members.length;
  for (const [index, { name, instanceTemplate }] of versions.entries()) {
    const onIt = members.filter((vm) => vm.versionName === (name ?? "") && sameResource(vm.intended, instanceTemplate));
    const running = onIt.filter((vm) => vm.pool === "running").length;
    const surplus = versions.length > 1 ? Math.max(0, running - (index === 0 ? size - canaries : canaries)) : 0;
    versionMoves -= onIt.length - surplus;
    for (const vm of onIt) if (surplus === 0 || vm.pool !== "running") staying.add(vm);
  }
  return { movable: members.filter((vm) => !staying.has(vm)), versionMoves };
}

function shareOf({ targetSize }: Version, size: number): number {
  const { fixed, calculated, percent = 0 } = targetSize ?? {};
  return Math.min(size, fixed ?? calculated ?? Math.ceil((size * percent) / 100));
}

/** More VMs run than the size counts, as in a surge. */
export function runsExtraVms({ manager, vms }: Facts): boolean {
  return vms.filter((vm) => vm.pool === "running").length > (manager?.targetSize ?? 0);
}
