import { type AutoscalerSpec, autoscalerSpecFrom } from "../autoscaler/spec.ts";
import { alreadyExists, inUse, notReady, parseBody } from "../core/errors.ts";
import { isObject, omit } from "../core/json.ts";
import { parseLink, pathOf, resourceName } from "../core/links.ts";
import type { Json } from "../core/types.ts";
import { Autoscaler } from "../group/autoscaler.ts";
import { checkSpec } from "../group/controller.ts";
import type { Group } from "../group/group.ts";
import type { Call, Routes } from "./call.ts";
import { itemsFor, listOf } from "./listing.ts";
import { mutate } from "./mutation.ts";

function targetOf({ world }: Call, spec: AutoscalerSpec): Group {
  const group = world.groups.require(parseLink(spec.target, "instanceGroupManagers", ""));
  if (group.onDeleted) throw notReady(pathOf(group.ref));
  if (group.autoscaler && group.autoscaler.ref.name !== spec.name)
    throw inUse(spec.target, pathOf(group.autoscaler.ref));
  checkSpec(group, group.spec, { autoscaler: true });
  return group;
}

/** Version 1 of the API ignores the fields that only beta has. */
function knownFields({ body, version }: Call): Json {
  if (version === "beta" || !isObject(body.autoscalingPolicy)) return body;
  return { ...body, autoscalingPolicy: omit(body.autoscalingPolicy, ["scaleDownControl"]) };
}

function insert(call: Call): Json {
  const { world } = call;
  const ref = { ...call.ref, name: parseBody(resourceName, call.body.name) };
  return mutate(call, {
    target: ref,
    verb: "insert",
    prepare() {
      if (world.autoscalers.get(ref)) throw alreadyExists(pathOf(ref));
      const spec = autoscalerSpecFrom(ref, knownFields(call), {});
      const group = targetOf(call, spec);
      const id = world.random.id();
      return { targetId: id, apply: () => world.autoscalers.set(ref, new Autoscaler(ref, id, spec, group)) };
    },
  });
}

function change(call: Call, verb: "patch" | "update"): Json {
  const { world } = call;
  const ref = { ...call.ref, name: parseBody(resourceName, call.query.autoscaler ?? call.body.name) };
  return mutate(call, {
    target: ref,
    verb,
    prepare() {
      const autoscaler = world.autoscalers.require(ref);
      const scalingSchedules = world.switches.autoscalerUpdateDropsSchedules ? {} : autoscaler.policy.scalingSchedules;
      const base = verb === "patch" ? autoscaler.spec : { autoscalingPolicy: { scalingSchedules } };
      const spec = autoscalerSpecFrom(ref, { ...knownFields(call), name: ref.name }, base);
      targetOf(call, spec);
      return { targetId: autoscaler.id, apply: () => autoscaler.configure(spec) };
    },
  });
}

function remove(call: Call): Json {
  const { world, ref } = call;
  return mutate(call, {
    target: ref,
    verb: "delete",
    prepare() {
      const autoscaler = world.autoscalers.require(ref);
      return {
        targetId: autoscaler.id,
        apply() {
          autoscaler.detach();
          world.autoscalers.delete(ref);
        },
      };
    },
  });
}

function list(call: Call): Json {
  const kind = call.ref.kind === "regions" ? "regionAutoscaler" : "autoscaler";
  return listOf(call, kind, itemsFor(call, call.world.autoscalers), (autoscaler) => autoscaler.view());
}

export const autoscalerRoutes: Routes = {
  "POST autoscalers": insert,
  "GET autoscalers": list,
  "GET autoscalers/*": ({ world, ref }) => world.autoscalers.require(ref).view(),
  "PATCH autoscalers": (call) => change(call, "patch"),
  "PUT autoscalers": (call) => change(call, "update"),
  "DELETE autoscalers/*": remove,
};
