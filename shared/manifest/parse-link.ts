import { PROJECT, REGION, ZONE } from "./names.ts";

/** The parts of a link. A bare name has only `name`. */
export interface Link {
  project?: string;
  scope?: "global" | "regions" | "zones";
  location?: string;
  collection?: string;
  name: string;
}

const MAX_LINK_LENGTH = 512;
const HOST_AND_VERSION =
  /^(?:(?:https?:)?\/\/(?!projects\/)[\w.:-]+|[a-z]+\.googleapis\.com)?\/?(?:compute\/\w+\/)?(?=projects\/)/;
const SCOPED =
  /^(?:(?:projects\/)?(?<project>[^/]+)\/)?(?:global|(?<scope>regions|zones)\/(?<location>[^/]+))\/(?<collection>[a-zA-Z]+)\/(?<name>[^/]+)$/;
const UNSCOPED = /^(?:(?:projects\/(?<project>[^/]+)\/)?(?<collection>[a-zA-Z]+)\/)?(?<name>[^/]+)$/;
/** In a project's place, one of these means that a part of the link is missing. */
const KEYWORD = /^(?:projects|global|regions|zones)$/;
/** A name or a numeric id. */
const LAST_SEGMENT = /^[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?$/;

/** Reads a bare name, a partial link or a full one. Every part that comes out is safe in a URL. */
export function parseLink(text: string): Link | undefined {
  if (text.length > MAX_LINK_LENGTH) return undefined;
  const path = text.replace(HOST_AND_VERSION, "").replace(/^\/(?=.*\/)/, "");
  const scoped = SCOPED.exec(path)?.groups;
  const { project, scope, location, collection, name = "" } = scoped ?? UNSCOPED.exec(path)?.groups ?? {};

  if (!LAST_SEGMENT.test(name)) return undefined;
  if (project !== undefined && (!PROJECT.test(project) || KEYWORD.test(project))) return undefined;
  if (location === undefined) return { project, scope: scoped ? "global" : undefined, collection, name };
  if (!(scope === "zones" ? ZONE : REGION).test(location)) return undefined;
  return { project, scope: scope === "zones" ? "zones" : "regions", location, collection, name };
}
