import { type Fields, isFields as isObject, valueAt as valueAtPath } from "../manifest/values.ts";

export type { Fields };

/** Stands where the input does not say what a value is. It is an error only if the manifest needs that value. */
export class Unresolved {
  /** Reads on from the field's name: "refers to ...". */
  readonly why: string;

  constructor(why: string) {
    this.why = why;
  }
}

export function isFields(value: unknown): value is Fields {
  return isObject(value) && !(value instanceof Unresolved);
}

export function fieldsOf(value: unknown): Fields {
  return isFields(value) ? value : {};
}

export function listOf(value: unknown): unknown[] {
  if (value === undefined || value === null) return [];
  return Array.isArray(value) ? value : [value];
}

export function textOf(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** Any value as text, for comparing it or showing it. */
export function asText(value: unknown): string {
  return typeof value === "object" ? JSON.stringify(value) : `${value}`;
}

export function valueAt(value: unknown, ...path: (string | number)[]): unknown {
  return valueAtPath(value, path);
}

export function textAt(value: unknown, ...path: (string | number)[]): string | undefined {
  return textOf(valueAt(value, ...path));
}

/** Terraform writes "not set" as null, an empty string, an empty list or an empty map. */
export function isBlank(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  if (isFields(value)) return Object.keys(value).length === 0;
  return value === undefined || value === null || value === "";
}

export function mapFields(fields: Fields, change: (value: unknown, key: string) => unknown): Fields {
  const entries = Object.entries(fields).map(([key, value]) => [key, change(value, key)] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

export function withoutUndefined(fields: Fields): Fields {
  return mapFields(fields, (value) => value);
}

/** One spelling for Terraform's `named_port`, Crossplane's `namedPort` and Pulumi's `namedPorts`. */
export function plainName(name: string): string {
  return name.toLowerCase().replaceAll("_", "").replace(/ies$/, "y").replace(/s$/, "");
}

/** These hold the user's own keys, which mean nothing to Drover whatever they are called. */
export function isUserMap(key: string): boolean {
  return key === "metadata" || key === "labels";
}
