import type { Manager } from "../../model/compute.ts";
import { sameJson } from "../../model/digest.ts";
import type { FieldChange } from "../../model/status.ts";
import { withoutCalculated } from "../fields/compare.ts";
import { isInitOnly } from "../fields/named.ts";
import { valueAt } from "../fields/paths.ts";
import type { Facts } from "../group/facts.ts";
import { versionsOf } from "../group/versions.ts";
import { LIMITS, presentScale, withSendableLimits, withSendableSizes } from "./percentages.ts";
import { asSent, VERSIONS } from "./versions.ts";

/**
 * Compute may refuse any patch of a group that has shrunk with percentages in place. This gives their counts, to send
 * beside `changes`: those that the manifest manages, and for a rollout the other update limits, which it borrows.
 */
export function restatePercentages(
  facts: Facts,
  manager: Manager,
  changes: FieldChange[],
  forRollout: boolean,
): { changes: FieldChange[]; borrowed: Record<string, unknown> } {
  const { intent } = facts.record;
  const scale = presentScale(facts);
  const isManaged = (path: string): boolean =>
    valueAt(intent.spec.manager, path) !== undefined && !isInitOnly(intent.spec, path);
  const isKept = (path: string): boolean => !changes.some((change) => change.path === path);

  const kept = LIMITS.filter((path) => isKept(path) && (forRollout || isManaged(path))).map((path) => {
    const held = withoutCalculated(valueAt(manager, path));
    return { path, from: held, to: held };
  });
  const limits = withSendableLimits(facts, [...changes, ...kept], scale).filter(
    ({ path, from, to }) => isKept(path) && !sameJson(from, to),
  );
  const borrowed = Object.fromEntries(
    limits.filter(({ path }) => !isManaged(path)).map(({ path, from }) => [path, from]),
  );

  const versions = versionsOf(manager).map(asSent);
  const to = withSendableSizes(versions, scale);
  const splitByPercent = isManaged(VERSIONS) && isKept(VERSIONS) && !sameJson(to, versions);
  return { changes: splitByPercent ? [...limits, { path: VERSIONS, to }] : limits, borrowed };
}
