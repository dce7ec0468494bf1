import { sha256 } from "@noble/hashes/sha2";
import { bytesToHex } from "@noble/hashes/utils";
import { isFields } from "../manifest/values.ts";
import { own } from "./own.ts";

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value ?? null, (_key, item: unknown) =>
    isFields(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}

/** Whether their canonical JSON would be equal. It stops at the first difference, since records can be large. */
export function sameJson(first: unknown, second: unknown): boolean {
  if (first === second) return true;
  if (Array.isArray(first) && Array.isArray(second))
    return first.length === second.length && first.every((item, index) => sameJson(item, second[index]));
  if (!isFields(first) || !isFields(second)) return canonicalJson(first) === canonicalJson(second);
  const keys = definedKeys(first);
  const isShared = (key: string): boolean => own(second, key) !== undefined && sameJson(first[key], second[key]);
  return keys.length === definedKeys(second).length && keys.every(isShared);
}

function definedKeys(fields: Record<string, unknown>): string[] {
  return Object.keys(fields).filter((key) => fields[key] !== undefined);
}

export function digest(value: unknown): string {
  return bytesToHex(sha256(canonicalJson(value))).slice(0, 16);
}
