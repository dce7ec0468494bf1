import { valueAt } from "../../../sandbox/compute/core/json.ts";
import type { Json } from "../../../sandbox/compute/core/types.ts";
import type { GroupId } from "../../../shared/manifest/group-id.ts";
import { computeFindings } from "../../../shared/manifest/rules/compute.ts";
import type { Problem } from "../../../shared/manifest/types.ts";
import { parseManifest } from "../../../shared/manifest/validation/parse.ts";
import { sameJson } from "../../../shared/model/digest.ts";
import { chanceOf, childOf, draw, drawKey, type Place } from "./draw.ts";
import { entrySchema, lookUp, SPEC } from "./schema.ts";
import { CHANGE_WEIGHTS, type Setting } from "./values.ts";

const ROOT: Place = { schema: SPEC, path: "spec", keys: [] };
const MAX_REPAIRS = 30;

export function manifestFor(metadata: GroupId, spec: Json): Json {
  return { apiVersion: "drover/v1", kind: "Group", metadata, spec };
}

export function drawSpec(setting: Setting, group: GroupId): Json {
  for (;;) {
    const spec = repaired(draw(setting, ROOT) as Json, group);
    const hasVms = spec?.autoscaler ?? spec?.instances ?? valueAt(spec, "manager.targetSize");
    if (spec && (setting.adopted || (spec.manager && hasVms !== undefined))) return spec;
  }
}

/** The same manifest with up to four places drawn again, added or removed. */
export function drawChange(setting: Setting, group: GroupId, spec: Json): Json {
  const { dice } = setting;
  for (;;) {
    const changed = structuredClone(spec);
    for (let left = dice.pick([1, 1, 2, 2, 3, 4]); left > 0; left--) {
      const places = placesIn(setting, changed, ROOT);
      const place = dice.weighted(places.map((one) => [weightOf(changed, one), one]));
      const isRemoved = dice.chance((1 - chanceOf(setting, place)) / 2) && !place.path.endsWith("instanceTemplate");
      put(changed, place.keys, isRemoved ? undefined : draw(setting, place));
    }
    const valid = repaired(changed, group);
    if (valid && (valid.manager || !spec.manager) && (!sameJson(valid, spec) || dice.chance(0.1))) return valid;
  }
}

function weightOf(spec: Json, { path }: Place): number {
  return path === "spec.manager" && !spec.manager ? 30 : (lookUp(CHANGE_WEIGHTS, path) ?? 1);
}

/** Every field of each block that is there, every entry, and one more for each list and map. */
function placesIn(setting: Setting, value: unknown, place: Place): Place[] {
  const { schema } = place;
  if (typeof value !== "object" || value === null) return [];
  const added = (): string => (Array.isArray(value) ? String(value.length) : drawKey(setting, place));
  const keys = entrySchema(schema) ? new Set([...Object.keys(value), added()]) : Object.keys(schema.properties ?? {});
  return [...keys].flatMap((key) => {
    const child = childOf(place, key);
    if (chanceOf(setting, child) === 0) return [];
    return [child, ...(child.path.endsWith(".policies") ? [] : placesIn(setting, (value as Json)[key], child))];
  });
}

/** Says whether that changed anything. */
function put(root: Json, keys: (string | number)[], value: unknown): boolean {
  const key = String(keys.at(-1));
  const parent = keys.slice(0, -1).reduce<Json | undefined>((node, step) => node?.[step] as Json | undefined, root);
  if (keys.length === 0 || parent?.[key] === value) return false;
  if (value !== undefined) (parent as Json)[key] = value;
  else if (Array.isArray(parent)) parent.splice(Number(key), 1);
  else delete parent?.[key];
  return true;
}

/** Leaves out whatever the product's own rules object to. Undefined if that does not end. */
function repaired(spec: Json, group: GroupId): Json | undefined {
  for (let repairs = 0; repairs < MAX_REPAIRS; repairs++) {
    const keys = firstProblem(spec, group)?.path;
    if (!keys) return spec;
    while (keys.length > 0 && !put(spec, keys, undefined)) keys.pop();
  }
  return undefined;
}

/** Its path starts below `spec`. */
function firstProblem(spec: Json, group: GroupId): Problem | undefined {
  const parsed = parseManifest(manifestFor(group, spec));
  if ("manifest" in parsed) return computeFindings(parsed.manifest.spec, group).map(withOwnPath)[0];
  return parsed.problems.map((problem) => ({ ...problem, path: problem.path.slice(1) }))[0];
}

const withOwnPath = (problem: Problem): Problem => ({ ...problem, path: [...problem.path] });
