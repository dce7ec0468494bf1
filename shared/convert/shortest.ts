import { type GroupId, isZone, regionOf } from "../manifest/group-id.ts";
import { type Collection, nameOf, relativePath, resourcePath, sameResource } from "../manifest/links.ts";
import { serverDefault } from "../manifest/server-defaults.ts";
import { sameJson } from "../model/digest.ts";
import { type Role, UNSTATED } from "./kinds.ts";
import { tidy } from "./part.ts";
import { type Fields, fieldsOf, isFields, isUserMap, listOf, mapFields, withoutUndefined } from "./values.ts";

/** Leaves out what Compute, or Drover, would fill in by itself. */
export function withoutDefaults(role: Role, body: Fields, group: { name?: string; zoneCount: number }): Fields {
  const prune = (value: unknown, path: string): unknown => {
    // A signal is on by being named, so its target stays even when it is the usual one.
    if (path.endsWith(".utilizationTarget")) return value;
    if (sameJson(serverDefault(path, group.zoneCount), value)) return undefined;
    if (!isFields(value) || isUserMap(path.slice(path.lastIndexOf(".") + 1))) return value;
    return mapFields(value, (child, key) => prune(child, `${path}.${key}`));
  };
  const pruned = mapFields(body, (value, key) => prune(value, role === "config" ? key : `${role}.${key}`));
  if (pruned.baseInstanceName === group.name) pruned.baseInstanceName = undefined;
  return fieldsOf(tidy(role === "manager" ? withOneTemplate(pruned) : pruned, ""));
}

/** Writes a lone version as `instanceTemplate`, which drops its name. */
export function withOneTemplate(manager: Fields): Fields {
  const [version, ...others] = listOf(manager.versions);
  if (version === undefined || others.length > 0) return manager;
  return withoutUndefined({ ...manager, instanceTemplate: fieldsOf(version).instanceTemplate, versions: undefined });
}

const COLLECTIONS = new Map<string, Collection>([
  ["instanceTemplate", "instanceTemplates"],
  ["healthCheck", "healthChecks"],
  ["targetPools", "targetPools"],
  ["workloadPolicy", "resourcePolicies"],
  ["source", "disks"],
  ["address", "addresses"],
  ["zone", "zones"],
]);

/** Writes every link in a spec as the shortest reference that resolves to it. */
export function withShortLinks(value: unknown, group: GroupId, key = ""): unknown {
  if (Array.isArray(value)) return value.map((item) => withShortLinks(item, group, key));
  if (isFields(value) && !isUserMap(key)) return mapFields(value, (child, name) => withShortLinks(child, group, name));
  const collection = COLLECTIONS.get(key);
  return collection && typeof value === "string" ? shortLink(collection, value, group) : value;
}

function shortLink(collection: Collection, link: string, group: GroupId): string {
  // The provider's `self_link_unique` adds a query that Compute never sees.
  const [withoutQuery = link] = link.split("?uniqueId=");
  const path = relativePath(withoutQuery)
    .replace(`projects/${UNSTATED}/`, `projects/${group.project}/`)
    .replace(`/regions/${UNSTATED}/`, `/regions/${regionOf(group.location)}/`)
    .replace(`/zones/${UNSTATED}/`, `/zones/${isZone(group.location) ? group.location : UNSTATED}/`);
  const full = resourcePath(collection, path, group);
  const candidates = [nameOf(full), full.replace(/^projects\/[^/]+\//, "")];
  // A project number may be another project's, so only the id is ever dropped.
  const isOwn = full.startsWith(`projects/${group.project}/`) || collection === "zones";
  return candidates.find((short) => isOwn && sameResource(resourcePath(collection, short, group), full)) ?? full;
}
