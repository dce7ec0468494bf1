import { objectsIn } from "../core/json.ts";
import { parseLink } from "../core/links.ts";
import type { Resource } from "../core/resources.ts";
import type { Group } from "./group.ts";
import { type Instance, isLeaving, isServing, type Vm } from "./vm.ts";

export function healthCheckOf(group: Group): string | undefined {
  return group.spec.autoHealingPolicies?.[0]?.healthCheck;
}

export function watchesHealth(group: Group): boolean {
  return healthCheckOf(group) !== undefined;
}

export function repairsFailures(group: Group): boolean {
  return group.spec.instanceLifecyclePolicy.defaultActionOnFailure !== "DO_NOTHING";
}

export function autoheals(group: Group): boolean {
  const { onFailedHealthCheck } = group.spec.instanceLifecyclePolicy;
  if (!watchesHealth(group) || onFailedHealthCheck === "DO_NOTHING") return false;
  return onFailedHealthCheck === "REPAIR" || repairsFailures(group);
}

/** When autohealing gives up on the instance: enough failed probes after the initial delay. Infinity for never. */
export function repairDueAt(group: Group, { unhealthySince, startedAt = 0 }: Instance): number {
  const link = healthCheckOf(group);
  if (!link || unhealthySince === undefined || !autoheals(group)) return Number.POSITIVE_INFINITY;
  const check = group.world.resources.of("healthChecks").get(parseLink(link, "healthChecks", ""))?.body;
  const detectionSeconds = Number(check?.checkIntervalSec ?? 5) * Number(check?.unhealthyThreshold ?? 2);
  const delaySeconds = group.spec.autoHealingPolicies?.[0]?.initialDelaySec ?? 0;
  return Math.max(unhealthySince, startedAt + delaySeconds * 1000) + detectionSeconds * 1000;
}

/** For an instance that begins to run. A restart does not interrupt monitoring. */
export function scheduleMonitoring({ world }: Group, instance: Instance): void {
  const { seconds = 0, verifySeconds = 0 } = world.faults.all("health-delay").at(-1) ?? {};
  const beginsAt = world.clock.now + seconds * 1000;
  instance.monitoring ??= { beginsAt, passesAt: beginsAt + verifySeconds * 1000 };
}

export function hasHealthSignal({ group, instance }: Vm): boolean {
  const from = Math.max(group.signalLostUntil, instance?.monitoring?.beginsAt ?? 0);
  return instance?.status === "RUNNING" && group.world.clock.now >= from;
}

export function passesHealthCheck(vm: Vm): boolean {
  return hasHealthSignal(vm) && isServing(vm) && vm.group.world.clock.now >= (vm.instance?.monitoring?.passesAt ?? 0);
}

/** When the health of a running instance next changes by itself. Infinity for never. */
export function nextHealthChangeAt(group: Group, { bootedAt, monitoring }: Instance): number {
  const times = [bootedAt, group.signalLostUntil, monitoring?.beginsAt ?? 0, monitoring?.passesAt ?? 0];
  return Math.min(...times.filter((time) => time > group.world.clock.now));
}

export function detailedHealth(vm: Vm): string {
  const { instance } = vm;
  if (!instance || !hasHealthSignal(vm)) return "UNKNOWN";
  if (passesHealthCheck(vm)) return isLeaving(vm) ? "DRAINING" : "HEALTHY";
  // Nothing answers the probe until the VM has booted.
  return instance.crashed || vm.group.world.clock.now < instance.bootedAt ? "TIMEOUT" : "UNHEALTHY";
}

export function backendServicesOf(group: Group): Resource[] {
  const services = group.world.resources.of("backendServices").inProject(group.ref.project);
  return services.filter((service) => hasBackend(service, group));
}

export function hasBackend(service: Resource, group: Group): boolean {
  const { location, name } = group.ref;
  return objectsIn(service.body.backends).some((backend) =>
    String(backend.group).endsWith(`/${location}/instanceGroups/${name}`),
  );
}
