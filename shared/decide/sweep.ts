import { type GroupKey, groupId, groupKey } from "../manifest/group-id.ts";
import { nameOf, relativePath } from "../manifest/links.ts";
import type { Autoscaler, Manager } from "../model/compute.ts";
import { digest } from "../model/digest.ts";
import type { Summary } from "../model/summary.ts";
import { listingDigest } from "./status/listing.ts";

/** The rest of a region's quota is kept for rollouts, commands and other tools. */
const SHARE_OF_QUOTA = 0.85;
/** About what one group takes from a schedule's boundary until it is seen settled. */
const CALLS_PER_CHANGE = 12;
const SCANS_PER_HOUR = 6;

/** With more groups due than this, timers stand aside and the tick paces the region. */
export function rushThreshold(callsPerMinute: number): number {
  return (callsPerMinute * SHARE_OF_QUOTA) / CALLS_PER_CHANGE;
}

/** As many of the groups as each region's quota allows this minute: rollbacks first, then in the order given. */
export function withinQuota(groups: Summary[], callsPerMinute: number): Summary[] {
  const spent = new Map<string, number>();
  return groups
    .toSorted((a, b) => b.priority - a.priority)
    .filter(({ quota, cost }) => {
      const before = spent.get(quota) ?? 0;
      spent.set(quota, before + cost);
      return before < callsPerMinute * SHARE_OF_QUOTA;
    });
}

export function groupOfLink(project: string, link: string): GroupKey {
  const [, , , location = ""] = relativePath(link).split("/");
  return groupKey({ project, location, name: nameOf(link) });
}

/** Groups that differ from the project's lists, then the stateful ones whose turn it is: the lists omit configs. */
export function groupsToRead(
  summaries: Summary[],
  managers: Manager[],
  autoscalers: Autoscaler[],
  round?: number,
): Summary[] {
  const [first] = summaries;
  const { project } = groupId(first?.group ?? "");
  const managerOf = new Map(managers.map((manager) => [groupOfLink(project, manager.selfLink), manager]));
  const autoscalerOf = new Map(autoscalers.map((autoscaler) => [groupOfLink(project, autoscaler.target), autoscaler]));
  const differs = ({ group, seen }: Summary): boolean =>
    listingDigest(managerOf.get(group), autoscalerOf.get(group)) !== seen;
  const hasTurn = ({ group, stateful }: Summary): boolean =>
    stateful && round !== undefined && (Number.parseInt(digest(group).slice(0, 8), 16) + round) % SCANS_PER_HOUR === 0;
  return [...new Set([...summaries.filter(differs), ...summaries.filter(hasTurn)])];
}
