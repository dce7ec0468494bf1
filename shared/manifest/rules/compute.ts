import { type GroupId, isZone } from "../group-id.ts";
import { nameOf, resourcePath, sameResource } from "../links.ts";
import { RESOURCE_NAME } from "../names.ts";
import { show } from "../problems.ts";
import type { ManagerSpec, Spec } from "../types.ts";
import { ADDRESS_KINDS } from "./claims.ts";
import type { Finding, Findings } from "./finding.ts";
import { amountOf, UPDATE_POLICY } from "./manager.ts";

const MAX_NUMBERED_BASE_LENGTH = 52;

/**
 * What Compute refuses to be given, but an existing group may hold. So these do not make a manifest invalid:
 * they are judged against the live group. Paths are relative to `spec`, and no two messages are alike.
 */
export function computeFindings(spec: Spec, group: GroupId): Finding[] {
  const { manager = {} } = spec;
  return [
    ...flexibilityFindings(spec, group),
    ...bulkFindings(spec, group),
    ...valueFindings(manager),
    ...twinVersions(manager, group),
    ...ipv6(spec),
  ];
}

export function isBulk(manager: ManagerSpec | undefined): boolean {
  return manager?.targetSizePolicy?.mode === "BULK";
}

function isEvenRegion(manager: ManagerSpec, { location }: GroupId): boolean {
  return !isZone(location) && (manager.distributionPolicy?.targetShape ?? "EVEN") === "EVEN";
}

/** What stops or suspends VMs, in words. */
function standbyIn({ manager, schedules = [] }: Spec): string[] {
  const pools = (["targetStoppedSize", "targetSuspendedSize"] as const).filter((pool) => manager?.[pool]);
  const sleepers = schedules.filter(({ standby, disabled }) => standby && !disabled);
  return [...pools.map((pool) => `manager.${pool}`), ...sleepers.map(({ name }) => `standby from schedule ${name}`)];
}

function* flexibilityFindings(spec: Spec, group: GroupId): Findings {
  const { manager = {} } = spec;
  const selections = Object.entries(manager.instanceFlexibilityPolicy?.instanceSelections ?? {});
  if (selections.length === 0) return;
  const path = ["manager", "instanceFlexibilityPolicy"];
  for (const [name, { machineTypes = [] }] of selections) {
    if (machineTypes.length === 0) yield { path, message: `has no machineTypes in ${name}; name at least one` };
  }
  if (isZone(group.location)) yield { path, message: "needs a regional group; remove it, or set location to a region" };
  if (isEvenRegion(manager, group)) {
    const fix = "set manager.distributionPolicy.targetShape to BALANCED, ANY or ANY_SINGLE_ZONE";
    yield { path, message: `does not work with targetShape EVEN, which is the default; ${fix}` };
  }
  if (manager.updatePolicy?.type === "PROACTIVE") {
    yield { path, message: "does not work with PROACTIVE updates; set manager.updatePolicy.type to OPPORTUNISTIC" };
  }
  for (const standby of standbyIn(spec)) yield { path, message: `does not work with standby VMs; remove ${standby}` };
}

function* bulkFindings(spec: Spec, group: GroupId): Findings {
  const { manager = {}, autoscaler } = spec;
  if (!isBulk(manager)) return;
  const excludes = (what: string, fix: string): Finding => ({
    path: ["manager", "targetSizePolicy", "mode"],
    message: `is BULK, which does not work with ${what}; ${fix}`,
  });
  if (autoscaler) yield excludes("an autoscaler", "remove one of the two");
  if (isEvenRegion(manager, group)) {
    yield excludes("targetShape EVEN, the default", "set another manager.distributionPolicy.targetShape");
  }
  if ((manager.versions?.length ?? 0) > 1) yield excludes("two versions", "use instanceTemplate with a rollout");
  for (const standby of standbyIn(spec)) yield excludes("standby VMs", `remove ${standby}`);
  for (const name of regrowingSchedules(spec)) {
    yield excludes(`the size of schedule ${name}`, "such a group grows only from 0, so schedule size 0 or remove it");
  }
}

/** Those that make the group grow from above 0, as their window opens or as it closes. */
function regrowingSchedules({ manager, schedules = [] }: Spec): string[] {
  const usual = manager?.targetSize ?? 0;
  if (usual === 0) return [];
  const resizing = schedules.filter(({ standby, disabled }) => !standby && !disabled);
  return resizing.filter(({ size, min = 0 }) => (size && size !== usual) || min > usual).map(({ name }) => name);
}

function* valueFindings({ updatePolicy, namedPorts = [], baseInstanceName = "" }: ManagerSpec): Findings {
  if (updatePolicy?.minimalAction === "RESTART" && amountOf(updatePolicy.maxUnavailable) === 0) {
    const message = "is 0, but minimalAction RESTART takes each VM down where it stands; raise it";
    yield { path: [...UPDATE_POLICY, "maxUnavailable"], message };
  }
  for (const [index, { name }] of namedPorts.entries()) {
    // RFC 1035 allows capitals, and groups have been made with them.
    if (RESOURCE_NAME.test(name.toLowerCase())) continue;
    const rule = "letters, digits and inner hyphens (RFC 1035)";
    yield { path: ["manager", "namedPorts", index, "name"], message: `is ${show(name)}, but it may hold only ${rule}` };
  }
  const length = baseInstanceName.indexOf("-#");
  if (length > MAX_NUMBERED_BASE_LENGTH) {
    const message = `has ${length} characters before -#, but at most ${MAX_NUMBERED_BASE_LENGTH} are allowed; shorten it`;
    yield { path: ["manager", "baseInstanceName"], message };
  }
}

function* twinVersions({ versions = [] }: ManagerSpec, group: GroupId): Findings {
  const [first, second] = versions.map((one) => resourcePath("instanceTemplates", one.instanceTemplate, group));
  if (!second || !sameResource(first, second)) return;
  const message = `names ${nameOf(second)} twice, but each version needs its own template; keep one`;
  yield { path: ["manager", "versions"], message };
}

function* ipv6({ instances = {} }: Spec): Findings {
  for (const [vm, { preservedState }] of Object.entries(instances)) {
    for (const kind of ADDRESS_KINDS) {
      for (const [nic, { ipAddress }] of Object.entries(preservedState?.[kind] ?? {})) {
        if (!ipAddress?.literal?.includes(":")) continue;
        const path = ["instances", vm, "preservedState", kind, nic, "ipAddress", "literal"];
        yield { path, message: `is ${ipAddress.literal}, but a VM can keep only IPv4 addresses` };
      }
    }
  }
}

/** The size of both standby pools together. */
export function placesInStandby(
  manager: Pick<ManagerSpec, "targetStoppedSize" | "targetSuspendedSize"> | undefined,
): number {
  return (manager?.targetStoppedSize ?? 0) + (manager?.targetSuspendedSize ?? 0);
}
