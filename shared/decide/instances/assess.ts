import type { PreservedState, VmAction } from "../../manifest/types.ts";
import type { InstanceIntent } from "../../model/record.ts";
import type { FieldChange } from "../../model/status.ts";
import { differences } from "../fields/compare.ts";
import { clearedFields, stateFields } from "../fields/named.ts";
import { withChanges } from "../fields/paths.ts";
import { configLosses } from "../group/losses.ts";
import type { Pass } from "../pass.ts";
import type { Vm } from "../vm.ts";
import { type Impact, impactOf, NO_IMPACT } from "./impact.ts";

type Step = "create" | "write" | "erase" | "apply" | "delete" | "wait" | "nothing";

/** The next thing that one named instance needs. */
export interface Assessment extends Impact {
  name: string;
  intent: InstanceIntent;
  vm?: Vm;
  next: Step;
  /** The whole config to hold: the manifest's keys over any that others set. */
  state: PreservedState;
  fields: FieldChange[];
  loses: string[];
}

export type OnVm = Assessment & { vm: Vm };

const BEING_ERASED = ["UNAPPLIED_DELETION", "DELETING"];
const UNDER_WAY = ["APPLYING", "DELETING"];

export function assess(pass: Pass, name: string, intent: InstanceIntent, vm: Vm | undefined): Assessment {
  const { state, changes } = wantedState(pass, intent, vm?.config?.preservedState ?? {});
  const next = nextStep(intent, vm, changes.length > 0);
  const fields = changes.map((change) => ({ ...change, path: `instances.${name}.${change.path}` }));
  const assessment = { name, intent, vm, next, state, fields, loses: [], ...NO_IMPACT };
  if (!vm || !changesConfig(next)) return assessment;
  const impact = intent.removal === "removeStateLater" ? NO_IMPACT : impactOf(pass, vm, intent.spec, state);
  return { ...assessment, ...impact, loses: configLosses(vm, state) };
}

export function changesConfig(step: Step): boolean {
  return step === "write" || step === "erase" || step === "apply";
}

export function capOf({ intent }: Assessment): VmAction {
  return intent.spec.mostDisruptiveAllowedAction ?? "REPLACE";
}

function wantedState(
  pass: Pass,
  { spec, retired = [], removal }: InstanceIntent,
  written: PreservedState,
): { state: PreservedState; changes: FieldChange[] } {
  if (removal) return { state: {}, changes: [] };
  const named = stateFields(spec.preservedState, pass.group);
  const changes = differences(new Map([...clearedFields(retired, named, 1), ...named]), written, 1);
  return { state: changes.length > 0 ? withChanges(written, changes) : written, changes };
}

function nextStep({ removal }: InstanceIntent, vm: Vm | undefined, differs: boolean): Step {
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
