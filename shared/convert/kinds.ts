import type { GroupId } from "../manifest/group-id.ts";
import { plainName } from "./values.ts";

export type Role = "manager" | "autoscaler" | "config";

export interface Kind {
  collection: string;
  scope: "global" | "regions" | "zones";
  /** Set for the kinds that become part of a manifest. The rest can only be referred to. */
  role?: Role;
}

const KINDS = new Map<string, Kind>([
  ["instancegroupmanager", { collection: "instanceGroupManagers", scope: "zones", role: "manager" }],
  ["regioninstancegroupmanager", { collection: "instanceGroupManagers", scope: "regions", role: "manager" }],
  ["autoscaler", { collection: "autoscalers", scope: "zones", role: "autoscaler" }],
  ["regionautoscaler", { collection: "autoscalers", scope: "regions", role: "autoscaler" }],
  ["perinstanceconfig", { collection: "perInstanceConfigs", scope: "zones", role: "config" }],
  ["regionperinstanceconfig", { collection: "perInstanceConfigs", scope: "regions", role: "config" }],
  ["instancetemplate", { collection: "instanceTemplates", scope: "global" }],
  ["regioninstancetemplate", { collection: "instanceTemplates", scope: "regions" }],
  ["healthcheck", { collection: "healthChecks", scope: "global" }],
  ["regionhealthcheck", { collection: "healthChecks", scope: "regions" }],
  ["httphealthcheck", { collection: "httpHealthChecks", scope: "global" }],
  ["httpshealthcheck", { collection: "httpsHealthChecks", scope: "global" }],
  ["targetpool", { collection: "targetPools", scope: "regions" }],
  ["resourcepolicy", { collection: "resourcePolicies", scope: "regions" }],
  ["disk", { collection: "disks", scope: "zones" }],
  ["regiondisk", { collection: "disks", scope: "regions" }],
  ["address", { collection: "addresses", scope: "regions" }],
]);

/** `name` is a Compute type without its tool's prefix: `region_autoscaler` or `RegionAutoscaler`. */
export function kindNamed(name: string): Kind | undefined {
  return KINDS.get(name.toLowerCase().replaceAll("_", ""));
}

const LINK_ARGUMENTS = new Map(
  Object.entries({
    instance_template: ["instanceTemplates"],
    health_check: ["healthChecks", "httpHealthChecks", "httpsHealthChecks"],
    target_pools: ["targetPools"],
    workload_policy: ["resourcePolicies"],
    source: ["disks"],
    address: ["addresses"],
    target: ["instanceGroupManagers"],
    instance_group_manager: ["instanceGroupManagers"],
    region_instance_group_manager: ["instanceGroupManagers"],
  }).map(([argument, collections]) => [plainName(argument), collections]),
);

/** The collections that an argument may link to, the usual one first. Empty if it holds no link. */
export function linkedCollections(argument: string): string[] {
  return LINK_ARGUMENTS.get(plainName(argument)) ?? [];
}

/** In a link, a project or location that the input leaves to the provider. The group's own is taken for it. */
export const UNSTATED = "-";

export function linkTo(kind: Kind, { project, location, name }: Partial<GroupId> & { name: string }): string {
  const scope = kind.scope === "global" ? "global" : `${kind.scope}/${location ?? UNSTATED}`;
  return `projects/${project ?? UNSTATED}/${scope}/${kind.collection}/${name}`;
}

/** What a link, or a bare name, says about where its resource is. */
export function placeIn(link: string | undefined): Partial<GroupId> {
  const stated = (pattern: RegExp): string | undefined => {
    const found = pattern.exec(link ?? "")?.[1];
    return found === UNSTATED ? undefined : found;
  };
  return {
    project: stated(/(?:^|\/)projects\/([^/]+)/),
    location: stated(/(?:^|\/)(?:zones|regions)\/([^/]+)/),
    name: stated(/([^/]+)$/),
  };
}
