import { isFields } from "../../manifest/values.ts";
import type { Body } from "../../model/compute.ts";
import { own } from "../../model/own.ts";

/** The resource as Compute holds it after a JSON merge patch. */
export function patched<Resource extends object>(resource: Resource, patch: Body): Resource {
  const merged = new Map(Object.entries(resource));
  for (const [key, value] of Object.entries(patch)) {
    const held = own(resource as Body, key);
    if (value === null) merged.delete(key);
    else merged.set(key, isFields(value) ? patched(isFields(held) ? held : {}, value) : value);
  }
  return Object.fromEntries(merged) as Resource;
}
