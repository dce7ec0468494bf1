/**
 * What Compute Engine fills in for a field that was not sent, by dotted path; `*` stands for a map key.
 * A field that leaves the manifest returns to its value here, and import leaves these values out.
 */
export function serverDefaults(zoneCount: number): Record<string, unknown> {
  return {
    "manager.targetStoppedSize": 0,
    "manager.targetSuspendedSize": 0,
    "manager.targetSizePolicy.mode": "INDIVIDUAL",
    "manager.listManagedInstancesResults": "PAGELESS",
    "manager.updatePolicy.type": "OPPORTUNISTIC",
    "manager.updatePolicy.minimalAction": "REPLACE",
    "manager.updatePolicy.replacementMethod": "SUBSTITUTE",
    "manager.updatePolicy.instanceRedistributionType": "PROACTIVE",
    "manager.updatePolicy.maxSurge": { fixed: zoneCount },
    "manager.updatePolicy.maxUnavailable": { fixed: zoneCount },
    "manager.standbyPolicy.mode": "MANUAL",
    "manager.standbyPolicy.initialDelaySec": 0,
    "manager.instanceLifecyclePolicy.forceUpdateOnRepair": "NO",
    "manager.instanceLifecyclePolicy.defaultActionOnFailure": "REPAIR",
    "manager.instanceLifecyclePolicy.onFailedHealthCheck": "DEFAULT_ACTION",
    "manager.instanceLifecyclePolicy.onRepair.allowChangingZone": "NO",
    "manager.distributionPolicy.targetShape": "EVEN",
    "manager.statefulPolicy.preservedState.*.*.autoDelete": "NEVER",
    "autoscaler.autoscalingPolicy.mode": "ON",
    "autoscaler.autoscalingPolicy.coolDownPeriodSec": 60,
    "autoscaler.autoscalingPolicy.stabilizationPeriodSec": 600,
    "autoscaler.autoscalingPolicy.cpuUtilization.utilizationTarget": 0.6,
    "autoscaler.autoscalingPolicy.cpuUtilization.predictiveMethod": "NONE",
    "autoscaler.autoscalingPolicy.loadBalancingUtilization.utilizationTarget": 0.8,
    "autoscaler.autoscalingPolicy.scalingSchedules.*.timeZone": "UTC",
    "autoscaler.autoscalingPolicy.scalingSchedules.*.disabled": false,
    "preservedState.disks.*.mode": "READ_WRITE",
    "preservedState.*.*.autoDelete": "NEVER",
  };
}

export function matchesPath(pattern: string, path: string): boolean {
  // Every pass asks this of every field, and most differ before the first wildcard.
  const wildcard = pattern.indexOf("*");
  if (wildcard < 0) return pattern === path;
  if (!path.startsWith(pattern.slice(0, wildcard))) return false;
  const wanted = pattern.split(".");
  const parts = path.split(".");
  return wanted.length === parts.length && wanted.every((part, index) => part === "*" || part === parts[index]);
}

export function serverDefault(path: string, zoneCount: number): unknown {
  return Object.entries(serverDefaults(zoneCount)).find(([pattern]) => matchesPath(pattern, path))?.[1];
}
