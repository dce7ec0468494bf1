import { isActive } from "../../model/rollout-state.ts";
import { countOf } from "../../model/wording.ts";
import { vmsLackingAllInstancesConfig } from "../group/all-instances-config.ts";
import type { Facts } from "../group/facts.ts";
import { BATCH_LIMIT, type Found, type Proposal } from "../group/findings.ts";
import { isPaused, mayUpdate } from "../group/permissions.ts";
import { vmsOfRequests } from "../group/resize-requests.ts";
import { isProactive } from "../group/updater.ts";
import { hasPendingSplit, hasPendingTemplate, isOnVersion, templateIsInPlace } from "../group/versions.ts";
import { type Vm, vmLink } from "../group/vm.ts";
import { comingChanges } from "../resources/coming.ts";

/**
 * After a change to the all-instances config is taken back, Compute still counts the VMs that never got it as behind,
 * and its updater would replace them. A refresh that has nothing to change ends that. It goes once no other VM is
 * left, because only then does the group show that it worked.
 */
export function proposeRecount(facts: Facts): Found {
  const { record, manager } = facts;
  const { vms: lacking, uncounted } = vmsLackingAllInstancesConfig(facts);
  if (!manager || uncounted.length === 0 || lacking.length > 0 || isProactive(manager)) return {};
  const isOurs = record.intent.spec.manager && mayUpdate(record) && !isPaused(record);
  const isSteady = !isActive(record.rollouts.current) && templateIsInPlace(facts) && !hasPendingSplit(manager);
  const requested = new Set(vmsOfRequests(facts));
  // Any update gives a VM all that is pending.
  const getsNothing = (vm: Vm): boolean =>
    vm.idle &&
    !requested.has(vm) &&
    isOnVersion(manager, vm) &&
    !hasPendingTemplate(facts, vm) &&
    (vm.config?.status ?? "EFFECTIVE") === "EFFECTIVE";
  if (!isOurs || !isSteady || !uncounted.every(getsNothing)) return {};
  if (comingChanges(facts, manager).changesAllInstancesConfig) return {};

  const summary = `refresh ${countOf(uncounted.length)}, so that Compute sees the all-instances config on them`;
  const proposals: Proposal[] = [];
  for (let from = 0; from < uncounted.length; from += BATCH_LIMIT) {
    const call = {
      method: "applyUpdatesToInstances",
      instances: uncounted.slice(from, from + BATCH_LIMIT).map(vmLink),
      minimalAction: "REFRESH",
      mostDisruptiveAllowedAction: "REFRESH",
    } as const;
    proposals.push({ kind: "refresh", summary, call });
  }
  const vms = uncounted.map(({ name }) => ({ name, effect: "refresh" as const }));
  return { changes: [{ resource: "instances", action: "update", summary, vms }], proposals };
}
