import type { Manager } from "../../model/compute.ts";
import { sameJson } from "../../model/digest.ts";
import type { FieldChange } from "../../model/status.ts";
import { withoutCalculated } from "../fields/compare.ts";
import { isInitOnly } from "../fields/named.ts";
import { valueAt } from "../fields/paths.ts";
import { LIMITS, presentScale, withSendableLimits, withSendableSizes } from "../fields/percentages.ts";
import type { Pass } from "../pass.ts";
import { versionsOf } from "./traits.ts";
import { asSent } from "./versions.ts";

const VERSIONS = "manager.versions";

/**
 * Compute may refuse any patch of a group that has shrunk with percentages in place. This gives their counts, to send
 * beside `changes`: those that the manifest manages, and for a rollout the other update limits, which it borrows.
 */
export function restatePercentages(
  pass: Pass,
  manager: Manager,
  changes: FieldChange[],
  forRollout: boolean,
): FieldChange[] {
  const { intent, borrowed } = pass.record;
  const scale = presentScale(pass);
  const isManaged = (path: string): boolean =>
    valueAt(intent.spec.manager, path) !== undefined && !isInitOnly(intent.spec, path);
  const isKept = (path: string): boolean => !changes.some((change) => change.path === path);

  const kept = LIMITS.filter((path) => isKept(path) && (forRollout || isManaged(path))).map((path) => {
    const held = withoutCalculated(valueAt(manager, path));
    return { path, from: held, to: held };
  });
  const limits = withSendableLimits(pass, [...changes, ...kept], scale).filter(
    ({ path, from, to }) => isKept(path) && !sameJson(from, to),
  );
  for (const { path, from } of limits) if (!isManaged(path)) borrowed[path] ??= from;

  const versions = versionsOf(manager).map(asSent);
  const to = withSendableSizes(versions, scale);
  const splitByPercent = isManaged(VERSIONS) && isKept(VERSIONS) && !sameJson(to, versions);
  return splitByPercent ? [...limits, { path: VERSIONS, to }] : limits;
}
