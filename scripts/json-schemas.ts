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

function jsonSchema(title: string, schema: z.ZodType, adapt = (root: Node): Node => root): string {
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
  return `${JSON.stringify({ title, ...adapt(generated) }, withNullInline, 2)}\n`;
}

/** The command resolves `extends` before it validates, so the manifest's own schema does not have it. */
function withBases(root: Node): Node {
  const bases = {
    description: "Files of kind Defaults to lay this one over, by paths from its folder.",
    type: ["array", "string"],
    items: { type: "string" },
  };
  return { ...root, properties: { ...root.properties, extends: bases as Node } };
}

/** A base may leave anything to the manifests that extend it. */
function asDefaults(root: Node): Node {
  const partial = JSON.parse(
    JSON.stringify(withBases(root), (key, value) => (key === "required" && Array.isArray(value) ? undefined : value)),
  );
  partial.properties.kind = { description: "A base for other manifests.", const: "Defaults" };
  return { ...partial, required: ["apiVersion", "kind"] };
}

/** The text of each file under schemas/. */
export function jsonSchemas(): Record<string, string> {
  const commands = z.union(Object.values(COMMAND_SCHEMAS).map((build) => build()));
  return {
    "manifest.schema.json": jsonSchema("Drover manifest", manifestSchema, withBases),
    "defaults.schema.json": jsonSchema("Drover defaults", manifestSchema, asDefaults),
    "pipeline.schema.json": jsonSchema("Drover pipeline", pipelineSchema),
    "command.schema.json": jsonSchema("Drover command", commands),
  };
}
