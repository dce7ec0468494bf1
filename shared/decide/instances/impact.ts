import type { InstanceSpec, PreservedState, VmAction } from "../../manifest/types.ts";
import { differences } from "../fields/compare.ts";
import { clearedFields, stateFields } from "../fields/named.ts";
import type { Facts } from "../group/facts.ts";
import { stateInEffect } from "../group/losses.ts";
import { hasPendingTemplate } from "../group/versions.ts";
import type { Vm } from "../group/vm.ts";
import { exceeds, stronger } from "../group/vm-action.ts";

/** What putting a config into effect does to its VM. */
export interface Impact {
  /** The least to ask of Compute, and what that is expected to come to. */
  least: VmAction;
  action: VmAction;
  /** It restarts the VM, takes a disk from it or changes its address, so it goes in a wave. */
  disruptive: boolean;
}

export const NO_IMPACT: Impact = { least: "NONE", action: "NONE", disruptive: false };

const DELETE_RULE = /^preservedState\.[^.]+\.[^.]+\.autoDelete$/;
const INTERNAL_ADDRESS = /^preservedState\.internalIPs\./;
const EXTERNAL_ADDRESS = /^preservedState\.externalIPs\./;
const DISK = /^preservedState\.disks\.[^.]+/;

export function impactOf(
  facts: Facts,
  vm: Vm,
  { minimalAction = "NONE" }: InstanceSpec,
  state: PreservedState,
): Impact {
  const inEffect = stateInEffect(vm);
  const before = stateFields(inEffect, facts.group);
  const after = stateFields(state, facts.group);
  const dropped = [...before.keys()].filter((path) => !after.has(path));
  const changed = differences(new Map([...clearedFields(dropped, after, 1), ...after]), inEffect, 1);
  // A new delete rule does nothing to the running VM.
  const felt = changed.map(({ path }) => path).filter((path) => !DELETE_RULE.test(path));

  // Writing back what the VM already has is no reason to restart it.
  const least = changed.length > 0 ? minimalAction : "NONE";
  const action = stronger(least, neededAction(felt, hasPendingTemplate(facts, vm)));
  const takesDisk = felt.some((path) => before.has(DISK.exec(path)?.[0] ?? ""));
  const cutsConnections = felt.some((path) => EXTERNAL_ADDRESS.test(path));
  return { least, action, disruptive: takesDisk || cutsConnections || exceeds(action, "REFRESH") };
}

function neededAction(paths: string[], changesTemplate: boolean): VmAction {
  if (changesTemplate || paths.some((path) => INTERNAL_ADDRESS.test(path))) return "REPLACE";
  return paths.length > 0 ? "REFRESH" : "NONE";
}
