import type { IpAddresses } from "./ip-addresses.ts";
import { isObject, mergePatch, objectsIn } from "./json.ts";
import { linkTo, parseLink, type Ref, scopeAt } from "./links.ts";
import type { Random } from "./random.ts";
import type { Json, TemplateOptions } from "./types.ts";

/** A template nobody described. Its boot image is its own, so moving to or from it replaces a VM. */
export function templateResource(name: string, { labels, properties }: TemplateOptions = {}): Json {
  const initializeParams = { sourceImage: `projects/sandbox-images/global/images/${name}` };
  const defaults = {
    machineType: "e2-small",
    disks: [{ boot: true, autoDelete: true, initializeParams }],
    networkInterfaces: [{ network: "global/networks/default" }],
  };
  return { properties: mergePatch({ ...defaults, ...properties }, labels ? { labels } : {}) };
}

function templateDefaults(ref: Ref, body: Json, random: Random): Json {
  const properties = isObject(body.properties) ? body.properties : {};
  const disks = objectsIn(properties.disks).map((disk, index) => ({
    kind: "compute#attachedDisk",
    type: "PERSISTENT",
    mode: "READ_WRITE",
    deviceName: `persistent-disk-${index}`,
    index,
    ...disk,
  }));
  const networkInterfaces = objectsIn(properties.networkInterfaces).map((nic, index) => ({
    kind: "compute#networkInterface",
    name: `nic${index}`,
    ...nic,
    network: linkTo(parseLink(String(nic.network ?? "global/networks/default"), "networks", ref.project)),
  }));
  const defaults = {
    metadata: { kind: "compute#metadata", fingerprint: random.fingerprint() },
    scheduling: {
      automaticRestart: true,
      onHostMaintenance: "MIGRATE",
      preemptible: false,
      provisioningModel: "STANDARD",
    },
  };
  return { description: "", ...body, properties: mergePatch(defaults, { ...properties, disks, networkInterfaces }) };
}

function healthCheckDefaults(_ref: Ref, body: Json): Json {
  const probe = `${String(body.type ?? "HTTP").toLowerCase()}HealthCheck`;
  const defaults = {
    type: "HTTP",
    checkIntervalSec: 5,
    timeoutSec: 5,
    healthyThreshold: 2,
    unhealthyThreshold: 2,
    [probe]: { port: 80, proxyHeader: "NONE", ...(probe.startsWith("http") && { requestPath: "/" }) },
  };
  return mergePatch(defaults, body);
}

function diskDefaults(ref: Ref, body: Json, random: Random): Json {
  const type = linkTo({
    ...ref,
    collection: "diskTypes",
    name: String(body.type ?? "pd-standard").replace(/.*\//, ""),
  });
  return {
    physicalBlockSizeBytes: "4096",
    labelFingerprint: random.fingerprint(),
    ...body,
    sizeGb: String(body.sizeGb ?? 10),
    status: "READY",
    type,
  };
}

function imageDefaults(_ref: Ref, body: Json): Json {
  const defaults = { sourceType: "RAW", guestOsFeatures: [{ type: "UEFI_COMPATIBLE" }] };
  return { ...defaults, ...body, diskSizeGb: String(body.diskSizeGb ?? 10), status: "READY" };
}

function addressDefaults(_ref: Ref, body: Json, random: Random, addresses: IpAddresses): Json {
  const address = addresses.next(body.addressType === "INTERNAL");
  const labelFingerprint = random.fingerprint();
  return { addressType: "EXTERNAL", networkTier: "PREMIUM", address, labelFingerprint, ...body, status: "RESERVED" };
}

interface Collection {
  kind: string;
  /** What a resource that exists only because it was named looks like. Absent if it has to be created. */
  implied?: (name: string) => Json;
  withDefaults?: (ref: Ref, body: Json, random: Random, addresses: IpAddresses) => Json;
}

/** The collections that are stored but have no behaviour of their own. */
export const collections: Record<string, Collection> = {
  instanceTemplates: { kind: "instanceTemplate", implied: templateResource, withDefaults: templateDefaults },
  healthChecks: {
    kind: "healthCheck",
    // One that nobody set up outlasts the default boot, so that a manifest with no initial delay does not loop.
    implied: () => ({ checkIntervalSec: 10, unhealthyThreshold: 4 }),
    withDefaults: healthCheckDefaults,
  },
  disks: { kind: "disk", implied: () => ({}), withDefaults: diskDefaults },
  addresses: { kind: "address", implied: () => ({ addressType: "INTERNAL" }), withDefaults: addressDefaults },
  images: { kind: "image", withDefaults: imageDefaults },
  targetPools: { kind: "targetPool", implied: () => ({ sessionAffinity: "NONE" }) },
  backendServices: { kind: "backendService" },
  subnetworks: { kind: "subnetwork" },
};

export function defaultNetwork(project: string): string {
  return linkTo({ ...scopeAt(project, "global"), collection: "networks", name: "default" });
}
