import * as z from "zod";
import { invalid } from "./errors.ts";
import { hashToUnit } from "./random.ts";

export interface Scope {
  project: string;
  kind: "global" | "regions" | "zones";
  /** A zone, a region or `global`. */
  location: string;
}

export interface Ref extends Scope {
  collection: string;
  name: string;
}

export const API_ROOT = "https://www.googleapis.com/compute/v1/";

export const resourceName = z
  .string()
  .regex(/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/, "Must be a match of regex '[a-z]([-a-z0-9]{0,61}[a-z0-9])?'");

export function scopeAt(project: string, location: string): Scope {
  if (location === "global") return { project, kind: "global", location };
  return { project, kind: /-[a-z]$/.test(location) ? "zones" : "regions", location };
}

export function regionOf({ kind, location }: Scope): string {
  return kind === "zones" ? location.slice(0, -2) : location;
}

/** `global`, `zones/Z` or `regions/R`. */
export function scopeName({ kind, location }: Scope): string {
  return kind === "global" ? kind : `${kind}/${location}`;
}

export function scopePath(scope: Scope): string {
  return `projects/${scope.project}/${scopeName(scope)}`;
}

export function pathOf(ref: Ref): string {
  return `${scopePath(ref)}/${ref.collection}/${ref.name}`;
}

export function urlOf(path: string): string {
  return API_ROOT + path;
}

export function linkTo(ref: Ref): string {
  return urlOf(pathOf(ref));
}

export function lastPart(link: string): string {
  return link.slice(link.lastIndexOf("/") + 1);
}

/** The `zone` or `region` field that every scoped resource carries. */
export function scopeField(scope: Scope): { zone?: string; region?: string } {
  if (scope.kind === "global") return {};
  return { [scope.kind === "zones" ? "zone" : "region"]: urlOf(scopePath(scope)) };
}

export function projectNumber(project: string): string {
  return /^\d+$/.test(project) ? project : String(Math.floor(1e11 + hashToUnit(project) * 8e11));
}

/** The path as instance metadata and Google's own audit entries write it. */
export function numberedPath(ref: Ref): string {
  return pathOf({ ...ref, project: projectNumber(ref.project) });
}

const LINK =
  /^(?:https?:\/\/[^/]+\/compute\/\w+\/|\/)?(?:projects\/([^/]+)\/)?(?:global|(?:zones|regions)\/([^/]+))\/(\w+)\/([^/]+)$/;

/** Reads a full or partial URL. Like the real API, it refuses a bare name. */
export function parseLink(link: string, collection: string, project: string): Ref {
  const [, linkedProject = project, location = "global", linkedCollection, name] = LINK.exec(link) ?? [];
  if (!name || linkedCollection !== collection) throw invalid(collection, `'${link}'. The URL is malformed.`);
  return { ...scopeAt(linkedProject, location), collection, name };
}
