import type { Autoscaler, Manager } from "../../model/compute.ts";
import { digest } from "../../model/digest.ts";

/** The server may list a group's zones in any order. */
export function tidyManager(manager: Manager): Manager {
  const zones = manager.distributionPolicy?.zones?.toSorted((a, b) => (a.zone < b.zone ? -1 : 1));
  return zones ? { ...manager, distributionPolicy: { ...manager.distributionPolicy, zones } } : manager;
}

/** Equal for a group read alone and for the same group in a project-wide list. */
export function listingDigest(manager: Manager | undefined, autoscaler: Autoscaler | undefined): string {
  const { name, description, autoscalingPolicy, statusDetails } = autoscaler ?? {};
  return digest([manager && tidyManager(manager), name, description, autoscalingPolicy, statusDetails]);
}
