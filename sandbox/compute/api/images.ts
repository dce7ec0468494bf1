import * as z from "zod";
import { parseBody } from "../core/errors.ts";
import { imageNamed, newestIn } from "../core/images.ts";
import type { Json } from "../core/types.ts";
import type { Call, Routes } from "./call.ts";
import { mutate } from "./mutation.ts";

const deprecation = z.looseObject({ state: z.enum(["ACTIVE", "DEPRECATED", "OBSOLETE", "DELETED"]).optional() });

/** Changes or deletes an image, which may so far exist only by its name. */
function change(call: Call, verb: string, edit?: (body: Json) => Json): Json {
  const { resources } = call.world;
  return mutate(call, {
    target: call.ref,
    verb,
    prepare() {
      const { id, body } = imageNamed(resources, call.ref);
      return { targetId: id, apply: () => (edit ? resources.put(call.ref, edit(body)) : resources.delete(call.ref)) };
    },
  });
}

function deprecate(call: Call): Json {
  const status = parseBody(deprecation, call.body);
  return change(call, "deprecate", (body) => ({ ...body, deprecated: status.state && status }));
}

/** Images are inserted and listed like any stored resource. */
export const imageRoutes: Routes = {
  "GET images/*": ({ world, ref }) => imageNamed(world.resources, ref).body,
  "GET imageFamilies/*": ({ world, ref }) => newestIn(world.resources, { ...ref, collection: "images" }).body,
  "DELETE images/*": (call) => change(call, "delete"),
  "POST images/*/deprecate": deprecate,
  "POST images/*/setLabels": (call) => change(call, "setLabels", (body) => ({ ...body, labels: call.body.labels })),
};
