import type { Path } from "../problems.ts";
import { type Fields, isFields } from "../values.ts";
import type { SourceDocument } from "./documents.ts";

/** It stays in place until the last layer is laid, so that a second null removes too. */
const REMOVED = Symbol();

/** One document of all the layers, of which a later one wins. The last is the manifest itself. */
export function layered(layers: SourceDocument[], { file, value: own }: SourceDocument): SourceDocument {
  const whole = withoutRemoved(layers.map(({ value }) => value).reduce(merged));
  const { extends: _bases, ...fields } = whole as Fields;
  // A base's own heading is not inherited, so a manifest that lacks one is told so.
  const value = { ...fields, apiVersion: childOf(own, "apiVersion"), kind: childOf(own, "kind") };
  return { file, value, locate: (path) => locateIn(layers, whole, path) };
}

function merged(under: unknown, over: unknown): unknown {
  if (isFields(under) && isFields(over)) {
    const laid = Object.entries(over).map(([key, value]) => {
      const earlier = childOf(under, key);
      // With nothing to remove, a key with nothing after it means what it does in any manifest, such as a VM with no state.
      return [key, value === null && (earlier ?? null) !== null ? REMOVED : merged(earlier, value)];
    });
    return { ...under, ...Object.fromEntries(laid) };
  }
  if (!isNamedList(under) || !isNamedList(over)) return over;
  const items = new Map<string, unknown>(under.map((item) => [item.name, item]));
  for (const item of over) items.set(item.name, merged(items.get(item.name), item));
  return [...items.values()];
}

/** An empty list has no name to merge by, so it replaces. */
function isNamedList(value: unknown): value is { name: string }[] {
  const names = Array.isArray(value) ? value.map((item) => childOf(item, "name")) : [];
  return names.length > 0 && names.every((name) => typeof name === "string") && new Set(names).size === names.length;
}

function withoutRemoved(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutRemoved);
  if (!isFields(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, one]) => (one === REMOVED ? [] : [[key, withoutRemoved(one)]])),
  );
}

function childOf(parent: unknown, part: Path[number]): unknown {
  const isOwn = typeof parent === "object" && parent !== null && Object.hasOwn(parent, part);
  return isOwn ? (parent as Fields)[part] : undefined;
}

/** In the layer that holds most of the path, and of those the last. */
function locateIn(layers: SourceDocument[], whole: unknown, path: Path): ReturnType<SourceDocument["locate"]> {
  const held = layers.map((layer) => ({ layer, own: pathWithin(layer.value, whole, path) }));
  const { layer, own } = held.reduce((best, one) => (one.own.length >= best.own.length ? one : best));
  return { file: layer.file, ...layer.locate(own) };
}

/** As much of a path into `whole` as `layer` has. A named item may stand at another index there. */
function pathWithin(layer: unknown, whole: unknown, [part, ...rest]: Path): Path {
  const child = part === undefined ? undefined : childOf(whole, part);
  if (part === undefined || child === undefined) return [];
  const own =
    isNamedList(whole) && isNamedList(layer) ? layer.findIndex(({ name }) => name === childOf(child, "name")) : part;
  return childOf(layer, own) === undefined ? [] : [own, ...pathWithin(childOf(layer, own), child, rest)];
}
