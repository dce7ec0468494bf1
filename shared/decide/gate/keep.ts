import type { ComputeCall } from "../../model/compute.ts";
import { listOf } from "../../model/wording.ts";
import { allInstancesDigest } from "../group/all-instances-config.ts";
import type { Facts } from "../group/facts.ts";
import type { Obstacle, Proposal } from "../group/findings.ts";
import { lossesOnUpdate } from "../group/losses.ts";
import { mayUpdate } from "../group/permissions.ts";
import { updateMayRunOn } from "../group/updater.ts";
import { inStandby, type Vm } from "../group/vm.ts";
import { exceeds } from "../group/vm-action.ts";
import { type Unpreserved, unpreserved } from "../instances/preservation.ts";
import type { WantedSize } from "../size/resize.ts";
import { type Effects, effectsOf } from "./effects.ts";
import { withdrawsNamedVm } from "./named-surge.ts";
import { unaskedDeletion } from "./unasked.ts";

/**
 * No VM is replaced, deleted or left to Google's updater until Compute is seen to preserve all that the manifest does.
 * None goes unless a size or a command asked for that.
 */
export function keep(proposal: Proposal, facts: Facts, wanted?: { size: WantedSize }): Obstacle | undefined {
  const { call, summary } = proposal;
  const effects = effectsOf(call, facts);
  const unasked =
    wanted && (unaskedDeletion(proposal, effects, facts, wanted.size) ?? withdrawsNamedVm(proposal, effects, facts));
  if (unasked) return unasked;
  const byUpdater = [...leftToUpdater(call, effects), ...leftToOldUpdate(effects, facts)];
  const restarted = exceeds(effects.mostDisruptive, "REFRESH") ? effects.updates : [];
  const lost = [
    ...[...restarted, ...byUpdater].flatMap((vm) => unpreserved(facts, vm, "update", effects.after)),
    ...mayBeDeleted(effects, facts).flatMap((vm) => unpreserved(facts, vm, "deletion")),
  ];
  return destructiveConfig(facts, [...effects.updates, ...byUpdater]) ?? notPreserved(facts, summary, lost);
}

/** A config that the call writes or erases sets the updater on that VM alone, which it then finds so changed. */
function leftToUpdater(call: ComputeCall, { updater }: Effects): Vm[] {
  if (!updater?.isSetOff) return [];
  if (call.method === "deletePerInstanceConfigs") {
    const erased = updater.vms.filter(({ name }) => call.names.includes(name));
    return erased.map((vm) => ({ ...vm, config: { ...vm.config, name: vm.name, status: "UNAPPLIED_DELETION" } }));
  }
  if (call.method !== "updatePerInstanceConfigs") return updater.vms;
  const written = new Map(call.configs.map((config) => [config.name, config]));
  return updater.vms.flatMap((vm) => {
    const config = written.get(vm.name);
    return config ? { ...vm, config: { ...config, status: "UNAPPLIED" } } : [];
  });
}

/**
 * An update that runs on would give every VM a new all-instances config. No other rule counts that: they would wait for
 * the update to end, and the new config may be what it needs.
 */
function leftToOldUpdate({ after }: Effects, facts: Facts): Vm[] {
  const changesConfig = after && allInstancesDigest(after) !== allInstancesDigest(facts.manager);
  return changesConfig && updateMayRunOn(facts) ? facts.vms.filter((vm) => vm.pool !== "leaving") : [];
}

/** Where Compute chooses, it may choose any. */
function mayBeDeleted({ deletes, deletesAny }: Effects, { vms }: Facts): Vm[] {
  const open = vms.filter((vm) => deletesAny[inStandby(vm) ? "standby" : "running"] > 0);
  return [...deletes, ...open].filter((vm) => vm.pool !== "leaving");
}

/** Any update applies the VM's pending config, whoever wrote that. */
function destructiveConfig({ record }: Facts, updated: Vm[]): Obstacle | undefined {
  const vm = updated.find((one) => lossesOnUpdate(record, one).length > 0);
  if (!vm) return undefined;
  const loses = listOf(lossesOnUpdate(record, vm));
  const message = `updating ${vm.name} would apply a pending config that loses ${loses}; apply the manifest to put its config back`;
  return { kind: "failure", reason: "StateAtRisk", message };
}

function notPreserved({ record }: Facts, summary: string, lost: Unpreserved[]): Obstacle | undefined {
  if (lost.length === 0) return undefined;
  const labels = listOf([...new Set(lost.map(({ label }) => label))], 3);
  const again = mayUpdate(record) ? "again" : "with Update in spec.management.policies";
  const advice = `if this lasts, apply the manifest ${again}, or one that does not preserve that`;
  const message = `waiting to ${summary} until Compute is seen to preserve ${labels}; ${advice}`;
  return { kind: "wait", reason: "NotPreserved", message };
}
