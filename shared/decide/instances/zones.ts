import { isZone } from "../../manifest/group-id.ts";
import { fullUrl, resourcePath, zoneOf } from "../../manifest/links.ts";
import { isWanted } from "../../model/intent.ts";
import type { FieldChange } from "../../model/status.ts";
import type { Facts } from "../group/facts.ts";

/** Left to choose a new regional group's zones, Compute may pass over those that hold its disks, and for good. */
export function zonesForDisks({
  record: { intent },
  group,
}: Facts): { field: FieldChange; warning: string } | undefined {
  if (isZone(group.location) || intent.spec.manager?.distributionPolicy?.zones) return undefined;
  const named = Object.values(intent.instances).filter(isWanted);
  const disks = named.flatMap(({ spec }) => Object.values(spec.preservedState?.disks ?? {}));
  const zones = [...new Set(disks.flatMap(({ source }) => zoneOf(source) ?? []))].sort();
  if (zones.length === 0) return undefined;
  const to = zones.map((zone) => ({ zone: fullUrl(resourcePath("zones", zone, group)) }));
  const warning =
    `the group will run in ${zones.join(", ")}, where its disks are, and its zones cannot change later; ` +
    "to have others too, list them all in manager.distributionPolicy.zones";
  return { field: { path: "manager.distributionPolicy.zones", to }, warning };
}
