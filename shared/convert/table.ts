import { asText, type Fields, isBlank, isFields, listOf, plainName, Unresolved } from "./values.ts";

/** Where a field goes: a dotted path from its parent's place. A bare string is a value that is carried as it is. */
export type Rule =
  | string
  | { shape: "value"; to: string; change(value: unknown, isReadBack: boolean): unknown }
  | { shape: "block" | "list" | "dictionary"; to: string; table: Table }
  | { shape: "keyedList"; to: string; key: string; table: Table }
  | { shape: "output" }
  | { shape: "unsupported"; why: string; harmless?: RegExp };

export type Table = Record<string, Rule>;

/** One nested object, which the Terraform family may write as a list of one. */
export const block = (to: string, table: Table): Rule => ({ shape: "block", to, table });
export const list = (to: string, table: Table): Rule => ({ shape: "list", to, table });
/** A map of objects, under the user's own keys. */
export const dictionary = (to: string, table: Table): Rule => ({ shape: "dictionary", to, table });
/** A list of objects that the API holds as a map, under each one's `key` argument. */
export const keyedList = (to: string, key: string, table: Table): Rule => ({
  shape: "keyedList",
  to,
  key,
  table: { ...table, [key]: key },
});
export const changed = (to: string, change: (value: unknown) => unknown): Rule => ({ shape: "value", to, change });
/** A number that a state holds as 0 when nobody set it. */
export const zeroIsUnset = (to: string): Rule => ({
  shape: "value",
  to,
  change: (value, isReadBack) => (isReadBack && value === 0 ? undefined : value),
});
/** Has no place in a manifest. It is named in a note, unless its value is a `harmless` default. */
export const unsupported = (why: string, harmless?: RegExp): Rule => ({ shape: "unsupported", why, harmless });
/** Fields that report on a resource and set nothing. */
export const outputs = (...names: string[]): Table =>
  Object.fromEntries(names.map((name) => [name, { shape: "output" }]));
export const same = (...names: string[]): Table => Object.fromEntries(names.map((name) => [name, name]));

export interface Reading {
  /** Whether the value at a dotted path came from Compute, and not from a person. */
  isReadBack(path: string): boolean;
  note(message: string): void;
  problem(message: string): void;
}

/** Moves each of `fields` to where the table puts it. What has no place there is reported. */
export function translate(fields: Fields, table: Table, reading: Reading, parent = ""): Fields {
  const result: Fields = {};
  for (const [name, value] of Object.entries(fields)) {
    const rule = ruleFor(table, name);
    const path = `${parent}${name}`;
    const isEmptyBlock = isFields(value) && typeof rule === "object" && rule.shape === "block";
    if (isBlank(value) && !isEmptyBlock) continue;

    if (rule === undefined) reading.note(`${path} is not carried: Drover has no such field`);
    else if (typeof rule === "string") place(result, rule, known(value, path, reading));
    else if (rule.shape === "unsupported") {
      if (!rule.harmless?.test(asText(value))) reading.note(`${path} is not carried: ${rule.why}`);
    } else if (rule.shape !== "output" && !reportUnresolved(value, path, reading)) {
      place(result, rule.to, applyRule(rule, value, path, reading));
    }
  }
  return result;
}

const indexes = new WeakMap<Table, Map<string, Rule>>();

function ruleFor(table: Table, name: string): Rule | undefined {
  const index = indexes.get(table) ?? new Map(Object.entries(table).map(([key, rule]) => [plainName(key), rule]));
  indexes.set(table, index);
  return index.get(plainName(name));
}

function applyRule(rule: Extract<Rule, { to: string }>, value: unknown, path: string, reading: Reading): unknown {
  if (rule.shape === "value") {
    const complete = known(value, path, reading);
    return complete === undefined ? undefined : rule.change(complete, reading.isReadBack(path));
  }
  const translateBlock = (item: unknown): Fields => {
    if (isFields(item)) return translate(item, rule.table, reading, `${path}.`);
    // Terraform writes a block with nothing set as null.
    if (item !== null && !reportUnresolved(item, path, reading)) {
      reading.problem(`${path} is ${JSON.stringify(item)}, but must be a block of fields`);
    }
    return {};
  };
  if (rule.shape === "dictionary") {
    if (!isFields(value)) return reading.problem(`${path} must be a map from names to blocks of fields`);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, translateBlock(item)]));
  }
  const blocks = listOf(value).map(translateBlock);
  if (rule.shape === "keyedList") return byKey(blocks, rule.key, path, reading);
  if (rule.shape === "list") return blocks;
  if (blocks.length > 1) reading.problem(`${path} is given ${blocks.length} times, but only one is allowed`);
  return blocks[0];
}

function byKey(blocks: Fields[], key: string, path: string, reading: Reading): Fields {
  const entries = new Map<string, Fields>();
  for (const { [key]: name, ...rest } of blocks) {
    if (name === undefined) reading.problem(`${path} has an entry without its ${key.replace("_", " ")}; add it`);
    else if (entries.has(asText(name))) reading.problem(`${path} names ${JSON.stringify(name)} twice; keep one`);
    else entries.set(asText(name), rest);
  }
  return Object.fromEntries(entries);
}

/** The value, or undefined if any part of it is unresolved. */
function known(value: unknown, path: string, reading: Reading): unknown {
  if (reportUnresolved(value, path, reading)) return undefined;
  if (typeof value !== "object" || value === null) return value;
  const parts = Object.entries(value).map(([key, item]) => known(item, `${path}.${key}`, reading));
  return parts.includes(undefined) ? undefined : value;
}

function reportUnresolved(value: unknown, path: string, reading: Reading): boolean {
  if (value instanceof Unresolved) reading.problem(`${path} ${value.why}`);
  return value instanceof Unresolved;
}

function place(target: Fields, to: string, value: unknown): void {
  if (value === undefined) return;
  const [key = "", ...rest] = to.split(".");
  if (rest.length === 0) {
    target[key] = value;
  } else {
    const child = isFields(target[key]) ? target[key] : {};
    place(child, rest.join("."), value);
    target[key] = child;
  }
}
