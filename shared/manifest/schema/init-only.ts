import * as z from "zod";
import { nearest } from "../nearest.ts";
import { inWords, show } from "../problems.ts";
import { scalar } from "../scalars.ts";
import { autoscalerSchema } from "./autoscaler.ts";
import { managerSchema } from "./manager.ts";

const ROOT = z.object({ manager: managerSchema, autoscaler: autoscalerSchema });

function unwrap(schema: z.core.$ZodType): z.core.$ZodType {
  if (schema instanceof z.ZodOptional) return unwrap(schema.unwrap());
  return schema instanceof z.ZodPipe ? unwrap(schema.out) : schema;
}

/** Walks the schema itself, so the paths cannot fall out of step with the fields. */
function whyNotAField(path: string): string | undefined {
  const parts = path.split(".");
  let schema: z.core.$ZodType = ROOT;
  for (const [index, part] of parts.entries()) {
    const parent = unwrap(schema);
    const sofar = parts.slice(0, index);
    if (parent instanceof z.ZodRecord && z.safeParse(parent.keyType, part).success) {
      schema = parent.valueType;
    } else if (!(parent instanceof z.ZodObject)) {
      return `write ${show(sofar.join("."))}, which has no such part`;
    } else if (Object.hasOwn(parent.shape, part)) {
      schema = parent.shape[part];
    } else {
      const known = Object.keys(parent.shape);
      const meant = nearest(part, known);
      if (meant) return `did you mean ${show([...sofar, meant].join("."))}?`;
      return `${index === 0 ? "start" : "go on"} with ${inWords(known)}`;
    }
  }
  return parts.length > 1 ? undefined : "name a field under it, such as manager.targetSize";
}

export const initOnlyPath = scalar({
  wanted: "a dotted path such as manager.targetSize",
  read: (typed) => (typeof typed === "string" && !whyNotAField(typed) ? typed : undefined),
  explain: (typed) =>
    typeof typed === "string" ? `is ${show(typed)}, which is not a field; ${whyNotAField(typed)}` : undefined,
  editor: { type: "string", pattern: "^(manager|autoscaler)\\.", examples: ["manager.targetSize"] },
});
