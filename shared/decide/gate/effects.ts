import { nameOf } from "../../manifest/links.ts";
import type { VmAction } from "../../manifest/types.ts";
import type { Autoscaler, Body, ComputeCall, Manager } from "../../model/compute.ts";
import { sameJson } from "../../model/digest.ts";
import type { Facts } from "../group/facts.ts";
import { isProactive, pendingWork, type UpdaterWork } from "../group/updater.ts";
import type { Vm } from "../group/vm.ts";
import { patched } from "./patched.ts";

/** What a call would do to VMs. The gate's rules are written over this, so none needs to know who proposed the call. */
export interface Effects {
  /** Updated by name, which gives each all that is pending for it. */
  updates: Vm[];
  /** The most that Compute may do to them. */
  mostDisruptive: VmAction;
  /** Deleted by name, or with the group. */
  deletes: Vm[];
  /** Stopped or suspended by name. */
  stops: Vm[];
  /** How many VMs Compute would choose to delete: for a smaller size, and for smaller standby pools. */
  deletesAny: { running: number; standby: number };
  /** How many VMs it would add. */
  creates: number;
  /** Set if Google's updater is on after the call, and has work. */
  updater?: UpdaterWork & {
    /** The call turns it on or gives it something new. Otherwise it runs with or without the call. */
    isSetOff: boolean;
  };
  /** The group as the call leaves it. */
  after?: Manager;
}

const SIZES = ["targetSize", "targetStoppedSize", "targetSuspendedSize"] as const;

export function effectsOf(call: ComputeCall, facts: Facts): Effects {
  const { manager } = facts;
  const after = managerAfter(call, manager);
  const [running = 0, stopped = 0, suspended = 0] = SIZES.map((size) =>
    after ? (after[size] ?? 0) - (manager?.[size] ?? 0) : 0,
  );
  const effects: Effects = {
    updates: [],
    mostDisruptive: "NONE",
    deletes: [],
    stops: [],
    deletesAny: { running: Math.max(0, -running), standby: Math.max(0, -stopped) + Math.max(0, -suspended) },
    creates: Math.max(0, running) + Math.max(0, stopped) + Math.max(0, suspended),
    updater: updaterAfter(call, facts, after),
    after,
  };
  return { ...effects, ...directEffects(call, facts) };
}

function managerAfter(call: ComputeCall, manager: Manager | undefined): Manager | undefined {
  if (call.method === "insert") return patched({} as Manager, call.body);
  if (!manager || call.method === "delete") return undefined;
  if (call.method === "patch") return patched(manager, call.body);
  return call.method === "resize" ? { ...manager, targetSize: call.size } : manager;
}

function directEffects(call: ComputeCall, facts: Facts): Partial<Effects> {
  switch (call.method) {
    case "applyUpdatesToInstances":
      return { updates: vmsNamed(facts, call.instances), mostDisruptive: call.mostDisruptiveAllowedAction };
    case "deleteInstances":
      return { deletes: vmsNamed(facts, call.instances) };
    case "delete":
      return { deletes: facts.vms };
    case "stopInstances":
    case "suspendInstances":
      return { stops: vmsNamed(facts, call.instances) };
    case "createInstances":
      return { creates: call.configs.length };
    case "insertAutoscaler":
    case "patchAutoscaler":
      return withinBounds(facts, call.body);
    case "insert":
    case "patch":
    case "resize":
    case "setNamedPorts":
    case "updatePerInstanceConfigs":
    case "deletePerInstanceConfigs":
    case "startInstances":
    case "resumeInstances":
    case "deleteAutoscaler":
    case "insertTemplate":
    case "deleteTemplate":
      return {};
  }
}

function vmsNamed({ vms }: Facts, links: string[]): Vm[] {
  const names = new Set(links.map(nameOf));
  return vms.filter(({ name }) => names.has(name));
}

/** Only what the autoscaler's bounds force. What it does about load is its own business. */
function withinBounds({ manager, autoscaler }: Facts, body: Body): Partial<Effects> {
  const policy = patched<Partial<Autoscaler>>(autoscaler ?? {}, body).autoscalingPolicy;
  if (!policy || policy.mode === "OFF") return {};
  const size = manager?.targetSize ?? 0;
  const running = (policy.mode ?? "ON") === "ON" ? Math.max(0, size - (policy.maxNumReplicas ?? size)) : 0;
  return { deletesAny: { running, standby: 0 }, creates: Math.max(0, (policy.minNumReplicas ?? 0) - size) };
}

function updaterAfter(call: ComputeCall, facts: Facts, after: Manager | undefined): Effects["updater"] {
  if (!isProactive(after)) return undefined;
  const configured = new Set(configsChangedBy(call));
  const vms = facts.vms.map((vm) =>
    configured.has(vm.name) ? { ...vm, config: { ...vm.config, name: vm.name, status: "UNAPPLIED" } } : vm,
  );
  const work = pendingWork({ ...facts, vms }, after);
  if (work.vms.length === 0) return undefined;
  const asRead = (some: Vm[]): Vm[] =>
    vmsNamed(
      facts,
      some.map(({ name }) => name),
    );
  const inputs = (manager: Manager | undefined): unknown[] => [manager?.versions, manager?.allInstancesConfig];
  const isSetOff =
    !isProactive(facts.manager) || configured.size > 0 || !sameJson(inputs(facts.manager), inputs(after));
  return { ...work, vms: asRead(work.vms), configs: asRead(work.configs), isSetOff };
}

/** The VMs whose per-instance configs the call writes or erases. */
export function configsChangedBy(call: ComputeCall): string[] {
  if (call.method === "updatePerInstanceConfigs") return call.configs.map(({ name }) => name);
  return call.method === "deletePerInstanceConfigs" ? call.names : [];
}
