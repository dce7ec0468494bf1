import { isZone } from "../../manifest/group-id.ts";
import { fullUrl, resourcePath, zoneOf } from "../../manifest/links.ts";
import type { FieldChange } from "../../model/status.ts";
import type { Pass } from "../pass.ts";

/** Left to choose a new regional group's zones, Compute may pass over those that hold its disks, and for good. */
export function zonesForDisks({ record, group, warnings }: Pass): FieldChange[] {
  if (isZone(group.location) || record.intent.spec.manager?.distributionPolicy?.zones) return [];
  const named = Object.values(record.instances).filter(({ removal }) => !removal);
  const disks = named.flatMap(({ spec }) => Object.values(spec.preservedState?.disks ?? {}));
  const zones = [...new Set(disks.flatMap(({ source }) => zoneOf(source) ?? []))].sort();
  if (zones.length === 0) return [];
  warnings.push(
    `the group will run in ${zones.join(", ")}, where its disks are, and its zones cannot change later; ` +
      "to have others too, list them all in manager.distributionPolicy.zones",
  );
  const to = zones.map((zone) => ({ zone: fullUrl(resourcePath("zones", zone, group)) }));
  return [{ path: "manager.distributionPolicy.zones", to }];
}
