import { serverDefault } from "../../manifest/server-defaults.ts";
import type { FieldChange } from "../../model/status.ts";
import { zoneCountOf } from "../group/traits.ts";
import type { Pass } from "../pass.ts";
import { differences, withoutCalculated } from "./compare.ts";
import { confirm, shouldClose } from "./drift.ts";
import { clearedFields, isInitOnly } from "./named.ts";
import { type Fields, isWithin, valueAt } from "./paths.ts";
import { followStandIn, LIMITS, presentScale, withSendableLimits } from "./percentages.ts";

/**
 * The changes that bring a resource's owned fields to their wanted values. From weakest to strongest, those are:
 * what a borrowed field held before, the default of a retired field, the manifest, and `overlay`, which is what
 * a schedule or rollout needs for now.
 */
export function ownedChanges(
  pass: Pass,
  resource: "manager" | "autoscaler",
  named: Fields,
  overlay: Fields,
): FieldChange[] {
  const { record } = pass;
  const { intent, borrowed } = record;
  const actual = pass[resource];
  const zoneCount = zoneCountOf(pass);
  const isOurs = (path: string): boolean => path.startsWith(`${resource}.`);

  for (const path of overlay.keys()) {
    if (path in borrowed) continue;
    borrowed[path] = withoutCalculated(valueAt(actual, path)) ?? serverDefault(path, zoneCount) ?? null;
  }
  const managed = new Map([...named].filter(([path]) => !isInitOnly(intent.spec, path)));
  const wanted: Fields = new Map([
    ...Object.entries(borrowed).filter(([path]) => isOurs(path)),
    ...clearedFields(intent.retired.filter(isOurs), named, zoneCount),
    ...managed,
    ...overlay,
  ]);
  const differing = differences(wanted, actual, zoneCount);
  const changes = withSendableLimits(pass, differing, presentScale(pass)).filter(
    ({ path, from, to }) => !LIMITS.includes(path) || followStandIn(pass, path, from, to) === "differs",
  );

  const isOpen = (path: string): boolean =>
    overlay.has(path) || changes.some((change) => isWithin(path, change.path) || isWithin(change.path, path));
  intent.retired = intent.retired.filter((path) => !isOurs(path) || isOpen(path));
  // A percentage that the manifest does not name is owed until the group is large enough to take it back.
  const isOwed = (path: string): boolean => !managed.has(path) && differing.some((change) => change.path === path);
  for (const path of Object.keys(borrowed)) if (isOurs(path) && !isOpen(path) && !isOwed(path)) delete borrowed[path];

  const changing = new Set(changes.map((change) => change.path));
  for (const path of Object.keys(record.confirmed))
    if (isOurs(path) && !wanted.has(path)) delete record.confirmed[path];
  for (const [path, value] of wanted) {
    if (!changing.has(path) && (managed.has(path) || overlay.has(path))) confirm(pass, path, value);
  }
  return changes.filter((change) => shouldClose(pass, change, wanted.get(change.path) ?? undefined));
}
