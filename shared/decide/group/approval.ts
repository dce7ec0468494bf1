import { sameResource } from "../../manifest/links.ts";
import { own } from "../../model/own.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { hasBegun } from "../../model/rollout-state.ts";
import type { Facts } from "./facts.ts";
import { offersTemplate } from "./versions.ts";
import type { Vm } from "./vm.ts";

/** Templates that are on trial or were given up, while a rollout answers for their VMs. */
function unapprovedTemplates({ rollouts }: ReadonlyRecord): string[] {
  if (!hasBegun(rollouts)) return [];
  const lastOutcomes = new Map(rollouts.revisions.map(({ template, outcome }) => [template, outcome]));
  return [...lastOutcomes]
    .filter(([, outcome]) => outcome !== "Succeeded" && outcome !== "Adopted")
    .map(([template]) => template)
    .filter((template) => !sameResource(template, rollouts.stable?.template));
}

/** A VM that is made now could get such a template. */
export function offersUnapproved({ record, manager }: Facts): boolean {
  return unapprovedTemplates(record).some((template) => offersTemplate(manager, template));
}

/** Of these VMs, those that have such a template or have been sent to one, and the rest. Each keeps its order. */
export function byApproval(facts: Facts, vms: Vm[]): { approved: Vm[]; unapproved: Vm[] } {
  const templates = unapprovedTemplates(facts.record);
  const isUnapproved = (vm: Vm): boolean => isBoundFor(facts, vm, templates);
  return { approved: vms.filter((vm) => !isUnapproved(vm)), unapproved: vms.filter(isUnapproved) };
}

/** The VM has one of these templates, or has been sent to one. */
function isBoundFor({ record }: Facts, vm: Vm, templates: string[]): boolean {
  const { stage, order, goal } = own(record.live.disrupted, vm.name) ?? {};
  const coming = stage === "ordered" && order === "update" ? goal : undefined;
  return templates.some((one) => [vm.template, vm.intended, coming].some((its) => sameResource(one, its)));
}

export function runningByApproval(facts: Facts): { approved: Vm[]; unapproved: Vm[] } {
  return byApproval(
    facts,
    facts.vms.filter((vm) => vm.pool === "running"),
  );
}

/**
 * How many unapproved VMs run beyond what the rollout's step allows a group of the size that this one is coming to.
 * A rollout that is paused or going back is allowed none. A step that covers the group allows only its own template.
 */
export function surplusCanaries(facts: Facts): number {
  const { current } = facts.record.rollouts;
  if (!current || !hasBegun(facts.record.rollouts)) return 0;
  const { size, wanted } = current.progress.counts;
  const allowed = current.state === "forward" && !current.controls.hold ? wanted : 0;
  if (size === 0) return 0;
  const { approved, unapproved } = runningByApproval(facts);
  if (approved.length === 0) return 0;
  if (allowed >= size) return unapproved.filter((vm) => !isBoundFor(facts, vm, [current.template])).length;
  // On the way back many approved VMs may still be starting, and the VMs that serve meanwhile are no surplus.
  const needed = current.state === "returning" ? Math.max(0, size - approved.filter((vm) => vm.ready).length) : 0;
  const serving = Math.min(needed, unapproved.filter((vm) => vm.ready).length);
  return Math.max(0, unapproved.length - allowed - serving);
}

/** On the way back Compute deletes the outgoing VMs first, even if they are all that serves. */
export function onlyOutgoingVmsServe(facts: Facts): boolean {
  if (facts.record.rollouts.current?.state !== "returning") return false;
  const { approved, unapproved } = runningByApproval(facts);
  return approved.length > 0 && !approved.some((vm) => vm.ready) && unapproved.some((vm) => vm.ready);
}

/** The fewest VMs among which one is sure to be approved, whichever Compute keeps. 0 if no step keeps any back. */
export function sizeBeyondCanaries(facts: Facts): number {
  const { current, begun } = facts.record.rollouts;
  if (current?.state !== "forward" || !begun) return 0;
  const { size, wanted } = current.progress.counts;
  const canaries = Math.max(wanted, runningByApproval(facts).unapproved.length);
  return wanted < size && canaries > 0 ? canaries + 1 : 0;
}
