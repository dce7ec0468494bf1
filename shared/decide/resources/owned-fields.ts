import { serverDefault } from "../../manifest/server-defaults.ts";
import { digest } from "../../model/digest.ts";
import type { FieldOwnership } from "../../model/live-group.ts";
import type { FieldChange } from "../../model/status.ts";
import { differences, withoutCalculated } from "../fields/compare.ts";
import { clearedFields, isInitOnly } from "../fields/named.ts";
import { type Fields, isWithin, valueAt } from "../fields/paths.ts";
import { classify } from "../group/drift.ts";
import type { Facts } from "../group/facts.ts";
import { zoneCountOf } from "../group/traits.ts";
import { implicationsOf } from "./implied.ts";
import { isPercentage, LIMITS, type StandIns, standInAt, wasRefused, withCounts } from "./percentages.ts";

export interface FieldComparison {
  /** The changes to make. */
  changes: FieldChange[];
  drift: FieldChange[];
  ownership: FieldOwnership;
  standIns: StandIns;
  /** Retired paths that are now seen cleared. */
  cleared: string[];
}

/**
 * Compares a resource's owned fields with their wanted values. From weakest to strongest, those are:
 * what a borrowed field held before, the default of a retired field, the manifest, and `overlay`, which is what
 * a schedule or rollout needs for now.
 */
export function compareOwnedFields(
  facts: Facts,
  resource: "manager" | "autoscaler",
  named: Fields,
  overlay: Fields,
): FieldComparison {
  const { record } = facts;
  const { intent, live } = record;
  const actual = facts[resource];
  const zoneCount = zoneCountOf(facts);
  const retired = intent.retired.filter((path) => path.startsWith(`${resource}.`));

  const borrowed: Fields = new Map(Object.entries(live[resource].borrowed));
  for (const path of overlay.keys()) {
    if (borrowed.has(path)) continue;
    borrowed.set(path, withoutCalculated(valueAt(actual, path)) ?? serverDefault(path, zoneCount) ?? null);
  }
  const managed = new Map([...named].filter(([path]) => !isInitOnly(intent.spec, path)));
  const wanted: Fields = new Map([...borrowed, ...clearedFields(retired, named, zoneCount), ...managed, ...overlay]);

  // No field goes back to a value that Compute refuses beside what the group has by then.
  for (const { path, value } of implicationsOf(wanted, actual)) {
    if (wanted.has(path) && !managed.has(path) && !overlay.has(path)) wanted.set(path, value);
  }
  const differing = differences(wanted, actual, zoneCount);
  const size = facts.manager?.targetSize ?? 0;
  const counted = withCounts(facts, differing, { now: size, split: size });
  const compared = differing.flatMap((change, index) => {
    const { path, from: held, to } = change;
    const confirmed = live[resource].confirmed[path];
    const standIn =
      LIMITS.includes(path) && isPercentage(to)
        ? standInAt(facts, path, { held, due: counted[index]?.to, wanted: to, confirmed })
        : undefined;
    // Its owner has replaced the count that stood in for a borrowed percentage, so nothing is owed any more.
    const isTakenBack = !standIn && path in live.manager.standIns && !managed.has(path) && !overlay.has(path);
    if (isTakenBack && isPercentage(to) && !wasRefused(facts)) return [];
    return [{ change, standIn, ...classify(record, change, standIn ? undefined : confirmed, wanted.get(path)) }];
  });
  const open = new Map(compared.filter(({ standIn }) => !standIn?.isDue).map((one) => [one.change.path, one]));

  const confirmationOf = (path: string, value: unknown): string | undefined => {
    if (open.has(path)) return open.get(path)?.confirmed;
    const confirmation = digest(value);
    // What was confirmed for a window must not outlive it, or the same difference in the next would pass for drift.
    const isStillConfirmed = live[resource].confirmed[path] === confirmation;
    return managed.has(path) || overlay.has(path) || isStillConfirmed ? confirmation : undefined;
  };
  const isOpen = (path: string): boolean =>
    overlay.has(path) || [...open.keys()].some((other) => isWithin(path, other) || isWithin(other, path));
  // A percentage that the manifest does not name is owed until the group is large enough to take it back.
  const isOwed = (path: string): boolean => !managed.has(path) && compared.some(({ change }) => change.path === path);

  return {
    changes: [...open.values()].filter(({ shouldFix }) => shouldFix).map(({ change }) => change),
    drift: [...open.values()].flatMap(({ drift }) => drift),
    ownership: {
      confirmed: definedOnly([...wanted].map(([path, value]) => [path, confirmationOf(path, value)])),
      borrowed: Object.fromEntries([...borrowed].filter(([path]) => isOpen(path) || isOwed(path))),
    },
    standIns: Object.fromEntries(compared.map(({ change, standIn }) => [change.path, standIn?.digest])),
    cleared: retired.filter((path) => !isOpen(path)),
  };
}

export function definedOnly(entries: [string, string | undefined][]): Record<string, string> {
  return Object.fromEntries(entries.flatMap(([path, value]) => (value === undefined ? [] : [[path, value]])));
}
