import * as z from "zod";
import { manifestSchema } from "../shared/manifest/schema/manifest.ts";
import { COMMAND_SCHEMAS } from "../shared/model/command-schemas.ts";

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
  return `${JSON.stringify({ title, ...generated }, null, 2)}\n`;
}

/** The text of each file under schemas/. */
export function jsonSchemas(): Record<string, string> {
  const commands = z.union(Object.values(COMMAND_SCHEMAS).map((build) => build()));
  return {
    "manifest.schema.json": jsonSchema("Drover manifest", manifestSchema),
    "command.schema.json": jsonSchema("Drover command", commands),
  };
}
