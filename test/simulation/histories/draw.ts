import type { Json } from "../../../sandbox/compute/core/types.ts";
import { entrySchema, lookUp, plainForm, type Schema } from "./schema.ts";
import { isPlayed } from "./unplayed.ts";
import { CHANCES, FORMS, KEYS, LENGTHS, type Setting, VALUES } from "./values.ts";

/** A place in a value: its path in the schema, and the keys that lead to it. */
export interface Place {
  schema: Schema;
  path: string;
  keys: string[];
}

export function childOf({ schema, path, keys }: Place, key: string): Place {
  const entry = entrySchema(schema);
  const child = entry ?? schema.properties?.[key] ?? {};
  return { schema: plainForm(child), path: `${path}.${entry ? "*" : key}`, keys: [...keys, key] };
}

export function chanceOf(setting: Setting, { path, keys }: Place): number {
  const chance = isPlayed(path, setting.forLastRelease) ? (lookUp(CHANCES, path) ?? 0.25) : 0;
  return typeof chance === "number" ? chance : chance(setting, keys);
}

export function drawKey(setting: Setting, { path, keys }: Place): string {
  const source = lookUp(KEYS, path);
  if (!source) throw new Error(`No keys are known for the map ${path}: add it to KEYS`);
  return source(setting, keys);
}

/** A value that the schema allows there. The rules between fields may not. */
export function draw(setting: Setting, place: Place): unknown {
  const { schema, path, keys } = place;
  const source = lookUp(VALUES, path);
  if (source) return source(setting, keys);
  if (schema.properties) return drawBlock(setting, place);
  if (!entrySchema(schema)) return drawScalar(setting, place);

  const length = lookUp(LENGTHS, path)?.(setting, keys) ?? setting.dice.between(1, 2);
  const names = Array.from({ length }, (_, index) => (schema.items ? String(index) : drawKey(setting, place)));
  const entries = names.map((name) => [name, draw(setting, childOf(place, name))] as const);
  return schema.items ? entries.map(([, value]) => value) : Object.fromEntries(entries);
}

export function drawBlock(setting: Setting, place: Place): Json {
  const { properties = {}, required = [] } = place.schema;
  const form = lookUp(FORMS, place.path);
  const chosen = form?.pick(setting, place.keys) ?? [];
  const fields = Object.keys(properties).filter((field) => {
    const chance = chanceOf(setting, childOf(place, field));
    if (form?.all.includes(field)) return chosen.includes(field) && chance > 0;
    return required.includes(field) || setting.dice.chance(chance);
  });
  return Object.fromEntries(fields.map((field) => [field, draw(setting, childOf(place, field))]));
}

function drawScalar({ dice }: Setting, { schema, path }: Place): unknown {
  const [type] = [schema.type].flat();
  const { minimum = 0, maximum = Infinity } = schema;
  if (schema.enum) return dice.pick(schema.enum.filter((word) => isPlayed(`${path}=${word}`, false)));
  if (schema.const !== undefined) return schema.const;
  if (type === "boolean") return dice.chance(0.85);
  if (type === "integer") return dice.between(minimum, Math.min(maximum, minimum + 3));
  if (schema.pattern && new RegExp(schema.pattern).test("1h 5m")) return dice.pick(["1m", "10m"]);
  throw new Error(`No values are known for ${path}: add it to VALUES, or to CANNOT_MATTER`);
}
