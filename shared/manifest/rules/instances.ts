import { type GroupId, isZone, regionOf } from "../group-id.ts";
import { parseLink } from "../parse-link.ts";
import type { Path } from "../problems.ts";
import type { InstanceSpec, PreservedDisk, Spec } from "../types.ts";
import { ADDRESS_KINDS, claimsOf, clashes, clashMessage } from "./claims.ts";
import { actionOrder, exactlyOne, type Findings, repeats } from "./finding.ts";
import { inRegion, listedZones, ZONES } from "./location.ts";

export function* instanceFindings(spec: Spec, group: GroupId): Findings {
  const zones = listedZones(spec.manager);
  const groupMetadata = spec.manager?.allInstancesConfig?.properties?.metadata ?? {};

  for (const [vm, instance] of Object.entries(spec.instances ?? {})) {
    const state = ["instances", vm, "preservedState"];
    yield* actionOrder(instance, ["instances", vm]);
    yield* addressFindings(instance, group.location, state);
    if (group.location) yield* diskFindings(instance.preservedState?.disks ?? {}, group.location, zones, state);
    for (const key of Object.keys(instance.preservedState?.metadata ?? {})) {
      if (!Object.hasOwn(groupMetadata, key)) continue;
      const message = "is also set in manager.allInstancesConfig; set it in only one of the two";
      yield { path: [...state, "metadata", key], message };
    }
  }
  for (const [claim, earlier] of clashes(claimsOf(spec, group))) {
    yield { path: claim.path, message: clashMessage(claim, earlier.vm) };
  }
  yield* repeats(spec.disruption?.order ?? [], (index) => ["disruption", "order", index]);
}

function* addressFindings({ preservedState }: InstanceSpec, location: string, state: Path): Findings {
  for (const kind of ADDRESS_KINDS) {
    for (const [nic, { ipAddress }] of Object.entries(preservedState?.[kind] ?? {})) {
      const path = [...state, kind, nic, "ipAddress"];
      yield* exactlyOne(ipAddress, ["address", "literal"], path);
      if (location) yield* inRegion(ipAddress?.address, location, [...path, "address"]);
    }
  }
}

function* diskFindings(disks: Record<string, PreservedDisk>, location: string, zones: string[], state: Path): Findings {
  let vmZone = isZone(location) ? location : undefined;
  for (const [device, { source, mode, autoDelete }] of Object.entries(disks)) {
    if (mode === "READ_ONLY" && autoDelete === "ON_PERMANENT_INSTANCE_DELETION") {
      const message = "must be NEVER for a READ_ONLY disk, which other VMs may be using";
      yield { path: [...state, "disks", device, "autoDelete"], message };
    }

    const path = [...state, "disks", device, "source"];
    const { scope, location: home, name } = parseLink(source) ?? {};
    if (home === undefined) {
      if (isZone(location)) continue;
      yield { path, message: `has no zone, which a regional group needs to find it; write zones/ZONE/disks/${name}` };
    } else if (scope === "regions" || regionOf(home) !== regionOf(location)) {
      yield* inRegion(source, location, path);
    } else if (vmZone !== undefined && home !== vmZone) {
      const neighbour = isZone(location) ? "the group" : "another disk of this VM";
      yield {
        path,
        message: `is in ${home}, but ${neighbour} is in ${vmZone}; a VM can use only disks in its own zone`,
      };
    } else if (zones.length > 0 && !zones.includes(home)) {
      yield { path, message: `is in ${home}, which is not among manager.distributionPolicy.zones`, absent: [ZONES] };
    } else {
      vmZone = home;
    }
  }
}
