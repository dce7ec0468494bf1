import { parseLink } from "./parse-link.ts";
import type { Reference } from "./types.ts";

const FAMILY = /(?<=^|images\/)family\/(?=[^/]+$)/;

/** Reads `web-105`, `family/web`, or a link to either. */
export function parseImage(reference: Reference): { project?: string; name: string; isFamily: boolean } | undefined {
  const link = parseLink(reference.replace(FAMILY, ""));
  if (!link || (link.scope ?? "global") !== "global") return undefined;
  const fits = link.collection === "images" || (link.collection === undefined && link.project === undefined);
  return fits ? { project: link.project, name: link.name, isFamily: FAMILY.test(reference) } : undefined;
}

/** Completes it to `projects/P/global/images/...`. `home` is the project of one that names none. */
export function imagePath(reference: Reference, home: string): string {
  const image = parseImage(reference);
  if (!image) return reference;
  return `projects/${image.project ?? home}/global/images/${image.isFamily ? "family/" : ""}${image.name}`;
}

export function isFamily(reference: Reference): boolean {
  return FAMILY.test(reference);
}
