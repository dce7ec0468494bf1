import type * as z from "zod";
import type { Path } from "../problems.ts";
import { isFields, valueAt } from "../values.ts";
import { checkSchema } from "./check.ts";

/** What is left of an input once its faulty parts are taken out. */
export interface Salvaged<Value> {
  value: Value;
  removed: Path[];
  /** List items move up when one is taken out. This gives the path as it was typed. */
  typedPath: (path: Path) => Path;
}

/** For each pruned list, where its items stood in the input. */
type Origins = WeakMap<object, number[]>;

/** Each round may take out a block that lost a required field in the round before. */
const MAX_ROUNDS = 8;

function without(value: unknown, paths: Path[], origins: Origins): unknown {
  if (paths.length === 0) return value;
  const below = new Map<string | number, Path[]>();
  for (const [first = "", ...rest] of paths) {
    const rests = below.get(first) ?? [];
    rests.push(rest);
    below.set(first, rests);
  }
  const stays = (key: string | number) => !below.get(key)?.some((rest) => rest.length === 0);
  const pruned = (key: string | number) => without(valueAt(value, [key]), below.get(key) ?? [], origins);

  if (Array.isArray(value)) {
    const indexes = [...value.keys()].filter(stays);
    const items = indexes.map(pruned);
    origins.set(items, indexes);
    return items;
  }
  const keys = isFields(value) ? Object.keys(value).filter(stays) : [];
  return Object.fromEntries(keys.map((key) => [key, pruned(key)]));
}

/** A missing field cannot be taken out, so the block that needs it goes. */
function presentPart(root: unknown, path: Path): Path {
  return path.length === 0 || valueAt(root, path) !== undefined ? path : presentPart(root, path.slice(0, -1));
}

function restorePath(root: unknown, path: Path, origins: Origins): Path {
  return path.map((part, depth) => {
    const parent = valueAt(root, path.slice(0, depth));
    return Array.isArray(parent) && typeof part === "number" ? (origins.get(parent)?.[part] ?? part) : part;
  });
}

/** Keeps the parts that pass the schema, so that a slip in one place does not hide broken rules in another. */
export function salvage<Value>(schema: z.ZodType<Value>, typed: unknown): Salvaged<Value> | undefined {
  let removed: Path[] = [];
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const origins: Origins = new WeakMap();
    const rest = without(typed, removed, origins);
    const typedPath = (path: Path) => restorePath(rest, path, origins);
    const checked = checkSchema(schema, rest);
    if ("value" in checked) return { value: checked.value, removed, typedPath };

    const faulty = checked.problems.map(({ path }) => typedPath(presentPart(rest, path)));
    if (faulty.some((path) => path.length === 0)) return undefined;
    removed = removed.concat(faulty);
  }
  return undefined;
}
