import type { Manager } from "./compute.ts";

/** Whether Compute recreates a VM that has stopped or gone. */
export function repairsFailures({ instanceLifecyclePolicy }: Manager): boolean {
  return instanceLifecyclePolicy?.defaultActionOnFailure !== "DO_NOTHING";
}

/** Whether Compute would recreate a VM that fails the group's health check. */
export function repairsIllHealth(manager: Manager): boolean {
  const action = manager.instanceLifecyclePolicy?.onFailedHealthCheck;
  return action === "REPAIR" || (action !== "DO_NOTHING" && repairsFailures(manager));
}

/** A repair changes the group's `currentActions`, so a project-wide list shows it. A VM that is left sick does not. */
export function repairsEveryFault(manager: Manager): boolean {
  const hasHealthCheck = manager.autoHealingPolicies?.some((policy) => policy.healthCheck);
  return repairsFailures(manager) && (!hasHealthCheck || repairsIllHealth(manager));
}
