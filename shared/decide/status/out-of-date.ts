import { nameOf } from "../../manifest/links.ts";
import type { Cause } from "../../model/cause.ts";
import { hasBegun } from "../../model/rollout-state.ts";
import { countOf } from "../../model/wording.ts";
import { hasPendingAllInstancesConfig, vmsLackingAllInstancesConfig } from "../group/all-instances-config.ts";
import type { Facts } from "../group/facts.ts";
import { type Found, obstacle } from "../group/findings.ts";
import { isPaused, mayUpdate } from "../group/permissions.ts";
import { vmsOfRequests } from "../group/resize-requests.ts";
import { isProactive, pendingWork } from "../group/updater.ts";
import { hasPendingSplit, hasPendingTemplate, leavesTemplateToOthers, versionsOf } from "../group/versions.ts";
import { vmsOn } from "../group/vm.ts";

// The group can hold all that was asked for while its VMs do not.

/** Says so when the update policy leaves running VMs behind. */
export function vmsOutOfDate(facts: Facts): Cause | undefined {
  const { record, manager, vms } = facts;
  if (!record.intent.spec.manager || !mayUpdate(record)) return undefined;
  const running = countOf(vms.filter((vm) => vm.pool === "running").length);
  const lack = (count: number): string => `${count} of ${running} ${count === 1 ? "lacks" : "lack"}`;
  const lacks: string[] = [];

  const offTemplate = leavesTemplateToOthers(record.intent.spec) ? 0 : countOffTemplate(facts);
  const [only, second] = versionsOf(manager);
  const template = second
    ? "the template that versions gives them"
    : `template ${nameOf(only?.instanceTemplate ?? "")}`;
  if (offTemplate > 0) lacks.push(`${lack(offTemplate)} ${template}`);

  const lacking = vmsLackingAllInstancesConfig(facts);
  const count = lacking.vms.filter((vm) => vm.pool === "running").length;
  if (count > 0) lacks.push(`${lacking.isExact ? "" : "up to "}${lack(count)} the all-instances config`);
  if (lacking.vms.length === 0 && hasPendingAllInstancesConfig(manager) && vms.every((vm) => vm.idle)) {
    lacks.push("Compute says that some VMs lack the all-instances config");
  }
  if (lacks.length === 0) return undefined;
  const message = `${lacks.join(", and ")}; to update them, run drover rollout restart ${record.group}`;
  return { reason: "VmsOutOfDate", message };
}

function countOffTemplate(facts: Facts): number {
  const { manager, vms } = facts;
  const strays = vms.filter((vm) => vm.pool === "running" && hasPendingTemplate(facts, vm)).length;
  if (!hasPendingSplit(manager)) return strays;
  const short = versionsOf(manager).map(({ instanceTemplate, targetSize }) =>
    Math.max(0, (targetSize?.calculated ?? 0) - vmsOn(vms, instanceTemplate).length),
  );
  return Math.max(strays, ...short);
}

/** Outside a rollout's steps, a proactive group is not done until Google's updater is. */
export function awaitUpdater(facts: Facts): Found {
  const { record, manager, vms } = facts;
  const { intent, status, rollouts } = record;
  // Whoever has the template also answers for the updates that they start.
  const isOurs = !intent.handover && (status.awaited !== undefined || !leavesTemplateToOthers(intent.spec));
  if (!isProactive(manager) || !isOurs || hasBegun(rollouts) || !mayUpdate(record) || isPaused(record)) return {};

  // Compute does not update the VMs of a resize request.
  const requested = new Set(vmsOfRequests(facts));
  const own = { ...facts, vms: vms.filter((vm) => !requested.has(vm)) };
  const mayMove = versionsOf(manager).length === 1 || hasPendingSplit(manager);
  const lacking = vmsLackingAllInstancesConfig(own);
  const left = Math.max(mayMove ? pendingWork(own).versionMoves : 0, lacking.vms.length + lacking.uncounted.length);
  if (left === 0) return {};

  const wasReadyOn = new Map(status.instances.filter(({ ready }) => ready).map((vm) => [vm.name, vm.template]));
  const stale = new Set(lacking.isExact ? lacking.vms : []);
  const progressed = vms.some(
    (vm) =>
      vm.ready && wasReadyOn.get(vm.name) !== nameOf(vm.template) && !stale.has(vm) && !hasPendingTemplate(facts, vm),
  );
  const message = `Google's updater has ${lacking.isExact && lacking.uncounted.length === 0 ? "" : "up to "}${countOf(left)} still to update`;
  return { ...obstacle("wait", "Updating", message), memory: [{ progressed }] };
}
