import { amountOf } from "../../manifest/rules/manager.ts";
import type { FixedOrPercent, UpdatePolicy } from "../../manifest/types.ts";
import type { Version } from "../../model/compute.ts";
import { digest, sameJson } from "../../model/digest.ts";
import type { FieldChange } from "../../model/status.ts";
import { withChanges } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { zoneCountOf } from "../group/traits.ts";

/** Compute takes a percentage only for a group of this size. In a smaller one, the count it comes to stands in. */
const MIN_SIZE = 10;

export const LIMITS = ["manager.updatePolicy.maxSurge", "manager.updatePolicy.maxUnavailable"];

export interface Scale {
  /** The group's `targetSize` when the request arrives. */
  now: number;
  /** The VMs that a percentage is of. */
  whole: number;
}

/** VMs that Drover has put to sleep still count, so that no count moves overnight. */
export function presentScale({ manager, record }: Facts): Scale {
  const now = manager?.targetSize ?? 0;
  return { now, whole: now + record.live.asleep.length };
}

/** The changes, with each update limit in a form that Compute takes now. */
export function withSendableLimits(facts: Facts, changes: FieldChange[], { now, whole }: Scale): FieldChange[] {
  const isPercentage = ({ path, to }: FieldChange): boolean =>
    LIMITS.includes(path) && (to as FixedOrPercent | undefined)?.percent !== undefined;
  if (now >= MIN_SIZE || !changes.some(isPercentage)) return changes;
  const { updatePolicy = {} } = withChanges({ updatePolicy: facts.manager?.updatePolicy ?? {} }, changes);
  const counts = limitCounts(updatePolicy, Math.max(1, whole), zoneCountOf(facts));
  return changes.map((change) =>
    isPercentage(change) ? { ...change, to: { fixed: counts[LIMITS.indexOf(change.path)] } } : change,
  );
}

/** Compute rounds in each zone, and takes a count only if it is 0 or at least the number of zones. */
function limitCounts(policy: UpdatePolicy, size: number, zoneCount: number): [surge: number, unavailable: number] {
  const zoneSizes = Array.from({ length: zoneCount }, (_, zone) => Math.ceil((size - zone) / zoneCount));
  const share = (amount: FixedOrPercent | undefined, round: (value: number) => number): number =>
    zoneSizes.reduce((sum, vms) => sum + round((vms * (amount?.percent ?? 0)) / 100), 0);
  const surges = amountOf(policy.maxSurge) !== 0;
  const surge = surges ? Math.max(zoneCount, share(policy.maxSurge, Math.ceil)) : 0;
  const unavailable = share(policy.maxUnavailable, Math.floor);
  if (unavailable >= zoneCount) return [surge, unavailable];
  return [surge, surges && policy.minimalAction !== "RESTART" ? 0 : zoneCount];
}

/** The versions, with sizes in a form that Compute takes now. Counts are rounded up. */
export function withSendableSizes(versions: Version[], { now, whole }: Scale): Version[] {
  if (now >= MIN_SIZE) return versions;
  return versions.map((version) => {
    const percent = version.targetSize?.percent;
    if (percent === undefined) return version;
    return { ...version, targetSize: { fixed: Math.ceil((Math.max(1, whole) * percent) / 100) } };
  });
}

/** What is known of the counts that stand in for percentages, by path. */
export type StandIns = Readonly<Record<string, string | undefined>>;

export interface StandIn {
  /** The field holds the count that is due in place of its percentage. This is what to remember of that. */
  inPlace?: string;
  /** It holds a count that was once due, and the group's size has moved on. Replacing that is work, and not drift. */
  isOutgrown: boolean;
}

export function compareStandIn({ record }: Facts, path: string, held: unknown, due: unknown): StandIn {
  if (sameJson(held, due)) return { inPlace: digest(held), isOutgrown: false };
  return { isOutgrown: record.live.manager.standIns[path] === digest(held) };
}
