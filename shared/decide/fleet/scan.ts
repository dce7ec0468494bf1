import { type GroupKey, groupId, groupKey } from "../../manifest/group-id.ts";
import { nameOf, relativePath } from "../../manifest/links.ts";
import type { Autoscaler, Manager } from "../../model/compute.ts";
import { digest } from "../../model/digest.ts";
import type { Summary } from "../../model/summary.ts";
import { listingDigest } from "./listing.ts";
import { affordable, byQuota } from "./pacing.ts";

const SCANS_PER_HOUR = 6;
/** What a scan may spend of a region's quota for one minute. In a rush the tick has given out most of it. */
const SHARE_OF_QUOTA = { calm: 0.7, paced: 0.05 };

export function groupOfLink(project: string, link: string): GroupKey {
  const [, , , location = ""] = relativePath(link).split("/");
  return groupKey({ project, location, name: nameOf(link) });
}

/**
 * Groups that differ from the project's lists, and those whose hourly turn it is. The lists omit per-instance configs
 * and templates, and show a VM's ill health only as its repair.
 */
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
  const hasTurn = ({ group, stateful, repaired, hasBase }: Summary): boolean =>
    (stateful || !repaired || hasBase === true) &&
    round !== undefined &&
    (numberFor(group) + round) % SCANS_PER_HOUR === 0;
  return summaries.filter((summary) => hasTurn(summary) || differs(summary));
}

/** As many as each region can pay for. Each round draws lots, so groups that always differ crowd out no other. */
export function scanWithinQuota(groups: Summary[], callsPerMinute: number, paced: string[], round = 0): Summary[] {
  const shuffled = groups
    .map((summary) => ({ summary, lot: numberFor([summary.group, round]) }))
    .sort((a, b) => a.lot - b.lot)
    .map(({ summary }) => summary);
  return [...byQuota(shuffled)].flatMap(([quota, region]) =>
    affordable(region, callsPerMinute * SHARE_OF_QUOTA[paced.includes(quota) ? "paced" : "calm"]),
  );
}

function numberFor(value: unknown): number {
  return Number.parseInt(digest(value).slice(0, 8), 16);
}
