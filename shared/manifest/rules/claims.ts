import type { GroupId } from "../group-id.ts";
import { resourcePath } from "../links.ts";
import { type Path, printable } from "../problems.ts";
import type { Spec } from "../types.ts";

/** One VM's hold on a disk or an address. */
export interface Claim {
  resource: string;
  readOnly: boolean;
  /** An internal IP written out means something only within one network, which the manifest does not name. */
  withinGroup: boolean;
  vm: string;
  path: Path;
}

export const ADDRESS_KINDS = ["internalIPs", "externalIPs"] as const;

export function* claimsOf({ instances }: Spec, group: GroupId): Generator<Claim> {
  for (const [vm, { preservedState = {} }] of Object.entries(instances ?? {})) {
    const claim = (resource: string, ...path: Path): Claim => ({
      resource,
      readOnly: false,
      withinGroup: false,
      vm,
      path: ["instances", vm, "preservedState", ...path],
    });
    for (const [device, { source, mode }] of Object.entries(preservedState.disks ?? {})) {
      yield {
        ...claim(resourcePath("disks", source, group), "disks", device, "source"),
        readOnly: mode === "READ_ONLY",
      };
    }
    for (const kind of ADDRESS_KINDS) {
      for (const [nic, { ipAddress: { address, literal } = {} }] of Object.entries(preservedState[kind] ?? {})) {
        const path = [kind, nic, "ipAddress"];
        if (address) yield claim(resourcePath("addresses", address, group), ...path, "address");
        if (literal) yield { ...claim(literal, ...path, "literal"), withinGroup: kind === "internalIPs" };
      }
    }
  }
}

/** Pairs each claim with an earlier one that it cannot stand beside. */
export function* clashes<Held extends Claim>(claims: Iterable<Held>): Generator<[claim: Held, earlier: Held]> {
  const holders = new Map<string, Held>();
  for (const claim of claims) {
    const earlier = holders.get(claim.resource);
    if (earlier && !(earlier.readOnly && claim.readOnly)) yield [claim, earlier];
    if (!earlier || (earlier.readOnly && !claim.readOnly)) holders.set(claim.resource, claim);
  }
}

export function clashMessage({ resource }: Claim, holder: string): string {
  const fix = resource.includes("/disks/")
    ? "a disk can be shared only if every mode is READ_ONLY"
    : "give each its own";
  return `is ${printable(resource, 200)}, which ${holder} already has; ${fix}`;
}
