import type { InstancePatch, InstanceSpec } from "../manifest/types.ts";
import { type Fields, isFields } from "../manifest/values.ts";
import { own } from "./own.ts";

/** One thing that a patch does: null removes the key, `{}` makes sure that it exists, and any other value is set. */
export interface KeyChange {
  path: string[];
  value: unknown;
}

export function changesIn(patch: InstancePatch): KeyChange[] {
  return changesUnder([], patch);
}

/** An empty map, such as `preservedState.disks`, sets nothing. An empty entry in one does: it preserves an address. */
export function onlyRemoves(patch: InstancePatch): boolean {
  const changes = changesIn(patch).filter(({ path, value }) => path.length > 2 || !isFields(value));
  return changes.length > 0 && changes.every(({ value }) => value === null);
}

function changesUnder(parent: string[], patch: object): KeyChange[] {
  return Object.entries(patch).flatMap(([key, value]): KeyChange[] => {
    const path = [...parent, key];
    if (value === undefined) return [];
    return isFields(value) && Object.keys(value).length > 0 ? changesUnder(path, value) : [{ path, value }];
  });
}

/** A copy of `spec` with the changes made in order. It may lack a field that the schema requires. */
export function withKeyChanges(spec: InstanceSpec, changes: KeyChange[]): InstanceSpec {
  const changed = structuredClone(spec);
  for (const change of changes) makeChange(changed as Fields, change);
  return changed;
}

function makeChange(parent: Fields, { path: [key = "", ...rest], value }: KeyChange): void {
  const existing = own(parent, key);
  if (rest.length === 0 && value === null) delete parent[key];
  else if (rest.length === 0 && !isFields(value)) parent[key] = value;
  else if (isFields(existing) || value !== null) {
    const child = isFields(existing) ? existing : {};
    parent[key] = child;
    if (rest.length > 0) makeChange(child, { path: rest, value });
  }
}
