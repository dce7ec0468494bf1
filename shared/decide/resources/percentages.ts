import { amountOf } from "../../manifest/rules/manager.ts";
import type { FixedOrPercent, UpdatePolicy } from "../../manifest/types.ts";
import { wasInvalid } from "../../model/calls.ts";
import type { Version } from "../../model/compute.ts";
import { digest, sameJson } from "../../model/digest.ts";
import type { FieldChange } from "../../model/status.ts";
import { withChanges } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { updatePolicyOf, zoneCountOf } from "../group/traits.ts";

/** Compute may refuse a percentage in a smaller group. Once it has, the count that it comes to stands in. */
const MIN_SIZE = 10;

export const VERSIONS = "manager.versions";
const SURGE = "manager.updatePolicy.maxSurge";
const UNAVAILABLE = "manager.updatePolicy.maxUnavailable";
export const LIMITS = [SURGE, UNAVAILABLE];

export interface Scale {
  /** The group's `targetSize` when the request arrives. The update limits are a share of this. */
  now: number;
  /** The VMs that the versions share. */
  split: number;
}

export function isPercentage(amount: unknown): boolean {
  return (amount as FixedOrPercent | undefined)?.percent !== undefined;
}

/** The changes, with a count for each percentage that Compute may refuse and that has a safe one. */
export function withCounts(facts: Facts, changes: FieldChange[], { now, split }: Scale): FieldChange[] {
  if (now >= MIN_SIZE) return changes;
  const { updatePolicy = {} } = withChanges(
    { updatePolicy: facts.manager?.updatePolicy ?? {} },
    changes.filter(({ path }) => path.startsWith("manager.updatePolicy.")),
  );
  return changes.map((change) => {
    if (change.path === VERSIONS) return { ...change, to: countedVersions(change.to as Version[], split) };
    if (!LIMITS.includes(change.path) || !isPercentage(change.to)) return change;
    const fixed = limitCount(facts, change.path, updatePolicy, now);
    return fixed === undefined ? change : { ...change, to: { fixed } };
  });
}

/** What to do if Compute refuses these changes, when a percentage in them has no safe count. */
export function adviceOn(facts: Facts, counted: FieldChange[], { now }: Scale): string | undefined {
  if (now >= MIN_SIZE || !counted.some(({ path, to }) => path === UNAVAILABLE && isPercentage(to))) return undefined;
  const zones = zoneCountOf(facts);
  return (
    `the least count that Compute takes here is ${zones}, which is more VMs than the percentage lets go down; ` +
    `replace VMs with a maxSurge above 0, or set spec.${UNAVAILABLE} to {fixed: ${zones}} to accept that`
  );
}

/** Compute has refused, and Google's updater could only be given a count that takes too many VMs down. */
export function hasNoLimitForUpdater(facts: Facts): boolean {
  const { intent, live } = facts.record;
  // A percentage that a count stands in for is sent again with the next change.
  const maxUnavailable = [intent.spec.manager?.updatePolicy?.maxUnavailable, live.manager.borrowed[UNAVAILABLE]].find(
    Boolean,
  );
  const policy: UpdatePolicy = { ...updatePolicyOf(facts), type: "PROACTIVE" };
  if (isPercentage(maxUnavailable)) policy.maxUnavailable = maxUnavailable as FixedOrPercent;
  const size = facts.manager?.targetSize ?? 0;
  const needsCount = size < MIN_SIZE && isPercentage(policy.maxUnavailable) && wasRefused(facts);
  return needsCount && limitCount(facts, UNAVAILABLE, policy, size) === undefined;
}

/** Compute rounds in each zone, and takes a count only if it is 0 or at least the number of zones. */
function limitCount(facts: Facts, path: string, policy: UpdatePolicy, size: number): number | undefined {
  const zoneCount = zoneCountOf(facts);
  const zoneSizes = Array.from({ length: zoneCount }, (_, zone) => Math.ceil((size - zone) / zoneCount));
  const share = (amount: FixedOrPercent | undefined, round: (value: number) => number): number =>
    zoneSizes.reduce((sum, vms) => sum + round((vms * (amount?.percent ?? 0)) / 100), 0);
  const surges = amountOf(policy.maxSurge) !== 0;
  if (path === SURGE) return surges ? Math.max(zoneCount, share(policy.maxSurge, Math.ceil)) : 0;
  const unavailable = share(policy.maxUnavailable, Math.floor);
  if (unavailable >= zoneCount) return unavailable;
  if (surges && policy.minimalAction !== "RESTART") return 0;
  // Any percentage lets one VM go down. More than that is safe only while Google's updater takes none.
  const isUpdaterIdle = policy.type !== "PROACTIVE" || size + facts.record.live.asleep.length === 0;
  return zoneCount === 1 || isUpdaterIdle ? zoneCount : undefined;
}

function countedVersions(versions: Version[], size: number): Version[] {
  return versions.map((version) => {
    const percent = version.targetSize?.percent;
    if (percent === undefined) return version;
    return { ...version, targetSize: { fixed: Math.ceil((Math.max(1, size) * percent) / 100) } };
  });
}

/** The counts that stand in for percentages, by path. */
export type StandIns = Readonly<Record<string, string | undefined>>;

export interface StandIn {
  /** What to remember of it. */
  digest: string;
  /** Otherwise the group has moved on since it was. Replacing it is then work, and not drift. */
  isDue: boolean;
}

/** Undefined unless what the field holds stands in for `wanted`. A count that only happens to match does not. */
export function standInAt(
  { record }: Facts,
  path: string,
  { held, due, wanted, confirmed }: { held: unknown; due: unknown; wanted: unknown; confirmed?: string },
): StandIn | undefined {
  const standIn = { digest: digest([held, wanted]), isDue: sameJson(held, due) };
  if (record.live.manager.standIns[path] === standIn.digest) return standIn;
  return standIn.isDue && (confirmed === digest(wanted) || wasRefused({ record })) ? standIn : undefined;
}

/** Compute has turned down a call that was wanted until this pass. */
export function wasRefused({ record }: Pick<Facts, "record">): boolean {
  return Object.values(record.calls.attempts).some(wasInvalid);
}
