/** Looks up a name that a user chose: a VM may well be called `constructor`. */
export function own<Value>(map: Record<string, Value> | undefined, key: string): Value | undefined {
  return map !== undefined && Object.hasOwn(map, key) ? map[key] : undefined;
}
