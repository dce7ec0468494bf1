import * as z from "zod";
import { pipelineSchema } from "../shared/manifest/pipeline/schema.ts";
import { manifestSchema } from "../shared/manifest/schema/manifest.ts";
import { COMMAND_SCHEMAS } from "../shared/model/command-schemas.ts";

type Node = z.core.JSONSchema.JSONSchema;

/** Editors describe and complete one type that may be null better than a choice between two. */
function withNullInline(_key: string, node: Node | null): object | null {
  const [value, other] = node?.anyOf?.length === 2 ? node.anyOf : [];
  if (!value || other?.type !== "null") return node;
  if (value.enum) return { ...value, enum: [...value.enum, null] };
  return { ...value, type: [...new Set([value.type, "null"].flat())] };
}

function jsonSchema(title: string, schema: z.ZodType): string {
  const generated = z.toJSONSchema(schema, {
    // Editors' YAML and JSON plugins support this draft best.
    target: "draft-7",
    io: "input",
    override: ({ jsonSchema: node }) => {
      // A block, list or map may be left empty.
      if (node.type === "array" || (node.type === "object" && !node.required)) {
        Object.assign(node, { type: [node.type, "null"] });
      }
    },
  });
  return `${JSON.stringify({ title, ...generated }, withNullInline, 2)}\n`;
}

/** The text of each file under schemas/. */
export function jsonSchemas(): Record<string, string> {
  const commands = z.union(Object.values(COMMAND_SCHEMAS).map((build) => build()));
  return {
    "manifest.schema.json": jsonSchema("Drover manifest", manifestSchema),
    "pipeline.schema.json": jsonSchema("Drover pipeline", pipelineSchema),
    "command.schema.json": jsonSchema("Drover command", commands),
  };
}
