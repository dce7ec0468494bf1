import * as z from "zod";
import { alreadyExists, checkFingerprint, invalid, parseBody } from "../core/errors.ts";
import { isObject, mergePatch } from "../core/json.ts";
import { parseLink, resourceName } from "../core/links.ts";
import type { Json } from "../core/types.ts";
import {
  deleteConfig,
  isEmpty,
  type PreservedState,
  preservedStateFrom,
  wantedState,
  writeConfig,
} from "../group/config.ts";
import { checkSpec } from "../group/controller.ts";
import type { Group } from "../group/group.ts";
import { addVm, isNameTaken } from "../group/membership.ts";
import { zoneForNewVm } from "../group/sizing.ts";
import { configView } from "../group/views.ts";
import { changed, isLeaving, type Vm } from "../group/vm.ts";
import type { Call, Routes } from "./call.ts";
import { type GroupChange, groupOf, mutateGroup } from "./group-mutation.ts";
import { filtered, orAbsent, pageOf } from "./listing.ts";
import { MAX_BATCH } from "./members.ts";

const config = z.object({
  name: resourceName,
  fingerprint: z.string().nullish(),
  preservedState: z.unknown().optional(),
});
const configs = z
  .array(config)
  .min(1)
  .max(MAX_BATCH)
  .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, "Names must be unique.");

function memberNamed(group: Group, name: string): Vm {
  const vm = group.vms.get(name);
  if (!vm) throw invalid("resource.perInstanceConfigs", `Instance '${name}' is not a member of '${group.ref.name}'.`);
  return vm;
}

function checkNamedCreation(group: Group): void {
  const { type, instanceRedistributionType } = group.spec.updatePolicy;
  const needs = (what: string): Error => invalid("resource.instances", `Creating instances by name needs ${what}.`);
  if (group.autoscaler?.isActive) throw needs("autoscaling turned off");
  if (instanceRedistributionType === "PROACTIVE") throw needs("instanceRedistributionType NONE");
  if (type === "PROACTIVE" && group.world.switches.createInstancesNeedsOpportunistic) {
    throw needs("an opportunistic update policy");
  }
}

/** A zonal disk decides where its VM goes. */
function zoneOfDisks(group: Group, state: PreservedState): string | undefined {
  const disks = Object.values(state.disks ?? {}).map(({ source }) => parseLink(source, "disks", ""));
  const zone = disks.find((disk) => disk.kind === "zones")?.location;
  if (zone && !group.zones.includes(zone)) throw invalid("preservedState.disks", `The group has no VMs in ${zone}.`);
  return zone;
}

function createInstances(call: Call, group: Group): GroupChange {
  checkNamedCreation(group);
  const wanted = parseBody(z.object({ instances: configs }), call.body).instances.map((sent) => {
    if (isNameTaken(group, sent.name)) throw alreadyExists(`instances/${sent.name}`);
    const preservedState = preservedStateFrom(group, sent.preservedState);
    return { named: { name: sent.name, preservedState }, zone: zoneOfDisks(group, preservedState) };
  });
  const grown = { ...group.spec, targetSize: group.spec.targetSize + wanted.length };
  checkSpec(group, grown, { configs: wanted.some(({ named }) => !isEmpty(named.preservedState)) });

  return () => {
    if (group.world.switches.createInstancesRaisesTargetSize) group.spec = grown;
    else group.uncounted += wanted.length;
    for (const { named, zone } of wanted) {
      const version = group.neededVersion();
      addVm(group, { named, zone: zone ?? zoneForNewVm(group, "running", version), version, cause: "api" });
    }
  };
}

function writeConfigs(call: Call, group: Group, merges: boolean): GroupChange {
  const writes = parseBody(z.object({ perInstanceConfigs: configs }), call.body).perInstanceConfigs.map((sent) => {
    const vm = memberNamed(group, sent.name);
    if (isLeaving(vm)) throw invalid("resource.perInstanceConfigs", `Instance '${sent.name}' is being deleted.`);
    checkFingerprint(sent.fingerprint, vm.config?.fingerprint);
    const base = merges && sent.preservedState !== null ? wantedState(vm) : {};
    const state = preservedStateFrom(group, mergePatch(base, isObject(sent.preservedState) ? sent.preservedState : {}));
    const zone = zoneOfDisks(group, state) ?? vm.ref.location;
    if (zone !== vm.ref.location) throw invalid("preservedState.disks", `'${sent.name}' is not in ${zone}.`);
    return { vm, state };
  });
  checkSpec(group, group.spec, { configs: writes.some(({ state }) => !isEmpty(state)) });
  return () => {
    for (const { vm, state } of writes) {
      writeConfig(vm, state);
      vm.blocked = false;
      changed(vm);
    }
  };
}

function deleteConfigs(call: Call, group: Group): GroupChange {
  const { names } = parseBody(z.object({ names: z.array(z.string()).min(1).max(MAX_BATCH) }), call.body);
  const vms = names.map((name) => memberNamed(group, name));
  return () => {
    for (const vm of vms) {
      deleteConfig(vm);
      changed(vm);
    }
  };
}

function listConfigs(call: Call): Json {
  const configured = [...groupOf(call).vms.values()].filter((vm) => vm.config);
  const { page, nextPageToken } = pageOf(call, filtered(call, configured, configView));
  return { items: orAbsent(page.map(configView)), nextPageToken };
}

export const configRoutes: Routes = {
  "POST instanceGroupManagers/*/listPerInstanceConfigs": listConfigs,
  "POST instanceGroupManagers/*/createInstances": (call) => mutateGroup(call, (group) => createInstances(call, group)),
  "POST instanceGroupManagers/*/patchPerInstanceConfigs": (call) =>
    mutateGroup(call, (group) => writeConfigs(call, group, true)),
  "POST instanceGroupManagers/*/updatePerInstanceConfigs": (call) =>
    mutateGroup(call, (group) => writeConfigs(call, group, false)),
  "POST instanceGroupManagers/*/deletePerInstanceConfigs": (call) =>
    mutateGroup(call, (group) => deleteConfigs(call, group)),
};
