import type { Cause } from "../../model/cause.ts";
import type { ResizeRequest } from "../../model/compute.ts";
import { countOf, listOf, namesOf } from "../../model/wording.ts";
import type { Facts } from "./facts.ts";
import { type Snapshot, templateAt } from "./observed.ts";
import type { Vm } from "./vm.ts";

// A resize request raises `targetSize` for VMs that someone else asked for. Compute forbids resizing while it is
// queued, and lists it long after its VMs have gone. Only a termination time tells those VMs from the group's own.

/** The requests that may account for some of the group's VMs. */
export interface Requested {
  names: string[];
  vms: number;
  queued: boolean;
  /** Their VMs can be told from the group's own. */
  known: boolean;
}

function isQueued({ state }: ResizeRequest): boolean {
  return state === "CREATING" || state === "ACCEPTED";
}

function succeededIn({ resizeRequests = [] }: Snapshot): ResizeRequest[] {
  return resizeRequests.filter(({ state }) => state === "SUCCEEDED");
}

/** VMs with a termination time, if a request could be the reason for it. */
export function expiringVms(snapshot: Snapshot): Vm[] {
  return succeededIn(snapshot).length > 0 ? snapshot.vms.filter((vm) => vm.expires && vm.pool === "running") : [];
}

/** Those whose termination time does not come from their template. */
function runningVms(facts: Facts): Vm[] {
  const marked = expiringVms(facts).filter((vm) => {
    const template = templateAt(facts, vm.template);
    return template && !template.limitsRun;
  });
  return marked.slice(0, sumOf(succeededIn(facts)));
}

/** The members that are known to be a request's, queued or running. */
export function vmsOfRequests(facts: Facts): Vm[] {
  return [...queuedVms(facts), ...runningVms(facts)];
}

/** Requests that have succeeded, and may have VMs that look like the group's own. */
function untraceable(facts: Facts): ResizeRequest[] {
  const running = runningVms(facts).length;
  // A VM may have no termination time until it is made.
  const isMakingVms = facts.vms.some((vm) => vm.action === "CREATING" && !vm.expires && !vm.error);
  if (isMakingVms || expiringVms(facts).length > running) return succeededIn(facts);
  return succeededIn(facts).filter(({ creationTimestamp = "", requestedRunDuration }) => {
    if (!requestedRunDuration) return true;
    const earliestEnd = Date.parse(creationTimestamp) + Number(requestedRunDuration.seconds) * 1000;
    return running === 0 && facts.now < earliestEnd;
  });
}

/** `surplus` leaves out the known VMs of requests. One whose VMs cannot be traced counts only if there is any. */
export function requestedVms(facts: Facts, surplus: number): Requested | undefined {
  const queued = (facts.resizeRequests ?? []).filter(isQueued);
  const running = runningVms(facts).length;
  const unknown = surplus > 0 ? untraceable(facts) : [];
  const open = [...queued, ...(running > 0 ? succeededIn(facts) : unknown)];
  if (open.length === 0) return undefined;
  const vms = Math.min(sumOf(open), sumOf(queued) + running + sumOf(unknown));
  return { names: namesOf(open), vms, queued: queued.length > 0, known: unknown.length === 0 };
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
    : requested.known
      ? "its VMs still run; wait for the end of their run, or delete them"
      : "Compute does not show whether its VMs still run; once they are gone, delete the request";
  return { reason: "ResizeRequest", message: `${what} waits for ${describeRequests(requested)}: ${why}` };
}
