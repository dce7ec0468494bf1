import { randomBytes } from "node:crypto";
import { type GroupId, type GroupKey, groupKey, locationPath, managerPath } from "../../shared/manifest/group-id.ts";
import type { InstanceSpec, Manifest, Spec } from "../../shared/manifest/types.ts";
import type { Body } from "../../shared/model/compute.ts";

export const MACHINE_TYPE = "e2-micro";
export const DATA_DISK_GB = 10;
/** The VM's metadata item that the config change sets. */
export const CONFIG_KEY = "drover-smoke-config";
const DESCRIPTION = "Made by drover doctor --smoke, and safe to delete once that has ended.";
const LABELS = { "drover-smoke": "true" };

/** The names of all that one run makes. They share a random prefix, so none of them is anybody else's. */
export interface Scratch {
  id: GroupId;
  key: GroupKey;
  /** The first holds the disk. */
  vms: [string, string];
  /** These are paths, from `projects/` on. */
  group: string;
  oldTemplate: string;
  newTemplate: string;
  disk: string;
}

/** What the VMs are made from. */
export interface VmSettings {
  subnet: string;
  network: string;
  image: string;
  imageGb: number;
  shielded: boolean;
}

export function newScratch(project: string, zone: string): Scratch {
  const name = `drover-smoke-${randomBytes(6).toString("hex")}`;
  const id = { project, location: zone, name };
  const templates = `projects/${project}/global/instanceTemplates`;
  return {
    id,
    key: groupKey(id),
    vms: [`${name}-a`, `${name}-b`],
    group: managerPath(id),
    oldTemplate: `${templates}/${name}-v1`,
    newTemplate: `${templates}/${name}-v2`,
    disk: `${locationPath(id)}/disks/${name}-data`,
  };
}

/** The request body of each resource that Drover does not make, by its path. */
export function prerequisites(scratch: Scratch, settings: VmSettings): Map<string, Body> {
  const disk = { description: DESCRIPTION, labels: LABELS, sizeGb: String(DATA_DISK_GB) };
  return new Map([
    [scratch.oldTemplate, template(settings, settings.imageGb)],
    // Another boot disk makes Compute recreate a VM. Only then is its `instance-template` metadata sure to change.
    [scratch.newTemplate, template(settings, settings.imageGb + 1)],
    [scratch.disk, disk],
  ]);
}

/** With no `accessConfigs` a VM has no external IP, and with no `serviceAccounts` no identity. */
function template({ subnet, network, image, shielded }: VmSettings, bootDiskGb: number): Body {
  const initializeParams = { sourceImage: image, diskSizeGb: String(bootDiskGb) };
  return {
    description: DESCRIPTION,
    properties: {
      machineType: MACHINE_TYPE,
      labels: LABELS,
      disks: [{ boot: true, autoDelete: true, initializeParams }],
      networkInterfaces: [{ network, subnetwork: subnet }],
      // Some organizations allow no other kind of VM.
      ...(shielded && {
        shieldedInstanceConfig: { enableSecureBoot: true, enableVtpm: true, enableIntegrityMonitoring: true },
      }),
    },
  };
}

export function configWithDisk({ disk }: Scratch, value: string): InstanceSpec {
  return {
    minimalAction: "REPLACE",
    preservedState: { metadata: { [CONFIG_KEY]: value }, disks: { data: { source: disk, autoDelete: "NEVER" } } },
  };
}

/** It has no health check, which would need a firewall rule in the user's network. */
export function manifestFor(scratch: Scratch, more: Pick<Spec, "management" | "schedules"> = {}): Manifest {
  const [withDisk, other] = scratch.vms;
  return {
    apiVersion: "drover/v1",
    kind: "Group",
    metadata: { ...scratch.id, labels: LABELS },
    spec: {
      manager: {
        description: DESCRIPTION,
        instanceTemplate: scratch.oldTemplate,
        targetSize: scratch.vms.length,
        listManagedInstancesResults: "PAGINATED",
      },
      instances: {
        [withDisk]: configWithDisk(scratch, "first"),
        [other]: { preservedState: { metadata: { [CONFIG_KEY]: "first" } } },
      },
      rollout: { steps: [{ canary: 1 }, { bake: "30s" }] },
      // A Drover that stops hearing commands must not make the group again when the cleanup deletes it.
      management: { policies: ["Observe", "Update", "Delete"] },
      ...more,
    },
  };
}
