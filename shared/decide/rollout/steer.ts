import { sameResource } from "../../manifest/links.ts";
import type { FixedOrPercent } from "../../manifest/types.ts";
import { own } from "../../model/own.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ForwardRollout, ReadonlyRollout, ReturningRollout, StableRevision } from "../../model/rollout.ts";
import { isHeld, rollbackOf } from "../../model/rollout-state.ts";
import type { Disrupted } from "../disruption/stage.ts";
import { UPDATE_POLICY } from "../fields/named.ts";
import type { Fields } from "../fields/paths.ts";
import { hasStayedDown } from "../group/down-vms.ts";
import type { Facts } from "../group/facts.ts";
import type { Proposal } from "../group/findings.ts";
import { isPaused } from "../group/permissions.ts";
import { isUneven, shapeOf, updatePolicyOf, zoneCountOf } from "../group/traits.ts";
import { isProactive, runsExtraVms } from "../group/updater.ts";
import { offersTemplate, steadyVersions, type WantedVersions } from "../group/versions.ts";
import { type Vm, vmsOn } from "../group/vm.ts";
import { REDISTRIBUTION } from "../resources/implied.ts";
import type { WantedManager } from "../resources/manager.ts";
import { pacedCount } from "./pace.ts";
import { isFinalStep } from "./steps/sequence.ts";

/** A rollout with steps, or on its way back from them. */
export type SteppedRollout = DeepReadonly<ForwardRollout | ReturningRollout>;

export interface Steering extends Pick<WantedManager, "versions" | "overlay" | "steeredFor"> {
  /**
   * In place of `versions`, while an ordered rollout is giving VMs its template. The group has that template for no
   * longer, so that repair and scale-out cannot spread it.
   */
  versionsForWave?: WantedVersions;
}

export function steppedRollout({ record }: Facts): SteppedRollout | undefined {
  const { current } = record.rollouts;
  const hasSteps = current?.state === "forward" || (current?.state === "returning" && current.strategy !== "direct");
  return hasSteps ? current : undefined;
}

/** Whether the group's releases go in steps. A rollout that is under way outlasts its block. */
export function goesInSteps(facts: Facts): boolean {
  return facts.record.intent.spec.rollout !== undefined || steppedRollout(facts) !== undefined;
}

/** The rollout, once it has taken the group's versions in hand. */
export function inCharge(facts: Facts): { rollout: SteppedRollout; stable: StableRevision } | undefined {
  const rollout = steppedRollout(facts);
  const { stable, begun } = facts.record.rollouts;
  return rollout && stable && begun ? { rollout, stable } : undefined;
}

/** The command whose work the rollout is doing now, or would be if a person had sent it. */
export function commandBehind(rollout: ReadonlyRollout): Proposal["serves"] {
  if (rollbackOf(rollout)?.kind === "undo") return "rollout.undo";
  if (rollout.state === "returning" || rollbackOf(rollout)) return "rollout.abort";
  return isHeld(rollout) ? "rollout.pause" : "rollout.start";
}

/** What the rollout needs of the group's versions and update policy. */
export function steer(facts: Facts): Steering {
  const { rollout, stable } = inCharge(facts) ?? {};
  if (!rollout || !stable) return standAside(facts);
  const steeredFor = commandBehind(rollout);
  if (rollout.strategy === "proportional") {
    return {
      versions: proportionalVersions(facts, rollout, stable),
      overlay: proportionalPolicy(facts, rollout),
      steeredFor,
    };
  }
  const only = (instanceTemplate: string): WantedVersions => {
    // VMs that the updater moved before the rollout went by name must not end up under a name that the group lacks.
    const moved =
      instanceTemplate !== stable.template && facts.vms.find((vm) => sameResource(vm.intended, instanceTemplate));
    return [{ name: moved ? moved.versionName : stable.versionName, instanceTemplate }];
  };
  const mayOpen = rollout.state === "forward" && !isHeld(rollout);
  const overlay = orderedPolicy(facts);
  // The VMs that Compute made to even out the zones would get the template on trial.
  const mayEvenOut = mayOpen && !isFinalStep(rollout.progress) && shapeOf(facts) === "EVEN" && isUneven(facts);
  if (mayEvenOut || REDISTRIBUTION in facts.record.live.manager.borrowed) overlay.set(REDISTRIBUTION, "NONE");
  return {
    versions: only(mayOpen && isFinalStep(rollout.progress) ? rollout.template : stable.template),
    versionsForWave: mayOpen ? only(rollout.template) : undefined,
    overlay,
    steeredFor,
  };
}

/** Some VM has been ordered onto the rollout's template, and does not show it yet. */
export function isTakingTemplate({ record, vms }: Facts, disrupted: Disrupted): boolean {
  const template = record.rollouts.current?.template;
  return vms.some((vm) => {
    const disruption = own(disrupted, vm.name);
    const showsIt = vm.boot !== undefined && vm.boot !== disruption?.boot && sameResource(vm.template, template);
    return disruption?.stage === "ordered" && disruption.goal === template && !showsIt;
  });
}

/** An abort goes through in a paused group, and so does handing back the update policy after it. */
function standAside(facts: Facts): Steering {
  const { record } = facts;
  const { current } = record.rollouts;
  const overlay: Fields = new Map();
  const steeredFor = current && commandBehind(current);
  if (current?.state === "returning") return { versions: steadyVersions(facts), overlay, steeredFor };
  const owesPolicy = rollbackOf(current) && isPaused(record) && `${UPDATE_POLICY}.type` in record.live.manager.borrowed;
  return owesPolicy ? { overlay, steeredFor } : { versions: steadyVersions(facts), overlay };
}

function proportionalVersions(facts: Facts, rollout: SteppedRollout, stable: StableRevision): WantedVersions {
  const old = { name: stable.versionName, instanceTemplate: stable.template };
  if (rollout.state === "returning") return [old];
  // Under another name, the updater would replace VMs that an earlier rollout of this template has left.
  const kept = facts.vms.find((vm) => sameResource(vm.intended, rollout.template) && vm.versionName !== old.name);
  const fresh = { name: kept?.versionName || `revision-${rollout.revision}`, instanceTemplate: rollout.template };
  const { size, wanted } = rollout.progress.counts;
  const fixed = Math.min(wanted, rollout.pinned ?? wanted, pacedCount(facts, rollout));
  if (isFinalStep(rollout.progress) && fixed >= size && (size > 0 || rollout.controls.forced)) return [fresh];
  return fixed === 0 || isTakingBack(facts, rollout.template) ? [old] : [old, { ...fresh, targetSize: { fixed } }];
}

/**
 * The updater is replacing a VM on this template. It would finish that, and meanwhile make another canary beside it.
 * A replacement that stays down is not waited for, as the template may be the cure.
 */
function isTakingBack(facts: Facts, template: string): boolean {
  const { manager, vms, record } = facts;
  const neverCameUp = (vm: Vm): boolean => hasStayedDown(facts, vm) && !own(record.status.outage?.vms, vm.name)?.fell;
  const isSurging = runsExtraVms(facts) && isProactive(manager) && !vms.some(neverCameUp);
  return isSurging && !offersTemplate(manager, template) && vmsOn(vms, template).length > 0;
}

function isZero(amount: FixedOrPercent | undefined): boolean {
  return amount !== undefined && !amount.fixed && !amount.percent;
}

/** Unless the manifest says otherwise, the updater surges and takes nothing down. */
function proportionalPolicy(facts: Facts, rollout: SteppedRollout): Fields {
  const { intent, live } = facts.record;
  const overlay: Fields = new Map([[`${UPDATE_POLICY}.type`, isHeld(rollout) ? "OPPORTUNISTIC" : "PROACTIVE"]]);
  const named = intent.spec.manager?.updatePolicy ?? {};
  const { replacementMethod, minimalAction = "REPLACE", maxSurge } = updatePolicyOf(facts);
  if (replacementMethod === "RECREATE" || minimalAction !== "REPLACE" || isZero(named.maxSurge)) return overlay;
  if (!named.maxUnavailable) overlay.set(`${UPDATE_POLICY}.maxUnavailable`, { fixed: 0 });
  if (isZero(maxSurge) || `${UPDATE_POLICY}.maxSurge` in live.manager.borrowed) {
    overlay.set(`${UPDATE_POLICY}.maxSurge`, named.maxSurge ?? { fixed: zoneCountOf(facts) });
  }
  return overlay;
}

/** Google's updater stands aside, and a replaced VM keeps its name so that it can be seen back. */
export function orderedPolicy(facts: Facts): Fields {
  const overlay: Fields = new Map<string, unknown>([
    [`${UPDATE_POLICY}.type`, "OPPORTUNISTIC"],
    [`${UPDATE_POLICY}.replacementMethod`, "RECREATE"],
    [`${UPDATE_POLICY}.maxSurge`, { fixed: 0 }],
  ]);
  const unavailable = `${UPDATE_POLICY}.maxUnavailable`;
  const limits = [updatePolicyOf(facts).maxUnavailable, facts.manager?.updatePolicy?.maxUnavailable];
  if (limits.some(isZero) || unavailable in facts.record.live.manager.borrowed) {
    overlay.set(unavailable, { fixed: zoneCountOf(facts) });
  }
  return overlay;
}

/** Whether the group is seen to have the ordered policy. */
export function keepsNames({ manager }: Facts): boolean {
  return manager?.updatePolicy?.replacementMethod === "RECREATE" && manager.updatePolicy.type !== "PROACTIVE";
}
