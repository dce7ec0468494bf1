import type { PreservedState, RemovalMode, VmAction } from "../../manifest/types.ts";
import { type InstanceIntent, removalOf, unfinishedChange } from "../../model/intent.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { FieldChange } from "../../model/status.ts";
import { differences } from "../fields/compare.ts";
import { clearedFields, stateFields } from "../fields/named.ts";
import { withChanges } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { configLosses } from "../group/losses.ts";
import type { Vm } from "../group/vm.ts";
import { type Impact, impactOf, NO_IMPACT } from "./impact.ts";

type Need = "create" | "write" | "erase" | "apply" | "delete" | "wait" | "nothing";

/** The next thing that one named instance needs. */
export interface Assessment extends Impact {
  name: string;
  intent: DeepReadonly<InstanceIntent>;
  removal?: RemovalMode;
  mayDestroy: boolean;
  vm?: Vm;
  next: Need;
  /** The whole config to hold: the manifest's keys over any that others set. */
  state: PreservedState;
  fields: FieldChange[];
  loses: string[];
}

export type OnVm = Assessment & { vm: Vm };

const BEING_ERASED = ["UNAPPLIED_DELETION", "DELETING"];
const UNDER_WAY = ["APPLYING", "DELETING"];

export function assess(
  facts: Facts,
  name: string,
  intent: DeepReadonly<InstanceIntent>,
  vm: Vm | undefined,
): Assessment {
  const { state, changes } = wantedState(facts, intent, vm?.config?.preservedState ?? {});
  const removal = removalOf(intent);
  const mayDestroy = unfinishedChange(intent)?.mayDestroy ?? false;
  const next = nextNeed(removal, vm, changes.length > 0);
  const fields = changes.map((change) => ({ ...change, path: `instances.${name}.${change.path}` }));
  const assessment = { name, intent, removal, mayDestroy, vm, next, state, fields, loses: [], ...NO_IMPACT };
  if (!vm || !changesConfig(next)) return assessment;
  const impact = removal === "removeStateLater" ? NO_IMPACT : impactOf(facts, vm, intent.spec, state);
  return { ...assessment, ...impact, loses: configLosses(vm, state) };
}

export function changesConfig(need: Need): boolean {
  return need === "write" || need === "erase" || need === "apply";
}

export function capOf({ intent }: Assessment): VmAction {
  return intent.spec.mostDisruptiveAllowedAction ?? "REPLACE";
}

function wantedState(
  facts: Facts,
  intent: DeepReadonly<InstanceIntent>,
  written: PreservedState,
): { state: PreservedState; changes: FieldChange[] } {
  if (removalOf(intent)) return { state: {}, changes: [] };
  const named = stateFields(intent.spec.preservedState, facts.group);
  const retired = unfinishedChange(intent)?.retired ?? [];
  const changes = differences(new Map([...clearedFields(retired, named, 1), ...named]), written, 1);
  return { state: changes.length > 0 ? withChanges(written, changes) : written, changes };
}

function nextNeed(removal: RemovalMode | undefined, vm: Vm | undefined, differs: boolean): Need {
  if (!vm) return removal ? "nothing" : "create";
  if (vm.pool === "leaving") return "wait";
  if (removal === "deleteInstance") return "delete";
  const status = vm.config?.status ?? "EFFECTIVE";
  const hasConfig = vm.config !== undefined && !BEING_ERASED.includes(status);
  if (removal && hasConfig) return "erase";
  if (removal === "removeStateLater") return "nothing";
  if (!removal && (!hasConfig || differs)) return "write";
  if (UNDER_WAY.includes(status)) return "wait";
  return status.startsWith("UNAPPLIED") ? "apply" : "nothing";
}

export function configsOf(batch: Assessment[]): { name: string; preservedState: PreservedState }[] {
  return batch.map(({ name, state }) => ({ name, preservedState: state }));
}
