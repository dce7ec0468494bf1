import * as z from "zod";
import { ApiError, invalid, parseBody, refusalOf } from "../core/errors.ts";
import { withoutNulls } from "../core/json.ts";
import { linkTo, parseLink } from "../core/links.ts";
import type { Json } from "../core/types.ts";
import { type Group, sizeFields } from "../group/group.ts";
import { repairsFailures } from "../group/health.ts";
import { moveToPool, orderRecreation, orderUpdate } from "../group/lifecycle.ts";
import { abandonVm, deleteVm, unpair } from "../group/membership.ts";
import { disruptions } from "../group/spec.ts";
import { actionFor, maySubstitute, substitute } from "../group/updater.ts";
import { managedInstanceView } from "../group/views.ts";
import { isLeaving, type Pool, type Vm } from "../group/vm.ts";
import type { Call, Routes } from "./call.ts";
import { type GroupChange, groupOf, mutateGroup, takeStaleAnswer } from "./group-mutation.ts";
import { filtered, orAbsent, pageOf } from "./listing.ts";

export const MAX_BATCH = 1000;

const links = z.array(z.string()).max(MAX_BATCH);
const selection = z.object({ instances: links.min(1), skipInstancesOnValidationError: z.boolean().optional() });
const updateRequest = z.object({
  instances: links.default([]),
  allInstances: z.boolean().default(false),
  minimalAction: z.enum(disruptions).default("NONE"),
  mostDisruptiveAllowedAction: z.enum(disruptions).default("REPLACE"),
});

function memberAt(group: Group, link: string): Vm {
  const { name, location } = parseLink(link, "instances", group.ref.project);
  const vm = group.vms.get(name);
  if (vm?.ref.location !== location) {
    throw new ApiError(400, `Instance '${link}' is not a member of '${group.ref.name}'.`, "memberNotFound");
  }
  if (isLeaving(vm)) throw invalid("resource.instances", `'${link}' is already being deleted or abandoned.`);
  if (vm.request?.state === "ACCEPTED") throw invalid("resource.instances", `'${link}' waits for a resize request.`);
  return vm;
}

function selected(call: Call, group: Group): Vm[] {
  return [...new Set(parseBody(selection, call.body).instances.map((link) => memberAt(group, link)))];
}

function shiftTarget(group: Group, pool: Pool, change: number): void {
  const field = sizeFields[pool];
  const size = group.spec[field] + change;
  if (size < 0 && pool === "running") group.uncounted = Math.max(0, group.uncounted + size);
  group.spec = { ...group.spec, [field]: Math.max(0, size) };
}

function deleteInstances(call: Call, group: Group): GroupChange {
  const { instances, skipInstancesOnValidationError } = parseBody(selection, call.body);
  const vms = new Set<Vm>();
  const errors = instances.flatMap((link) => refusalOf(() => vms.add(memberAt(group, link))) ?? []);
  if (errors[0] && !skipInstancesOnValidationError) throw errors[0];
  return (progress) => {
    for (const { message } of errors) progress.warn("FIELD_VALUE_OVERRIDEN", message);
    for (const vm of vms) {
      shiftTarget(group, vm.pool, -1);
      deleteVm(vm, "api");
    }
  };
}

function abandonInstances(call: Call, group: Group): GroupChange {
  const vms = selected(call, group);
  return () => {
    for (const vm of vms) {
      shiftTarget(group, vm.pool, -1);
      abandonVm(vm);
    }
  };
}

function recreateInstances(call: Call, group: Group): GroupChange {
  const vms = selected(call, group);
  return () => {
    for (const vm of vms) orderRecreation(vm, group.world.switches.recreateUsesGroupTemplate, "api");
  };
}

function applyUpdates(call: Call, group: Group): GroupChange {
  const request = parseBody(updateRequest, withoutNulls(call.body));
  const { instances, allInstances, minimalAction, mostDisruptiveAllowedAction } = request;
  if (allInstances === instances.length > 0) throw invalid("resource.instances", "Give instances or allInstances.");
  const members = allInstances ? [...group.vms.values()] : instances.map((link) => memberAt(group, link));
  const vms = new Set(members.filter((vm) => !isLeaving(vm)));
  for (const vm of vms) actionFor(vm, group.versionFor(vm), minimalAction, mostDisruptiveAllowedAction);

  const renames = !group.world.switches.applyUpdatesKeepsNames && maySubstitute(group);
  const update = (vm: Vm): void => {
    const version = group.versionFor(vm);
    const action = actionFor(vm, version, minimalAction, mostDisruptiveAllowedAction);
    if (renames && action === "REPLACE" && !vm.config) substitute(vm, version, "api");
    else orderUpdate(vm, version, minimalAction, "api");
  };
  // With two versions, what each VM needs depends on those before it, so the check above is only best effort.
  return () => {
    for (const vm of vms) {
      const error = refusalOf(() => update(vm));
      if (error) group.reportError(vm, error, "RECREATING");
    }
  };
}

function moveInstances(call: Call, group: Group, from: Pool, to: Pool): GroupChange {
  const vms = selected(call, group);
  if (group.redistributes) throw invalid("resource.instances", `${call.verb} needs instanceRedistributionType NONE.`);
  if (!repairsFailures(group)) throw invalid("resource.instances", `${call.verb} needs repairs enabled.`);
  for (const vm of vms) {
    if (vm.pool !== from) throw invalid("resource.instances", `'${vm.ref.name}' is ${vm.pool}, not ${from}.`);
    if (to === "suspended" && vm.instance?.template.properties.guestAccelerators) {
      throw invalid("resource.instances", `'${vm.ref.name}' has a GPU and cannot be suspended.`);
    }
  }
  return () => {
    for (const vm of vms) {
      unpair(vm);
      shiftTarget(group, from, -1);
      shiftTarget(group, to, 1);
      moveToPool(vm, to, "api");
    }
  };
}

function listManagedInstances(call: Call): Json {
  const group = groupOf(call);
  const members = takeStaleAnswer(call, group, "instances") ?? [...group.vms.values()];
  const view = (member: (typeof members)[number]): Json =>
    "view" in member ? member.view : managedInstanceView(member);
  const matching = filtered(call, members, view);
  const paginated = group.spec.listManagedInstancesResults === "PAGINATED";
  const { page, nextPageToken } = paginated ? pageOf(call, matching) : { page: matching, nextPageToken: undefined };
  return { managedInstances: orAbsent(page.map(view)), nextPageToken };
}

function listInstances(call: Call): Json {
  const runningOnly = call.body.instanceState === "RUNNING";
  const vms = [...call.world.groups.require(call.ref).vms.values()];
  const listed = vms.filter(({ instance }) => instance && (!runningOnly || instance.status === "RUNNING"));
  const { page, nextPageToken } = pageOf(call, listed);
  const items = page.map((vm) => ({
    instance: linkTo(vm.ref),
    status: vm.instance?.status,
    namedPorts: vm.group.spec.namedPorts,
  }));
  return { kind: "compute#instanceGroupsListInstances", items: orAbsent(items), nextPageToken };
}

const changes: Record<string, (call: Call, group: Group) => GroupChange> = {
  deleteInstances,
  abandonInstances,
  recreateInstances,
  applyUpdatesToInstances: applyUpdates,
  stopInstances: (call, group) => moveInstances(call, group, "running", "stopped"),
  startInstances: (call, group) => moveInstances(call, group, "stopped", "running"),
  suspendInstances: (call, group) => moveInstances(call, group, "running", "suspended"),
  resumeInstances: (call, group) => moveInstances(call, group, "suspended", "running"),
};

export const memberRoutes: Routes = {
  "POST instanceGroupManagers/*/listManagedInstances": listManagedInstances,
  "POST instanceGroups/*/listInstances": listInstances,
};
for (const [verb, prepare] of Object.entries(changes)) {
  memberRoutes[`POST instanceGroupManagers/*/${verb}`] = (call) => mutateGroup(call, (group) => prepare(call, group));
}
