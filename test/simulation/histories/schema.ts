import { jsonSchemas } from "../../../scripts/json-schemas.ts";

/** A node of the JSON Schema that the product's own parsers generate. */
export interface Schema {
  type?: string | string[];
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | false;
  items?: Schema;
  anyOf?: Schema[];
  enum?: unknown[];
  const?: unknown;
  minimum?: number;
  maximum?: number;
  pattern?: string;
}

const files = jsonSchemas();
const manifest: Schema = JSON.parse(files["manifest.schema.json"] ?? "");
const commands: Schema[] = JSON.parse(files["command.schema.json"] ?? "").anyOf;

export const MANIFEST = manifest;
export const SPEC = manifest.properties?.spec as Schema;

/** By type, each command's own fields. The player adds the rest. */
export const COMMAND_FIELDS: Record<string, Schema> = Object.fromEntries(
  commands.map(
    ({
      properties: { type, group: _group, pipeline: _pipeline, manifest: _manifest, ...properties } = {},
      required,
    }) => [type?.const, { properties, required }],
  ),
);

export const PIPELINE_SPEC: Schema = JSON.parse(files["pipeline.schema.json"] ?? "").properties.spec;
export const PIPELINE_COMMANDS = Object.keys(COMMAND_FIELDS).filter((type) => /^(pipeline|release)\./.test(type));
export const GROUP_COMMANDS = Object.keys(COMMAND_FIELDS).filter((type) => !PIPELINE_COMMANDS.includes(type));

/** What a list or a map holds. */
export function entrySchema({ items, additionalProperties }: Schema): Schema | undefined {
  return items ?? (additionalProperties || undefined);
}

/** A field that takes `null` beside its value is drawn as that value. */
export function plainForm(schema: Schema): Schema {
  return schema.anyOf?.find(({ type }) => type !== "null") ?? schema;
}

/** Dotted paths, with `*` for a key of a map or a place in a list. A choice has a path for each of its words. */
export function leavesOf(given: Schema, path: string): string[] {
  const schema = plainForm(given);
  const entry = entrySchema(schema);
  if (entry) return leavesOf(entry, `${path}.*`);
  if (schema.enum) return schema.enum.map((word) => `${path}=${word}`);
  if (!schema.properties) return [path];
  return Object.entries(schema.properties).flatMap(([field, child]) => leavesOf(child, `${path}.${field}`));
}

/** The leaves of the schema that this value has. */
export function leavesIn(value: unknown, given: Schema, path: string): string[] {
  const schema = plainForm(given);
  if (schema.enum && value !== undefined) return [`${path}=${value}`];
  if (value === null || value === undefined) return [];
  const entry = entrySchema(schema);
  if (!entry && !schema.properties) return [path];
  return Object.entries(value).flatMap(([key, item]) => {
    const child = entry ?? schema.properties?.[key];
    return child ? leavesIn(item, child, `${path}.${entry ? "*" : key}`) : [];
  });
}

export function leavesOfCommand(command: { type: string; manifest?: { spec: object } }): string[] {
  const flags = leavesIn(command, COMMAND_FIELDS[command.type] ?? {}, command.type);
  const [schema, root] = command.type === "pipeline.apply" ? [PIPELINE_SPEC, "pipeline.spec"] : [SPEC, "spec"];
  return [...flags, ...leavesIn(command.manifest?.spec, schema, root)];
}

/** Looks a path up in a table whose keys are the ends of paths. The longest that fits wins. */
export function lookUp<Entry>(table: Record<string, Entry>, path: string): Entry | undefined {
  for (let from = 0; from >= 0; from = path.indexOf(".", from) + 1 || -1) {
    if (Object.hasOwn(table, path.slice(from))) return table[path.slice(from)];
  }
  return undefined;
}
