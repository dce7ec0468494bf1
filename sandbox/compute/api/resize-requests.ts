import * as z from "zod";
import { alreadyExists, invalid, notFound, parseBody } from "../core/errors.ts";
import { linkTo, pathOf, resourceName, scopeField } from "../core/links.ts";
import { timestamp } from "../core/timestamps.ts";
import type { Json } from "../core/types.ts";
import type { Group } from "../group/group.ts";
import { repairsFailures } from "../group/health.ts";
import { acceptRequest, cancelRequest, type ResizeRequest } from "../group/resize-request.ts";
import type { Call, Routes } from "./call.ts";
import { groupOf } from "./group-mutation.ts";
import { orAbsent, pageOf } from "./listing.ts";
import { mutate } from "./mutation.ts";

const requestSchema = z.object({
  name: resourceName,
  resizeBy: z.int().positive().max(1000),
  requestedRunDuration: z.object({ seconds: z.coerce.number().min(600).max(604_800) }).optional(),
});

function pathTo(group: Group, name: string): string {
  return `${pathOf(group.ref)}/resizeRequests/${name}`;
}

function requestOf(call: Call, group: Group): ResizeRequest {
  const request = group.resizeRequests.get(call.child);
  if (!request) throw notFound(pathTo(group, call.child));
  return request;
}

function viewOf(group: Group, { name, id, createdAt, resizeBy, runSeconds, state }: ResizeRequest): Json {
  return {
    kind: "compute#instanceGroupManagerResizeRequest",
    id,
    creationTimestamp: timestamp(createdAt),
    name,
    ...scopeField(group.ref),
    resizeBy,
    requestedRunDuration: runSeconds && { seconds: String(runSeconds) },
    state,
    selfLink: `${linkTo(group.ref)}/resizeRequests/${name}`,
  };
}

/** The request is a resource of its own, so its audit entries do not name the group. */
function change(call: Call, verb: string, name: string, prepare: (group: Group) => () => void): Json {
  const target = { ...call.ref, collection: "instanceGroupManagerResizeRequests", name };
  return mutate(call, { target, verb, prepare: () => ({ targetId: groupOf(call).id, apply: prepare(groupOf(call)) }) });
}

function checkGroup(group: Group): void {
  const needs = (what: string): Error => invalid("resource", `A resize request needs ${what}.`);
  if (repairsFailures(group)) throw needs("repairs turned off");
  if (group.autoscaler) throw needs("a group with no autoscaler");
  if (group.spec.standbyPolicy.mode !== "MANUAL") throw needs("the standby mode MANUAL");
  if (group.ref.kind === "regions" && group.shape !== "ANY_SINGLE_ZONE") throw needs("the shape ANY_SINGLE_ZONE");
}

function insert(call: Call): Json {
  const { name, resizeBy, requestedRunDuration } = parseBody(requestSchema, call.body);
  const { random, clock } = call.world;
  return change(call, "insert", name, (group) => {
    if (group.resizeRequests.has(name)) throw alreadyExists(pathTo(group, name));
    checkGroup(group);
    const runSeconds = requestedRunDuration?.seconds;
    return () =>
      acceptRequest(group, { name, id: random.id(), createdAt: clock.now, resizeBy, runSeconds, state: "ACCEPTED" });
  });
}

function cancel(call: Call): Json {
  return change(call, "cancel", call.child, (group) => {
    const request = requestOf(call, group);
    if (request.state !== "ACCEPTED") throw invalid("resizeRequest", "Only an accepted request can be cancelled.");
    return () => cancelRequest(group, request);
  });
}

function remove(call: Call): Json {
  return change(call, "delete", call.child, (group) => {
    if (requestOf(call, group).state === "ACCEPTED") throw invalid("resizeRequest", "Cancel the request first.");
    return () => group.resizeRequests.delete(call.child);
  });
}

function list(call: Call): Json {
  const group = groupOf(call);
  const all = [...group.resizeRequests.values()].map((request) => ({
    ref: { ...call.ref, name: request.name },
    request,
  }));
  const { page, nextPageToken } = pageOf(call, all);
  const items = orAbsent(page.map(({ request }) => viewOf(group, request)));
  return { kind: "compute#instanceGroupManagerResizeRequestList", items, nextPageToken };
}

export const resizeRequestRoutes: Routes = {
  "POST instanceGroupManagers/*/resizeRequests": insert,
  "GET instanceGroupManagers/*/resizeRequests": list,
  "GET instanceGroupManagers/*/resizeRequests/*": (call) => viewOf(groupOf(call), requestOf(call, groupOf(call))),
  "POST instanceGroupManagers/*/resizeRequests/*/cancel": cancel,
  "DELETE instanceGroupManagers/*/resizeRequests/*": remove,
};
