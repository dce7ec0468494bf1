// One file of the library for each service, loaded on first use: its root takes seconds to import. The casts keep
// the compiler from reading 32 MB of declarations, and the bundler still sees the names.

/** By the scope and collection in a request's path. */
export const COMPUTE_CLIENTS: Record<string, () => Promise<Record<string, unknown>>> = {
  "zones/instanceGroupManagers": () =>
    import("@google-cloud/compute/build/src/v1/instance_group_managers_client.js" as string),
  "regions/instanceGroupManagers": () =>
    import("@google-cloud/compute/build/src/v1/region_instance_group_managers_client.js" as string),
  "zones/autoscalers": () => import("@google-cloud/compute/build/src/v1/autoscalers_client.js" as string),
  "regions/autoscalers": () => import("@google-cloud/compute/build/src/v1/region_autoscalers_client.js" as string),
  "zones/instanceGroups": () => import("@google-cloud/compute/build/src/v1/instance_groups_client.js" as string),
  "regions/instanceGroups": () =>
    import("@google-cloud/compute/build/src/v1/region_instance_groups_client.js" as string),
  "zones/instances": () => import("@google-cloud/compute/build/src/v1/instances_client.js" as string),
  "global/instanceTemplates": () => import("@google-cloud/compute/build/src/v1/instance_templates_client.js" as string),
  "regions/instanceTemplates": () =>
    import("@google-cloud/compute/build/src/v1/region_instance_templates_client.js" as string),
  "global/backendServices": () => import("@google-cloud/compute/build/src/v1/backend_services_client.js" as string),
  "regions/backendServices": () =>
    import("@google-cloud/compute/build/src/v1/region_backend_services_client.js" as string),
};

/** The key in `COMPUTE_CLIENTS` that would serve a path. Aggregated lists belong to the zonal services. */
export function clientKey(path: string): string {
  const [, , , , , scope, first, second] = path.split("/");
  if (scope === "aggregated") return `zones/${first}`;
  return `${scope}/${scope === "global" ? first : second}`;
}
