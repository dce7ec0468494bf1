import { type GroupId, isZone, regionOf } from "../group-id.ts";
import { nameOf } from "../links.ts";
import { parseLink } from "../parse-link.ts";
import type { Path } from "../problems.ts";
import type { ManagerSpec, Reference, Spec } from "../types.ts";
import { type Findings, repeats } from "./finding.ts";
import { UPDATE_POLICY } from "./manager.ts";

export const ZONES = ["manager", "distributionPolicy", "zones"];
export const REDISTRIBUTION = [...UPDATE_POLICY, "instanceRedistributionType"];
const DEFAULT_ZONE_COUNT = 3;

export function listedZones(manager: ManagerSpec | undefined): string[] {
  return (manager?.distributionPolicy?.zones ?? []).map(({ zone }) => nameOf(zone));
}

export function* locationFindings({ manager, rollout }: Spec, { location }: GroupId): Findings {
  if (location === "") return;
  for (const [index, { backendService }] of (rollout?.checks ?? []).entries()) {
    yield* inRegion(backendService, location, ["rollout", "checks", index, "backendService"]);
  }
  if (!manager) return;
  for (const [path, reference] of managerReferences(manager))
    yield* inRegion(reference, location, ["manager", ...path]);
  yield* isZone(location) ? zonalFindings(manager, location) : regionalFindings(manager, location);
}

/** A regional resource can serve only groups in its own region. */
export function* inRegion(reference: Reference | undefined, location: string, path: Path): Findings {
  const home = parseLink(reference ?? "")?.location;
  if (home && regionOf(home) !== regionOf(location)) {
    yield { path, message: `is in ${home}, but the group is in ${location}; use one in ${regionOf(location)}` };
  }
}

function* managerReferences(manager: ManagerSpec): Generator<[Path, Reference | undefined]> {
  yield [["instanceTemplate"], manager.instanceTemplate];
  yield [["resourcePolicies", "workloadPolicy"], manager.resourcePolicies?.workloadPolicy];
  for (const [index, pool] of (manager.targetPools ?? []).entries()) yield [["targetPools", index], pool];
  for (const [index, version] of (manager.versions ?? []).entries()) {
    yield [["versions", index, "instanceTemplate"], version.instanceTemplate];
  }
  for (const [index, policy] of (manager.autoHealingPolicies ?? []).entries()) {
    yield [["autoHealingPolicies", index, "healthCheck"], policy.healthCheck];
  }
}

function* zonalFindings(manager: ManagerSpec, zone: string): Findings {
  const message = `is only for regional groups, and ${zone} is a zone; remove it, or set location to ${regionOf(zone)}`;
  if (manager.distributionPolicy) yield { path: ["manager", "distributionPolicy"], message };
  if (manager.updatePolicy?.instanceRedistributionType) yield { path: REDISTRIBUTION, message };
}

function* regionalFindings(manager: ManagerSpec, region: string): Findings {
  const zones = listedZones(manager);
  yield* repeats(zones, (index) => [...ZONES, index]);
  for (const [index, zone] of zones.entries()) {
    if (regionOf(zone) !== region)
      yield { path: [...ZONES, index], message: `is ${zone}, but must be a zone of ${region}` };
  }

  const zoneCount = new Set(zones).size || DEFAULT_ZONE_COUNT;
  for (const field of ["maxSurge", "maxUnavailable"] as const) {
    const fixed = manager.updatePolicy?.[field]?.fixed;
    if (!fixed || fixed >= zoneCount) continue;
    yield {
      path: [...UPDATE_POLICY, field, "fixed"],
      message: `is ${fixed}, but a group in ${zoneCount} zones needs 0 or at least ${zoneCount}`,
      absent: [ZONES],
    };
  }

  const shape = manager.distributionPolicy?.targetShape;
  if (manager.baseInstanceName?.includes("#") && zoneCount > 1 && shape !== "ANY_SINGLE_ZONE") {
    yield {
      path: ["manager", "baseInstanceName"],
      message: "numbers VMs in sequence, which does not work across zones; remove the # part",
      absent: [["manager", "distributionPolicy"]],
    };
  }
  const needsNone = shape === "BALANCED" || shape === "ANY_SINGLE_ZONE";
  if (needsNone && manager.updatePolicy?.instanceRedistributionType === "PROACTIVE") {
    yield { path: REDISTRIBUTION, message: `is PROACTIVE, but targetShape ${shape} needs NONE` };
  }
}
