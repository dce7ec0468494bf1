import type { InstanceSpec, Manifest, Spec } from "../../shared/manifest/types.ts";

export const PROJECT = "shop-prod";
export const REGION = "us-central1";
export const ZONE = "us-central1-a";

/** Any part of the spec may be given. `manager` is laid over the builder's own, and the other parts replace it. */
export interface GroupOptions extends Spec {
  name?: string;
  project?: string;
  location?: string;
  labels?: Record<string, string>;
  template?: string;
  size?: number;
}

/** A manifest with nothing but what is given. */
export function group(options: GroupOptions): Manifest {
  const { name = "web", project = PROJECT, location = ZONE, labels, template, size, ...spec } = options;
  const manager = { instanceTemplate: template, targetSize: size, ...spec.manager };
  const hasManager = Object.values(manager).some((value) => value !== undefined);
  const manifest = {
    apiVersion: "drover/v1",
    kind: "Group",
    metadata: { name, project, location, labels },
    spec: { ...spec, manager: hasManager ? manager : undefined },
  };
  // Drops undefined fields, so that `rollout: undefined` means a manifest without that block.
  return JSON.parse(JSON.stringify(manifest));
}

/**
 * `web`: regional and stateless, three VMs of `v1` (no size under an autoscaler), with a health check and a rollout
 * of one canary VM, a five-minute bake, half the group and another bake.
 */
export function webGroup(options: GroupOptions = {}): Manifest {
  const hasVersions = options.manager?.versions !== undefined;
  return group({
    name: "web",
    location: REGION,
    template: hasVersions ? undefined : "v1",
    size: options.autoscaler ? undefined : 3,
    rollout: hasVersions ? undefined : { steps: [{ canary: 1 }, { bake: "5m" }, { canary: "50%" }, { bake: "5m" }] },
    ...options,
    manager: { autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 120 }], ...options.manager },
  });
}

export interface DbOptions extends GroupOptions {
  /** Laid over every VM's preserved metadata. */
  metadata?: Record<string, string>;
  /** Laid over every VM's config, such as `{ minimalAction: "RESTART" }`. */
  each?: Omit<InstanceSpec, "preservedState">;
}

/**
 * `db`: zonal and stateful, `size` (three) VMs of `v1` named `db-0` and so on, with a health check and no rollout
 * block. Each has metadata `{ role: "replica" }` and a disk such as `db-data-0`.
 */
export function dbGroup({ size = 3, metadata, each, ...options }: DbOptions = {}): Manifest {
  const name = options.name ?? "db";
  const zone = options.location === REGION ? `zones/${ZONE}/disks/` : "";
  const instances = Array.from({ length: size }, (_, index) => {
    const disks = { data: { source: `${zone}${name}-data-${index}`, mode: "READ_WRITE", autoDelete: "NEVER" } };
    return [`${name}-${index}`, { preservedState: { metadata: { role: "replica", ...metadata }, disks }, ...each }];
  });
  return group({
    name,
    template: "v1",
    instances: Object.fromEntries(instances),
    ...options,
    manager: { autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 120 }], ...options.manager },
  });
}
