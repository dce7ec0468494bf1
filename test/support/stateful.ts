import { describe } from "vitest";
import { defaultSwitches, flippedSwitches } from "../../sandbox/compute/core/switches.ts";
import { planApply } from "../../shared/engine/groups/plan.ts";
import type { InstanceSpec, Manifest } from "../../shared/manifest/types.ts";
import { type Cloud, type CloudOptions, keyOf, sandboxWith } from "./cloud.ts";

type Start = (manifests?: Manifest | Manifest[], options?: CloudOptions) => Promise<Cloud>;

/** Runs the suite under each answer to what is not known about Compute. `start` stands in for `sandboxWith`. */
export function describeBothWays(title: string, suite: (start: Start) => void): void {
  describe.each([
    ["default", defaultSwitches],
    ["flipped", flippedSwitches],
  ])(`${title}, with %s switches`, (_, switches) => {
    suite((manifests, options) => sandboxWith(manifests, { switches, ...options }));
  });
}

export const DRAIN = "https://ops.example.com/drain";
export const CAUGHT_UP = "https://ops.example.com/caught-up";
export const DESTROY = { allowDestroy: true };
export const DOOMED = "ON_PERMANENT_INSTANCE_DELETION";

export async function planOf(cloud: Cloud, manifest: Manifest, flags: { allowDestroy?: boolean } = {}) {
  const stored = await cloud.world.store.load(keyOf(manifest));
  return planApply(cloud.world.ports.compute, stored?.record, manifest, { now: cloud.now, ...flags });
}

/** The manifest with some instances replaced, or dropped where the value is undefined. */
export function withInstances(manifest: Manifest, changes: Record<string, InstanceSpec | undefined>): Manifest {
  const instances = { ...manifest.spec.instances, ...changes };
  return JSON.parse(JSON.stringify({ ...manifest, spec: { ...manifest.spec, instances } }));
}

export function namesIn(cloud: Cloud, group: string): string[] {
  return cloud
    .vms(group)
    .map(({ name }) => name)
    .sort();
}

/** Such as `["restarted db-2", "restarted db-1"]`. */
export function story(cloud: Cloud, group: string): string[] {
  return cloud.vmLog(group).map(({ kind, vm }) => `${kind} ${vm}`);
}

/** Such as `{ RUNNING: 1, TERMINATED: 2 }`. */
export function statuses(cloud: Cloud, group: string): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const { status } of cloud.vms(group)) counts[status] = (counts[status] ?? 0) + 1;
  return counts;
}

/** The fewest and the most VMs that are healthy at any moment from now on. */
export function trackHealthy(cloud: Cloud, group: string): { min: number; max: number } {
  return cloud.track(group, (vms) => vms.filter((vm) => vm.healthy).length);
}

export function waitingFor(cloud: Cloud, group: string, vm: string): string | undefined {
  return cloud.statusOf(group).instances.find(({ name }) => name === vm)?.waitingFor;
}
