import { alreadyExists, checkFingerprint, inUse, invalid, notFound, parseBody } from "../core/errors.ts";
import { mergePatch, omit } from "../core/json.ts";
import { pathOf, resourceName } from "../core/links.ts";
import type { Json } from "../core/types.ts";
import { changeSpec, checkSpec, deleteGroup, settle } from "../group/controller.ts";
import { Group } from "../group/group.ts";
import { backendServicesOf } from "../group/health.ts";
import { checkRules } from "../group/rules.ts";
import { specFrom } from "../group/spec.ts";
import { betaOnlyFields, betaOnlyPolicyFields, instanceGroupView, managerView } from "../group/views.ts";
import type { Call, Routes } from "./call.ts";
import { checkManualResize, type GroupChange, groupOf, mutateGroup, takeStaleAnswer } from "./group-mutation.ts";
import { itemsFor, listOf, orAbsent, pageOf } from "./listing.ts";
import { mutate } from "./mutation.ts";

/** Version 1 of the API ignores the fields that only beta has. */
function knownFields({ body, version }: Call): Json {
  if (version === "beta") return body;
  const known = omit(body, betaOnlyFields);
  const { updatePolicy } = known;
  return updatePolicy ? { ...known, updatePolicy: omit({ ...updatePolicy }, betaOnlyPolicyFields) } : known;
}

function insert(call: Call): Json {
  const { world } = call;
  const ref = { ...call.ref, name: parseBody(resourceName, call.body.name) };
  return mutate(call, {
    target: ref,
    verb: "insert",
    prepare() {
      if (world.groups.get(ref)) throw alreadyExists(pathOf(ref));
      const spec = specFrom(ref, knownFields(call));
      checkRules(spec, { world, ref, hasStatefulConfigs: false, autoscaled: false });
      const group = new Group(world, ref, spec, settle);
      return {
        targetId: group.id,
        apply() {
          world.groups.set(ref, group);
          settle(group);
        },
      };
    },
  });
}

function edit(group: Group, body: Json, { base = group.spec, patch = false } = {}): GroupChange {
  const spec = specFrom(group.ref, { ...body, name: group.ref.name }, base);
  if (spec.targetSize !== group.spec.targetSize) checkManualResize(group);
  if (spec.versions.length > group.spec.versions.length && group.hasAcceptedRequest) {
    throw invalid("resource.versions", "A group with an accepted resize request cannot begin a canary update.");
  }
  checkSpec(group, spec, { patch });
  return () => changeSpec(group, spec);
}

// Named ports belong to the instance group, and a patch leaves them as they are.
function patch(call: Call, group: Group): GroupChange {
  checkFingerprint(call.body.fingerprint, group.fingerprint);
  return edit(group, omit(knownFields(call), ["namedPorts"]), { patch: true });
}

function replace(call: Call, group: Group): GroupChange {
  if (call.version !== "beta") throw notFound(call.path);
  checkFingerprint(call.body.fingerprint, group.fingerprint);
  const { name, namedPorts, distributionPolicy } = group.spec;
  const spec = specFrom(group.ref, mergePatch({ distributionPolicy }, { ...call.body, name, namedPorts }));
  return edit(group, {}, { base: spec });
}

function resize(call: Call, group: Group): GroupChange {
  const { size = "" } = call.query;
  if (!/^\d+$/.test(size)) throw invalid("size", `'${size}'. Must be greater than or equal to 0.`);
  checkManualResize(group);
  const change = edit(group, { targetSize: Number(size) });
  return (progress) => {
    change(progress);
    group.uncounted = 0;
  };
}

function remove(group: Group): GroupChange {
  const [service] = backendServicesOf(group);
  if (service) throw inUse(pathOf(group.ref), pathOf(service.ref));
  return (progress) => {
    group.autoscaler?.detach();
    deleteGroup(group, progress.hold());
  };
}

function get(call: Call): Json {
  const group = groupOf(call);
  return takeStaleAnswer(call, group, "manager") ?? managerView(group, call.version === "beta");
}

function listErrors(call: Call): Json {
  const newestFirst = groupOf(call).errors.toReversed();
  const items = newestFirst.map((error, place) => ({
    ref: { ...call.ref, name: String(place).padStart(4, "0") },
    error,
  }));
  const { page, nextPageToken } = pageOf(call, items);
  return { items: orAbsent(page.map(({ error }) => error)), nextPageToken };
}

function list(call: Call, kind: string, view: (group: Group) => Json): Json {
  const regional = call.ref.kind === "regions";
  return listOf(call, `${regional ? "regionI" : "i"}nstance${kind}`, itemsFor(call, call.world.groups), view);
}

export const managerRoutes: Routes = {
  "POST instanceGroupManagers": insert,
  "GET instanceGroupManagers": (call) =>
    list(call, "GroupManager", (group) => managerView(group, call.version === "beta")),
  "GET instanceGroupManagers/*": get,
  "GET instanceGroupManagers/*/listErrors": listErrors,
  "PATCH instanceGroupManagers/*": (call) => mutateGroup(call, (group) => patch(call, group), "patch"),
  "PUT instanceGroupManagers/*": (call) => mutateGroup(call, (group) => replace(call, group), "update"),
  "DELETE instanceGroupManagers/*": (call) => mutateGroup(call, remove, "delete"),
  "POST instanceGroupManagers/*/resize": (call) => mutateGroup(call, (group) => resize(call, group)),
  "POST instanceGroupManagers/*/setInstanceTemplate": (call) =>
    mutateGroup(call, (group) => edit(group, { instanceTemplate: call.body.instanceTemplate })),
  "POST instanceGroupManagers/*/setTargetPools": (call) =>
    mutateGroup(call, (group) => {
      checkFingerprint(call.body.fingerprint, group.fingerprint);
      return edit(group, { targetPools: call.body.targetPools ?? [] });
    }),

  "GET instanceGroups": (call) => list(call, "Group", instanceGroupView),
  "GET instanceGroups/*": (call) => instanceGroupView(call.world.groups.require(call.ref)),
  "POST instanceGroups/*/setNamedPorts": (call) =>
    mutateGroup(call, (group) => {
      checkFingerprint(call.body.fingerprint, group.fingerprint);
      return edit(group, { namedPorts: call.body.namedPorts ?? [] });
    }),
};
