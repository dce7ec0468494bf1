export interface GroupId {
  project: string;
  /** A zone or a region. */
  location: string;
  name: string;
}

/** `project/location/name`. */
export type GroupKey = string;

export function groupKey({ project, location, name }: GroupId): GroupKey {
  return `${project}/${location}/${name}`;
}

/** Splits a key that `groupKey` made. */
export function groupId(key: GroupKey): GroupId {
  const [project = "", location = "", name = ""] = key.split("/");
  return { project, location, name };
}

export function isZone(location: string): boolean {
  return /\d-[a-z][a-z0-9]*$/.test(location);
}

export function regionOf(location: string): string {
  return isZone(location) ? location.slice(0, location.lastIndexOf("-")) : location;
}

/** The one place where zonal and regional groups differ. */
export function locationPath({ project, location }: Omit<GroupId, "name">): string {
  return `projects/${project}/${isZone(location) ? "zones" : "regions"}/${location}`;
}

export function managerPath(group: GroupId): string {
  return `${locationPath(group)}/instanceGroupManagers/${group.name}`;
}
