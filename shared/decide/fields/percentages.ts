import { amountOf } from "../../manifest/rules/manager.ts";
import type { FixedOrPercent, UpdatePolicy } from "../../manifest/types.ts";
import type { Version } from "../../model/compute.ts";
import { digest, sameJson } from "../../model/digest.ts";
import type { FieldChange } from "../../model/status.ts";
import { zoneCountOf } from "../group/traits.ts";
import type { Pass } from "../pass.ts";
import { confirm } from "./drift.ts";
import { withChanges } from "./paths.ts";

/** Compute takes a percentage only for a group of this size. In a smaller one, the count it comes to stands in. */
const LEAST_SIZE = 10;

export const LIMITS = ["manager.updatePolicy.maxSurge", "manager.updatePolicy.maxUnavailable"];

export interface Scale {
  /** The group's `targetSize` when the request arrives. */
  now: number;
  /** The VMs that a percentage is of. */
  whole: number;
}

/** VMs that Drover has put to sleep still count, so that no count moves overnight. */
export function presentScale({ manager, record }: Pass): Scale {
  const now = manager?.targetSize ?? 0;
  return { now, whole: now + record.asleep.length };
}

/** The changes, with each update limit in a form that Compute takes now. */
export function withSendableLimits(pass: Pass, changes: FieldChange[], { now, whole }: Scale): FieldChange[] {
  const isPercentage = ({ path, to }: FieldChange): boolean =>
    LIMITS.includes(path) && (to as FixedOrPercent | undefined)?.percent !== undefined;
  if (now >= LEAST_SIZE || !changes.some(isPercentage)) return changes;
  const { updatePolicy = {} } = withChanges({ updatePolicy: pass.manager?.updatePolicy ?? {} }, changes);
  const counts = limitCounts(updatePolicy, Math.max(1, whole), zoneCountOf(pass));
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
  if (now >= LEAST_SIZE) return versions;
  return versions.map((version) => {
    const percent = version.targetSize?.percent;
    if (percent === undefined) return version;
    return { ...version, targetSize: { fixed: Math.ceil((Math.max(1, whole) * percent) / 100) } };
  });
}

/**
 * Notes whether a field holds the count that is due in place of its percentage. When the group's size has moved on
 * from a count that was once due, replacing that count is work, and not drift.
 */
export function followStandIn(pass: Pass, confirmedAs: string, held: unknown, due: unknown): "holds" | "differs" {
  const { confirmed } = pass.record;
  const key = `count for ${confirmedAs}`;
  if (sameJson(held, due)) {
    confirm(pass, key, held);
    return "holds";
  }
  if (confirmed[key] === digest(held)) delete confirmed[confirmedAs];
  delete confirmed[key];
  return "differs";
}
