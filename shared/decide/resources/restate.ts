import type { Manager } from "../../model/compute.ts";
import { sameJson } from "../../model/digest.ts";
import type { FieldChange } from "../../model/status.ts";
import { withoutCalculated } from "../fields/compare.ts";
import { isInitOnly } from "../fields/named.ts";
import { valueAt } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { versionsOf } from "../group/versions.ts";
import { adviceOn, LIMITS, type Scale, VERSIONS, wasRefused, withCounts } from "./percentages.ts";
import { asSent } from "./versions.ts";

export interface Restated {
  /** The changes again, each time with more of the percentages as counts. */
  fallbacks: FieldChange[][];
  advice?: string;
  /** Percentages that the manifest does not name, and that a fallback may now replace. */
  borrowed: Record<string, unknown>;
}

/**
 * What to send if Compute refuses `changes`. It may refuse only the update limits, and it may refuse any patch of a
 * group that has shrunk with percentages in place, so no more is given up at a time than must be.
 */
export function restatePercentages(facts: Facts, changes: FieldChange[], scale: Scale): Restated {
  const { spec } = facts.record.intent;
  const isManaged = (path: string): boolean => valueAt(spec.manager, path) !== undefined && !isInitOnly(spec, path);
  const kept = heldAmounts(facts.manager).filter(
    ({ path }) => (path !== VERSIONS || isManaged(path)) && !changes.some((change) => change.path === path),
  );
  const counted = withCounts(facts, [...changes, ...kept], scale);
  const recounted = counted.slice(changes.length).filter(({ from, to }) => !sameJson(from, to));
  const changed = counted.slice(0, changes.length);
  const keepingSplit = (some: FieldChange[]): FieldChange[] => [
    ...changes.filter(({ path }) => path === VERSIONS),
    ...some.filter(({ path }) => path !== VERSIONS),
  ];
  const borrowed = wasRefused(facts) ? recounted.filter(({ path }) => !isManaged(path)) : [];
  return {
    fallbacks: [changed, [...changed, ...recounted]].flatMap((some) => [keepingSplit(some), some]),
    advice: adviceOn(facts, counted, scale),
    borrowed: Object.fromEntries(borrowed.map(({ path, from }) => [path, from])),
  };
}

function heldAmounts(manager: Manager | undefined): FieldChange[] {
  if (!manager) return [];
  const unchanged = (path: string, held: unknown): FieldChange => ({ path, from: held, to: held });
  return [
    ...LIMITS.map((path) => unchanged(path, withoutCalculated(valueAt(manager, path)))),
    unchanged(VERSIONS, versionsOf(manager).map(asSent)),
  ];
}
