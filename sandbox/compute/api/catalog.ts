import { notFound } from "../core/errors.ts";
import {
  linkTo,
  pathOf,
  projectNumber,
  type Ref,
  regionOf,
  scopeAt,
  scopeField,
  scopePath,
  urlOf,
} from "../core/links.ts";
import { isMachineType } from "../core/machine-types.ts";
import { defaultNetwork } from "../core/resource-defaults.ts";
import type { Json } from "../core/types.ts";
import { listedRegions, zonesOf } from "../core/zones.ts";
import type { Call, Routes } from "./call.ts";
import { itemsFor, listOf } from "./listing.ts";

// What gcloud and Terraform look up on the way to a group. Only subnets can be added to it.

function entry(kind: string, ref: Ref, fields: Json): Json {
  const creationTimestamp = "2020-01-01T00:00:00.000-08:00";
  const id = projectNumber(pathOf(ref));
  return { kind: `compute#${kind}`, id, creationTimestamp, name: ref.name, selfLink: linkTo(ref), ...fields };
}

function place(ref: Ref): Json {
  const linkOf = (location: string): string => urlOf(scopePath(scopeAt(ref.project, location)));
  const common = { status: "UP", description: ref.name, selfLink: linkOf(ref.name) };
  if (ref.collection === "regions") return entry("region", ref, { ...common, zones: zonesOf(ref.name).map(linkOf) });
  return entry("zone", ref, { ...common, region: linkOf(regionOf(scopeAt(ref.project, ref.name))) });
}

function listPlaces(call: Call, kind: string, names: string[]): Json {
  const places = names.map((name) => ({ ref: { ...call.ref, name } }));
  return listOf(call, kind, places, ({ ref }) => place(ref));
}

function machineType({ ref }: Call): Json {
  if (!isMachineType(ref.name)) throw notFound(pathOf(ref));
  return entry("machineType", ref, { zone: ref.location, guestCpus: 2, memoryMb: 2048 });
}

function subnetwork({ world }: Call, ref: Ref): Json {
  const created = world.resources.of("subnetworks").get(ref);
  const fields = { ...scopeField(ref), network: defaultNetwork(ref.project), ipCidrRange: "10.128.0.0/9" };
  return created?.body ?? entry("subnetwork", ref, { ...fields, purpose: "PRIVATE" });
}

/** A project has the default network, with a subnet in every region, until it is given a subnet of its own. */
function listSubnetworks(call: Call): Json {
  const created = call.world.resources.of("subnetworks");
  const isCustom = call.aggregated || created.inProject(call.ref.project).length > 0;
  const items = isCustom ? itemsFor(call, created) : [{ ref: { ...call.ref, name: "default" } }];
  return listOf(call, "subnetwork", items, ({ ref }) => subnetwork(call, ref));
}

export const catalogRoutes: Routes = {
  "GET project": ({ ref: { project } }) => ({
    kind: "compute#project",
    id: projectNumber(project),
    name: project,
    selfLink: urlOf(`projects/${project}`),
    commonInstanceMetadata: { kind: "compute#metadata" },
    defaultServiceAccount: `${projectNumber(project)}-compute@developer.gserviceaccount.com`,
    defaultNetworkTier: "PREMIUM",
  }),
  "GET regions": (call) => listPlaces(call, "region", listedRegions),
  "GET zones": (call) => listPlaces(call, "zone", listedRegions.flatMap(zonesOf)),
  "GET regions/*": ({ ref }) => place(ref),
  "GET zones/*": ({ ref }) => place(ref),
  "GET networks/*": ({ ref }) => entry("network", ref, { autoCreateSubnetworks: true }),
  "GET subnetworks": listSubnetworks,
  "GET subnetworks/*": (call) => subnetwork(call, call.ref),
  "GET machineTypes/*": machineType,
  "GET diskTypes/*": ({ ref }) => entry("diskType", ref, scopeField(ref)),
};
