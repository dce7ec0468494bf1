import * as z from "zod";
import { ApiError, alreadyExists, inUse, invalid, parseBody } from "../core/errors.ts";
import { mergePatch, objectsIn } from "../core/json.ts";
import { linkTo, parseLink, pathOf, resourceName } from "../core/links.ts";
import { collections } from "../core/resource-defaults.ts";
import type { Resource } from "../core/resources.ts";
import type { Json } from "../core/types.ts";
import { hasBackend } from "../group/health.ts";
import { refersTo } from "../group/rules.ts";
import { isLeaving, isServing } from "../group/vm.ts";
import type { Call, Routes } from "./call.ts";
import { itemsFor, listOf, orAbsent } from "./listing.ts";
import { mutate } from "./mutation.ts";

function view({ ref, body, users }: Resource): Json {
  if (users.size === 0) return body;
  return { ...body, users: [...users], ...(ref.collection === "addresses" && { status: "IN_USE" }) };
}

function checkTemplateQuota({ world, ref }: Call): void {
  const quota = world.faults.all("template-quota").findLast(({ project = ref.project }) => project === ref.project);
  if (!quota || [...world.resources.of("instanceTemplates").inScope(ref)].length < quota.limit) return;
  const where = ref.kind === "global" ? "globally" : `in region ${ref.location}`;
  throw new ApiError(403, `Quota 'INSTANCE_TEMPLATES' exceeded.  Limit: ${quota.limit}.0 ${where}.`, "quotaExceeded");
}

function insert(call: Call): Json {
  const { resources } = call.world;
  const ref = { ...call.ref, name: parseBody(resourceName, call.body.name) };
  return mutate(call, {
    target: ref,
    verb: "insert",
    prepare() {
      if (resources.of(ref.collection).get(ref)?.implied === false) throw alreadyExists(pathOf(ref));
      if (ref.collection === "instanceTemplates") checkTemplateQuota(call);
      const resource = resources.build(ref, mergePatch({}, call.body));
      return { targetId: resource.id, apply: () => resources.of(ref.collection).set(ref, resource) };
    },
  });
}

function change(call: Call, verb: string): Json {
  const { world, ref } = call;
  return mutate(call, {
    target: ref,
    verb,
    prepare() {
      const { id, body } = world.resources.named(ref);
      const base = { update: {}, patch: body, setLabels: { ...body, labels: {} } }[verb];
      return { targetId: id, apply: () => world.resources.put(ref, mergePatch(base, call.body)) };
    },
  });
}

function remove(call: Call): Json {
  const { world } = call;
  return mutate(call, {
    target: call.ref,
    verb: "delete",
    prepare() {
      const { id, users, ref } = world.resources.named(call.ref);
      const group = world.groups.inProject(ref.project).find(({ spec }) => refersTo(spec, linkTo(ref)));
      const user = group ? pathOf(group.ref) : [...users][0];
      if (user) throw inUse(pathOf(ref), user);
      return { targetId: id, apply: () => world.resources.delete(ref) };
    },
  });
}

function getHealth({ world, ref, body }: Call): Json {
  const { resources } = world;
  const link = parseBody(z.object({ group: z.string() }), body).group;
  const group = world.groups.require(parseLink(link, "instanceGroups", ref.project));
  const known = resources.of(ref.collection).get(ref);
  if (known ? !hasBackend(known, group) : !resources.mayImply(ref)) {
    throw invalid("resource.group", `'${link}' is not a backend of '${pathOf(resources.named(ref).ref)}'.`);
  }
  const port = objectsIn(group.spec.namedPorts)[0]?.port ?? 80;
  const members = [...group.vms.values()].filter((vm) => vm.instance && !isLeaving(vm));
  const healthStatus = members.map((vm) => ({
    instance: linkTo(vm.ref),
    ipAddress: vm.holdings.get("internalIPs/nic0")?.address,
    port,
    healthState: isServing(vm) ? "HEALTHY" : "UNHEALTHY",
  }));
  return { kind: "compute#backendServiceGroupHealth", healthStatus: orAbsent(healthStatus) };
}

export const storedRoutes: Routes = {
  "POST backendServices/*/getHealth": getHealth,
  "POST disks/*/setLabels": (call) => change(call, "setLabels"),
  "POST addresses/*/setLabels": (call) => change(call, "setLabels"),
};
for (const [collection, { kind }] of Object.entries(collections)) {
  storedRoutes[`POST ${collection}`] = insert;
  storedRoutes[`GET ${collection}`] = (call) =>
    listOf(call, kind, itemsFor(call, call.world.resources.of(collection)), view);
  storedRoutes[`GET ${collection}/*`] = ({ world, ref }) => view(world.resources.named(ref));
  storedRoutes[`DELETE ${collection}/*`] = remove;
}
for (const collection of ["healthChecks", "backendServices"]) {
  storedRoutes[`PATCH ${collection}/*`] = (call) => change(call, "patch");
  storedRoutes[`PUT ${collection}/*`] = (call) => change(call, "update");
}
