import { nameOf, zoneOf } from "../../manifest/links.ts";
import { type Claim, claimsOf, clashMessage } from "../../manifest/rules/claims.ts";
import type { PreservedState } from "../../manifest/types.ts";
import type { Cause } from "../../model/cause.ts";
import { removalOf } from "../../model/intent.ts";
import { own } from "../../model/own.ts";
import type { Facts } from "../group/facts.ts";
import type { Assessment } from "./assess.ts";

/** Finds what the live group has against a config. What a manifest has against itself is found when it is read. */
export function conflictFinder(facts: Facts): (assessment: Assessment) => Cause | undefined {
  let holders: Map<string, Claim> | undefined;
  return (assessment) => {
    if (assessment.removal) return undefined;
    holders ??= holdersOutsideManifest(facts);
    return misplacedDisk(facts, assessment) ?? groupWideKey(facts, assessment) ?? taken(facts, assessment, holders);
  };
}

/** A zonal disk can only be attached in its own zone. */
function misplacedDisk({ manager }: Facts, { name, vm, state }: Assessment): Cause | undefined {
  const zones = vm ? [vm.zone] : manager?.distributionPolicy?.zones?.map(({ zone }) => nameOf(zone));
  for (const [device, { source }] of Object.entries(state.disks ?? {})) {
    const zone = zoneOf(source);
    if (!zones || !zone || zones.includes(zone)) continue;
    const where = `${vm ? name : "the group"} runs in ${zones.toSorted().join(", ")}`;
    const message = `spec.instances.${name}.preservedState.disks.${device} is in ${zone}, but ${where}; use a disk there`;
    return { reason: "DiskInAnotherZone", message };
  }
  return undefined;
}

function groupWideKey({ manager, record }: Facts, { name, state }: Assessment): Cause | undefined {
  const groupWide = manager?.allInstancesConfig?.properties?.metadata;
  // A key that the manifest has dropped from there is cleared before any config is written.
  const isGoing = (key: string): boolean =>
    record.intent.retired.some((path) =>
      `manager.allInstancesConfig.properties.metadata.${key}.`.startsWith(`${path}.`),
    );
  const key = Object.keys(state.metadata ?? {}).find((one) => own(groupWide, one) !== undefined && !isGoing(one));
  if (key === undefined) return undefined;
  const message = `spec.instances.${name}.preservedState.metadata.${key} is also in the group's all-instances config; set it in only one of the two`;
  return { reason: "KeySetTwice", message };
}

function taken(facts: Facts, { name, state }: Assessment, holders: Map<string, Claim>): Cause | undefined {
  for (const claim of holders.size > 0 ? claimsIn(facts, name, state) : []) {
    const holder = holders.get(claim.resource);
    if (!holder || (holder.readOnly && claim.readOnly)) continue;
    return { reason: "AlreadyInUse", message: `spec.${claim.path.join(".")} ${clashMessage(claim, holder.vm)}` };
  }
  return undefined;
}

/** What the VMs hold that no config of Drover's is going to take from them. */
function holdersOutsideManifest(facts: Facts): Map<string, Claim> {
  const outside = facts.vms.filter(({ name, pool }) => {
    const intent = own(facts.record.intent.instances, name);
    return pool !== "leaving" && (!intent || removalOf(intent) === "removeStateLater");
  });
  const claims = outside.flatMap(({ name, appliedState }) => claimsIn(facts, name, appliedState));
  return new Map(claims.map((claim) => [claim.resource, claim]));
}

function claimsIn({ group }: Facts, name: string, preservedState: PreservedState | undefined): Claim[] {
  return [...claimsOf({ instances: { [name]: { preservedState } } }, group)];
}
