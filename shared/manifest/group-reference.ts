import type { GroupId } from "./group-id.ts";
import { LOCATION, PROJECT, RESOURCE_NAME } from "./names.ts";
import { parseLink } from "./parse-link.ts";

export type GroupReference = Partial<GroupId> & { name: string };

const GROUP_COLLECTION = /^(?:instanceGroup|regionInstanceGroup)(?:Manager)?s$/;

/** Reads `project/location/name`, `location/name`, `name`, or any link to a manager or its instance group. */
export function parseGroupReference(text: string): GroupReference | undefined {
  const trimmed = text.trim().replace(/\/$/, "");
  const link = parseLink(trimmed);
  if (link?.location && GROUP_COLLECTION.test(link.collection ?? "")) {
    return checked(link.name, link.location, link.project);
  }
  const [name = "", location, project, ...extra] = trimmed.split("/", 4).reverse();
  return extra.length === 0 ? checked(name, location, project) : undefined;
}

function checked(name: string, location?: string, project?: string): GroupReference | undefined {
  if (!RESOURCE_NAME.test(name)) return undefined;
  if (location === undefined) return { name };
  if (!LOCATION.test(location)) return undefined;
  if (project === undefined) return { location, name };
  return PROJECT.test(project) ? { project, location, name } : undefined;
}
