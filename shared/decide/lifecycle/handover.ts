import { countOf, listOf, namesOf } from "../../model/wording.ts";
import type { Disrupted } from "../disruption/stage.ts";
import { effectsOf } from "../gate/effects.ts";
import { hasStayedDown } from "../group/down-vms.ts";
import type { Facts } from "../group/facts.ts";
import { combine, type Findings, obstacle, type Proposal } from "../group/findings.ts";
import { queuedVms } from "../group/resize-requests.ts";
import type { Vm } from "../group/vm.ts";

// A handover gives back what was borrowed, and then lets the group go. Its record names no field, so the usual stages
// find nothing else to do.

/** A handover replaces no VM, so it does not turn Google's updater back on while that has work waiting. */
export function withinHandover(facts: Facts, findings: Findings): Findings {
  const { intent, live, group } = facts.record;
  if (!intent.handover) return findings;
  const atOnce = `drover delete ${group} --orphan lets go at once`;
  const vmsUpdatedBy = ({ call }: Proposal): number => {
    const { updater } = effectsOf(call, facts);
    return updater?.isSetOff ? updater.vms.length : 0;
  };
  const most = Math.max(0, ...findings.proposals.map(vmsUpdatedBy));
  const harm = `giving back updatePolicy.type PROACTIVE would let Google's updater loose on ${countOf(most)}`;
  const fix = `let the update finish or run drover rollout abort first; ${atOnce}, and leaves the updater off`;
  const isWaking = live.asleep.length > 0 && findings.changes.length === 0;
  const unmade = namesOf(beingMade(facts).filter((vm) => !hasStayedDown(facts, vm)));
  return combine(
    most > 0 ? obstacle("refusal", "UpdatePending", `${harm}; ${fix}`) : undefined,
    { ...findings, proposals: findings.proposals.filter((proposal) => vmsUpdatedBy(proposal) === 0) },
    isWaking ? obstacle("wait", "Waking", "making sure that no VM is still going to sleep") : undefined,
    unmade.length > 0 ? obstacle("wait", "Waking", `waiting for Compute to make ${listOf(unmade, 3)}`) : undefined,
    { warnings: [`Drover lets go of the group once what it borrowed is back; ${atOnce}`] },
  );
}

/** The VMs that a handover waits for Compute to make. A resize request's come when they can. */
export function beingMade(facts: Facts): Vm[] {
  const queued = new Set(queuedVms(facts));
  return facts.vms.filter((vm) => vm.pool === "running" && vm.action === "CREATING" && !queued.has(vm));
}

/** The VMs that are waited for. A handover cures none, so it does not wait for one that stays down to come back. */
export function stillAwaited(facts: Facts, disrupted: Disrupted): Disrupted {
  if (!facts.record.intent.handover) return disrupted;
  const down = new Set(namesOf(facts.vms.filter((vm) => hasStayedDown(facts, vm))));
  return Object.fromEntries(Object.entries(disrupted).filter(([name]) => !down.has(name)));
}

export function isHandedOver({ record, manager }: Facts, { changes, obstacles }: Findings): boolean {
  return record.intent.handover !== undefined && (!manager || changes.length + obstacles.length === 0);
}
