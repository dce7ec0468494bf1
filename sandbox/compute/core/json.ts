import type { Json } from "./types.ts";

export function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** JSON merge patch: objects merge, arrays are replaced whole, and null removes. */
export function mergePatch(target: unknown, patch: Json): Json {
  const merged = new Map(Object.entries(isObject(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else if (Array.isArray(value)) merged.set(key, value.filter((item) => item !== null).map(withoutNulls));
    else merged.set(key, isObject(value) ? mergePatch(merged.get(key), value) : value);
  }
  return Object.fromEntries(merged);
}

export function withoutNulls(value: unknown): unknown {
  return isObject(value) ? mergePatch({}, value) : value;
}

/** Drops undefined values, empty arrays and empty objects at every depth, as the API does when it stores a resource. */
export function withoutEmpties<Value extends object>(value: Value): Value {
  const entries = Object.entries(value)
    .map(([key, item]) => [key, isObject(item) ? withoutEmpties(item) : item])
    .filter(([, item]) => item !== undefined && !(typeof item === "object" && Object.keys(item).length === 0));
  return Object.fromEntries(entries);
}

export function omit(value: Json, keys: readonly string[]): Json {
  return Object.fromEntries(Object.entries(value).filter(([key]) => !keys.includes(key)));
}

export function valueAt(value: unknown, dottedPath: string): unknown {
  return dottedPath.split(".").reduce((parent, key) => (isObject(parent) ? parent[key] : undefined), value);
}

export function objectsIn(value: unknown): Json[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}
