import { zoneOf } from "../../manifest/links.ts";
import type { PreservedState, VmAction } from "../../manifest/types.ts";
import type { InstanceIntent } from "../../model/record.ts";
import type { FieldChange } from "../../model/status.ts";
import { stronger } from "../disruption/demand.ts";
import { differences } from "../fields/compare.ts";
import { clearedFields, stateFields } from "../fields/named.ts";
import { withChanges } from "../fields/paths.ts";
import { displaced, stateLosses } from "../group/losses.ts";
import type { Pass } from "../pass.ts";
import type { Vm } from "../vm.ts";
import { hasPendingTemplate } from "./pending.ts";

/** The next thing that one named instance needs. */
export interface Assessment {
  name: string;
  intent: InstanceIntent;
  vm?: Vm;
  next: "create" | "write" | "erase" | "apply" | "delete" | "wait" | "nothing";
  /** The whole config to hold: the manifest's keys over any that others set. */
  state: PreservedState;
  fields: FieldChange[];
  /** What putting `state` into effect does to the VM. */
  action: VmAction;
  /** It restarts the VM or takes a disk from it, so it goes in a wave. */
  disruptive: boolean;
  loses: string[];
}

const BEING_ERASED = ["UNAPPLIED_DELETION", "DELETING"];
const UNDER_WAY = ["APPLYING", "DELETING"];

export function assess(pass: Pass, name: string, intent: InstanceIntent, vm: Vm | undefined): Assessment {
  const config = vm?.config;
  const status = config?.status ?? "EFFECTIVE";
  const written = config?.preservedState ?? {};
  const named = stateFields(intent.spec.preservedState, pass.group);
  const wanted = new Map([...clearedFields(intent.retired ?? [], named, 1), ...named]);
  const changes = intent.removal ? [] : differences(wanted, written, 1);
  const state = intent.removal ? {} : changes.length > 0 ? withChanges(written, changes) : written;
  const fields = changes.map((change) => ({ ...change, path: `instances.${name}.${change.path}` }));
  const base = { name, intent, vm, state, fields, action: "NONE", disruptive: false, loses: [] as string[] } as const;

  if (!vm) return { ...base, next: intent.removal ? "nothing" : "create" };
  if (vm.pool === "leaving") return { ...base, next: "wait" };
  if (intent.removal === "deleteInstance") return { ...base, next: "delete" };
  const held = config !== undefined && !BEING_ERASED.includes(status);
  const next = intent.removal
    ? nextForRemoval(intent, held, config?.status)
    : !held || changes.length > 0
      ? "write"
      : nextForStatus(status);
  if (next === "nothing" || next === "wait") return { ...base, next };

  const applied = vm.appliedState ?? (status === "EFFECTIVE" ? written : {});
  const loses = [...stateLosses(applied, state, name), ...stateLosses(written, state, name), ...displaced(vm, state)];
  if (intent.removal === "removeStateLater") return { ...base, next, loses: [...new Set(loses)] };
  const moved = movedParts(pass, applied, state);
  const needed = hasPendingTemplate(pass, vm) || moved.addresses ? "REPLACE" : moved.any ? "REFRESH" : "NONE";
  const action = stronger(needed, intent.spec.minimalAction ?? "NONE");
  const disruptive = moved.attachedDisks || action === "RESTART" || action === "REPLACE";
  return { ...base, next, action, disruptive, loses: [...new Set(loses)] };
}

function nextForStatus(status: string): Assessment["next"] {
  if (UNDER_WAY.includes(status)) return "wait";
  return status.startsWith("UNAPPLIED") ? "apply" : "nothing";
}

function nextForRemoval({ removal }: InstanceIntent, held: boolean, status = "EFFECTIVE"): Assessment["next"] {
  if (held) return "erase";
  return removal === "removeStateNow" ? nextForStatus(status) : "nothing";
}

/** Delete rules are left out: changing one does nothing to the running VM. */
function movedParts(
  pass: Pass,
  applied: PreservedState,
  state: PreservedState,
): Record<"any" | "addresses" | "attachedDisks", boolean> {
  const before = stateFields(applied, pass.group);
  const after = stateFields(state, pass.group);
  const dropped = [...before.keys()].filter((path) => !after.has(path));
  const changes = differences(new Map([...clearedFields(dropped, after, 1), ...after]), applied, 1).filter(
    ({ path }) => !/^preservedState\.(?!metadata).*\.autoDelete$/.test(path),
  );
  const keyOf = (path: string): string => path.split(".").slice(0, 3).join(".");
  return {
    any: changes.length > 0,
    addresses: changes.some(({ path }) => /^preservedState\.(in|ex)ternalIPs\./.test(path)),
    attachedDisks: changes.some(({ path }) => path.startsWith("preservedState.disks.") && before.has(keyOf(path))),
  };
}

/** A zonal disk can only be attached in its own zone. */
export function misplacedDisk({ name, vm, state }: Assessment): string | undefined {
  for (const [device, { source }] of Object.entries(state.disks ?? {})) {
    const zone = zoneOf(source);
    if (!vm || !zone || zone === vm.zone) continue;
    return `spec.instances.${name}.preservedState.disks.${device} is in ${zone}, but ${name} runs in ${vm.zone}; use a disk there`;
  }
  return undefined;
}
