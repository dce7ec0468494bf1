import type { Cause } from "../../model/cause.ts";
import type { ResizeRequest } from "../../model/compute.ts";
import { countOf, listOf, namesOf } from "../../model/wording.ts";
import type { Facts } from "./facts.ts";
import type { Vm } from "./vm.ts";

// A resize request raises `targetSize` for VMs that someone else asked for. Compute forbids resizing while it is
// queued, and never says which VMs it made, so afterwards a smaller size could delete them.

/** The requests that may account for some of the group's VMs. */
export interface Requested {
  names: string[];
  vms: number;
  queued: boolean;
}

function isQueued({ state }: ResizeRequest): boolean {
  return state === "CREATING" || state === "ACCEPTED";
}

/** One that has succeeded is listed long after its VMs are gone, so it counts only in a group with VMs to spare. */
export function requestedVms({ resizeRequests = [] }: Facts, surplus: number): Requested | undefined {
  const open = resizeRequests.filter((request) => isQueued(request) || (request.state === "SUCCEEDED" && surplus > 0));
  if (open.length === 0) return undefined;
  return { names: namesOf(open), vms: sumOf(open), queued: open.some(isQueued) };
}

function sumOf(requests: ResizeRequest[]): number {
  return requests.reduce((sum, { resizeBy = 0 }) => sum + resizeBy, 0);
}

/** Members that wait in a request's queue. They are neither late nor down. */
export function queuedVms({ resizeRequests = [], vms }: Facts): Vm[] {
  const unmade = vms.filter((vm) => vm.action === "CREATING" && vm.status === "PENDING" && !vm.config);
  return unmade.slice(0, sumOf(resizeRequests.filter(isQueued)));
}

export function describeRequests({ names, vms }: Requested): string {
  return `resize request ${listOf(names, 3)} (${countOf(vms)})`;
}

export function waitsForRequests(what: string, requested: Requested): Cause {
  const why = requested.queued
    ? "Compute allows no resize or canary while one is queued; wait for it, or cancel it"
    : "its VMs may still run; wait for the end of their run, or delete the finished request";
  return { reason: "ResizeRequest", message: `${what} waits for ${describeRequests(requested)}: ${why}` };
}
