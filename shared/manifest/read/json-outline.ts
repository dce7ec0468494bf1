import { formatCount, MAX_JSON_BLOCKS, MAX_JSON_KEYS, MAX_JSON_VALUES, MAX_NESTING, MAX_PROBLEMS } from "../limits.ts";
import type { Path } from "../problems.ts";
import { type Fault, holdsText, PastLimit, type Place, REPEATED_KEY, TOO_DEEP } from "./source.ts";

/** An object or a list, by the way to it from the root. */
export interface Block {
  parent?: Block;
  part: string | number;
}

/** What `JSON.parse` forgets: places, repeated keys and digits as typed. */
export interface Outline {
  place: Place;
  repeats: Fault[];
  typedText: { block: Block; key: string; token: string }[];
}

/** Two numbers for each value in the order typed: its offset, and the number of the first value after it and its parts. */
type Index = Uint32Array;

interface OpenBlock {
  block: Block;
  number: number;
  /** Absent for a list. */
  keys?: Set<string>;
  length: number;
  /** A hash of its keys so far, in order. */
  layout: number;
}

const TOKEN = /[{}[\]"]|[-+.\w]+/g;
const STRING_PART = /(?:[^"\\]+|\\.?){0,1000}/sy;
const FNV_PRIME = 16_777_619;
const ADVICE = "which is the limit; split it, or keep only the resources that Drover manages";

function endOfString(text: string, start: number): number {
  let end = start + 1;
  while (end < text.length && text[end] !== '"') {
    STRING_PART.lastIndex = end;
    STRING_PART.test(text);
    end = STRING_PART.lastIndex;
  }
  return end + 1;
}

function keyAt(text: string, start: number, end = endOfString(text, start)): string {
  const name = text.slice(start + 1, end - 1);
  return name.includes("\\") ? JSON.parse(text.slice(start, end)) : name;
}

/** Reads the first value of the text without building it, and throws `PastLimit` for one that would cost too much to. */
export function outlineOf(text: string): Outline {
  const index: Index = new Uint32Array(2 * Math.min(text.length, MAX_JSON_VALUES));
  const outline: Omit<Outline, "place"> = { repeats: [], typedText: [] };
  const open: OpenBlock[] = [];
  const path: Path = [];
  // The runtime describes each new key, and each new order of keys, at far more than the cost of a value.
  const layouts = new Set<number>();
  let [values, blocks, offset] = [0, 0, 0];
  let key: string | undefined;

  TOKEN.lastIndex = 0;
  for (let match = TOKEN.exec(text); match; match = TOKEN.exec(text)) {
    const [token] = match;
    const parent = open.at(-1);
    if (token === "}" || token === "]") {
      if (parent) index[2 * parent.number + 1] = values;
      open.pop();
      path.pop();
      if (open.length === 0) break;
      continue;
    }
    if (key === undefined) offset = match.index;
    if (token === '"') TOKEN.lastIndex = endOfString(text, match.index);
    if (parent?.keys && key === undefined) {
      key = token === '"' ? keyAt(text, match.index, TOKEN.lastIndex) : token;
      parent.layout = hashed(parent.layout, key);
      if (layouts.add(parent.layout).size > MAX_JSON_KEYS)
        throw tooMany(MAX_JSON_KEYS, "different keys or orders of keys", offset);
      continue;
    }

    const part = key ?? parent?.length ?? 0;
    if (parent) {
      parent.length += 1;
      path.push(part);
    }
    if (path.length > MAX_NESTING) throw new PastLimit(TOO_DEEP, offset);
    if (values === MAX_JSON_VALUES) throw tooMany(MAX_JSON_VALUES, "values", offset);
    index[2 * values] = offset;
    index[2 * values + 1] = values + 1;
    if (parent?.keys && key !== undefined) {
      if (parent.keys.has(key) && outline.repeats.length < MAX_PROBLEMS) {
        outline.repeats.push({ path: [...path], offset, message: REPEATED_KEY });
      }
      parent.keys.add(key);
      if (holdsText(path) && /^(?:[-\d]|true|false)/.test(token)) {
        outline.typedText.push({ block: parent.block, key, token });
      }
    }
    if (token === "{" || token === "[") {
      if (++blocks > MAX_JSON_BLOCKS) throw tooMany(MAX_JSON_BLOCKS, "objects and lists", offset);
      const keys = token === "{" ? new Set<string>() : undefined;
      open.push({ block: { parent: parent?.block, part }, number: values, keys, length: 0, layout: 0 });
    } else {
      path.pop();
    }
    values += 1;
    key = undefined;
  }
  return { ...outline, place: placeAt(text, index, 0) };
}

function hashed(seed: number, key: string): number {
  let hash = seed + 1;
  for (let at = 0; at < key.length; at += 1) hash = Math.imul(hash ^ key.charCodeAt(at), FNV_PRIME);
  // A small integer needs no memory of its own.
  return hash >> 2;
}

function tooMany(limit: number, what: string, offset: number): PastLimit {
  return new PastLimit(`has more than ${formatCount(limit)} ${what}, ${ADVICE}`, offset);
}

/** Its parts are found when they are first asked for, since few values of a large file have a problem to place. */
function placeAt(text: string, index: Index, number: number, hasKey = false): Place {
  const offset = index[2 * number] ?? 0;
  let parts: { keys?: Map<string, number>; items: number[] } | undefined;
  const placed = new Map<number, Place>();

  function findParts(): NonNullable<typeof parts> {
    const items: number[] = [];
    for (let next = number + 1; next < (index[2 * number + 1] ?? 0); next = index[2 * next + 1] ?? Infinity)
      items.push(next);
    TOKEN.lastIndex = hasKey ? endOfString(text, offset) : offset;
    if (TOKEN.exec(text)?.[0] !== "{") return { items };
    return { items, keys: new Map(items.map((item) => [keyAt(text, index[2 * item] ?? 0), item])) };
  }

  function get(part: string | number): Place | undefined {
    parts ??= findParts();
    const child = typeof part === "string" ? parts.keys?.get(part) : parts.keys ? undefined : parts.items[part];
    if (child === undefined) return undefined;
    if (!placed.has(child)) placed.set(child, placeAt(text, index, child, parts.keys !== undefined));
    return placed.get(child);
  }

  return { offset, children: { get } };
}
