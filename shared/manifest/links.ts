import { type GroupId, locationPath, regionOf } from "./group-id.ts";
import type { Reference } from "./types.ts";

/** Where a bare name of each collection is looked for. */
const HOME = {
  instanceTemplates: "global",
  healthChecks: "global",
  backendServices: "global",
  targetPools: "region",
  addresses: "region",
  resourcePolicies: "region",
  disks: "location",
  zones: "project",
} as const;

export type Collection = keyof typeof HOME;

/** Drops the host and API version: `projects/P/...`. */
export function relativePath(link: string): string {
  const start = link.search(/(?<=^|\/)projects\//);
  return start < 0 ? link.replace(/^\//, "") : link.slice(start);
}

/** Completes a bare name or a partial link to `projects/P/...`. */
export function resourcePath(collection: Collection, reference: Reference, group: GroupId): string {
  const path = relativePath(reference);
  const project = `projects/${group.project}`;
  if (path.startsWith("projects/")) return path;
  if (/^(global|regions|zones)\//.test(path)) return `${project}/${path}`;
  if (/^[^/]+\/(global|regions|zones)\//.test(path)) return `projects/${path}`;
  const home = {
    global: `${project}/global`,
    region: `${project}/regions/${regionOf(group.location)}`,
    location: locationPath(group),
    project,
  }[HOME[collection]];
  return `${home}/${collection}/${nameOf(path)}`;
}

export function nameOf(link: string): string {
  return link.slice(link.lastIndexOf("/") + 1);
}

/** The zone in a link, if it has one. */
export function zoneOf(link: string): string | undefined {
  return /(?:^|\/)zones\/([^/]+)/.exec(link)?.[1];
}

export function fullUrl(path: string): string {
  return `https://www.googleapis.com/compute/v1/${relativePath(path)}`;
}

/** Compute may answer with a project's number in place of its id, so a number matches any id. */
export function sameResource(first: string | undefined, second: string | undefined): boolean {
  if (first === second) return true;
  if (first === undefined || second === undefined || nameOf(first) !== nameOf(second)) return false;
  const [kindA, projectA = "", ...restA] = relativePath(first).split("/");
  const [kindB, projectB = "", ...restB] = relativePath(second).split("/");
  if (kindA !== "projects" || kindB !== "projects" || restA.join("/") !== restB.join("/")) return false;
  return projectA === projectB || /^\d+$/.test(projectA) !== /^\d+$/.test(projectB);
}
