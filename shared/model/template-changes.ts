import { nameOf } from "../manifest/links.ts";
import type { ReleasedValues } from "./member-commands.ts";
import type { LayersView, ValuesView } from "./releases.ts";
import type { FieldChange } from "./status.ts";
import { listOf } from "./wording.ts";

const MAX_SHOWN_LENGTH = 80;

/** A script or a document is left out of history and events. A tag or an image digest is kept. */
export function shownValue(key: string, value: string | undefined): string | undefined {
  if (value === undefined || key === "image") return value;
  return value.length > MAX_SHOWN_LENGTH || /\p{C}/u.test(value) ? `(${value.length} characters)` : value;
}

/** Such as `machine type` or `metadata app-tag`. */
export function describeKey(key: string): string {
  return key === "machineType"
    ? "machine type"
    : key.replace(/^metadata\./, "metadata ").replace(/^labels\./, "label ");
}

/** Such as `image web-104 → web-105, metadata app-tag 2.0.0 → 2.0.1`. Undefined for none. */
export function describeChanges(changes: readonly Readonly<FieldChange>[] | undefined): string | undefined {
  return changes?.length ? listOf(changes.map(describeChange), 4) : undefined;
}

/** The text, and after it what the revision changes. */
export function withChange(text: string, changes: readonly Readonly<FieldChange>[] | undefined): string {
  const change = describeChanges(changes);
  return change ? `${text} (${change})` : text;
}

function describeChange({ path, from, to }: FieldChange): string {
  const isImage = path === "image" && nameOf(String(from)) !== nameOf(String(to));
  const [before, after] = [from, to].map((value) => {
    if (value === undefined) return undefined;
    return isImage ? String(value).replace(/^.*\/(?:images|snapshots)\//, "") : String(value) || '""';
  });
  const key = describeKey(path);
  if (before === after) return `${key} changed`;
  if (after === undefined) return `${key} removed`;
  return before === undefined ? `${key} ${after}` : `${key} ${before} → ${after}`;
}

/** What a template of Drover's is made of, from the bottom layer up. */
export function layerLines({ name, from, manifest, released }: LayersView): string[] {
  const layers = Object.entries({ manifest, released }).map(([layer, values]) => [layer, describeValues(values)]);
  return [`${name}, a copy of ${from}`, ...layers.flatMap(([layer, values]) => (values ? `${layer}: ${values}` : []))];
}

/** Such as `image web-105` or `template web-v2`. */
export function describeReleased({ template, ...values }: ReleasedValues): string {
  return template ? `template ${nameOf(template)}` : describeValues(values, 4);
}

function describeValues({ image, machineType, metadata = {}, labels = {} }: ValuesView, most = Infinity): string {
  const pairs = (kind: string, map: Record<string, string>): string[] =>
    Object.entries(map).map(([key, value]) => `${kind} ${key}=${shownValue(kind, value)}`);
  const parts = [
    ...(image ? [`image ${nameOf(image)}`] : []),
    ...(machineType ? [`machine type ${machineType}`] : []),
    ...pairs("metadata", metadata),
    ...pairs("label", labels),
  ];
  return listOf(parts, most);
}
