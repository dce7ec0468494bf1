import { nameOf, sameResource } from "../../manifest/links.ts";
import type { VmAction } from "../../manifest/types.ts";
import type { Change } from "../../model/plan.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ForwardRollout } from "../../model/rollout.ts";
import { isHeld } from "../../model/rollout-state.ts";
import { withChange } from "../../model/template-changes.ts";
import { type Demand, type Demanding, inDisruptionOrder } from "../disruption/demand.ts";
import { offersUnapproved, runningByApproval } from "../group/approval.ts";
import type { Facts } from "../group/facts.ts";
import { combine, type Found } from "../group/findings.ts";
import { preservedOn } from "../group/losses.ts";
import { spareVms } from "../group/pool.ts";
import { isStateful, updatePolicyOf } from "../group/traits.ts";
import { hasOnlyTemplate, templateIsInPlace } from "../group/versions.ts";
import { type Vm, vmsOn } from "../group/vm.ts";
import { stronger } from "../group/vm-action.ts";
import { currentChanges } from "./history.ts";
import { updateSpares } from "./pool.ts";
import { vmsToRollBack } from "./returning.ts";
import { commandBehind, inCharge, keepsNames, steppedRollout } from "./steer.ts";
import { describeStep, isFinalStep, isMerged, positionsIn } from "./steps/sequence.ts";

/** Lists what is left of the rollout, and names the VMs that an ordered one wants updated now. */
export function proposeRollout(facts: Facts): Demanding {
  return { demands: rolloutDemands(facts), found: combine(describeRollout(facts), proposeSpares(facts)) };
}

/** Which template a VM would get if it were made now: one that is meant for it, one on trial, or some other. */
export function templateForNewVms(facts: Facts): "meant" | "onTrial" | "other" {
  if (templateIsInPlace(facts)) return "meant";
  const rollout = steppedRollout(facts);
  if (rollout?.strategy !== "ordered") return "other";
  if (isFinalStep(rollout.progress)) return "meant";
  return offersUnapproved(facts) ? "onTrial" : "other";
}

function rolloutDemands(facts: Facts): Demand[] {
  const { rollout, stable } = inCharge(facts) ?? {};
  if (!rollout || !stable || rollout.strategy !== "ordered" || isHeld(rollout)) return [];
  const returning = rollout.state === "returning" || hasOnlyCanariesLeft(facts, rollout);
  const goal = returning ? stable.template : rollout.template;
  const running = (returning ? vmsToRollBack(facts) : facts.vms).filter((vm) => vm.pool === "running");
  // A canary that a repair is taking back to the old template is judged for that before it is ordered again.
  const isOrdered = (vm: Vm): boolean =>
    sameResource(vm.idle ? vm.template : vm.intended, goal) || (!returning && sameResource(vm.template, goal));
  const behind = inDisruptionOrder(
    facts,
    running.filter((vm) => !isOrdered(vm)),
  );
  // VMs left on a release that was superseded go first. A step that takes one back keeps its own for as long as it can.
  const isSuperseded = (vm: Vm): boolean =>
    ![stable, rollout].some(({ template }) => sameResource(vm.template, template));
  const superseded = behind.filter(isSuperseded);
  const keepsOwn = returning && rollout.state === "forward" && superseded.length > 0;
  const others = keepsOwn ? [] : behind.filter((vm) => !isSuperseded(vm));
  const least = leastAction(facts);
  const everyOne = rollout.state === "returning" || isFinalStep(rollout.progress);
  const forStep = returning ? 1 : rollout.progress.counts.wanted - (running.length - behind.length);
  return [
    {
      purpose: returning ? "rollback" : "rollout",
      order: "update",
      candidates: [...superseded, ...others].map((vm) => ({ vm, goal, least })),
      count: everyOne ? behind.length : forStep,
      onHold: !hasOnlyTemplate(facts.manager, goal) || !keepsNames(facts),
      serves: commandBehind(rollout),
    },
  ];
}

/** A shrink that was not Drover's has left no approved VM, so one goes back. A stateful VM goes back only when told to. */
function hasOnlyCanariesLeft(
  facts: Facts,
  { template, progress: { counts }, peakSize = 0 }: DeepReadonly<ForwardRollout>,
): boolean {
  const hasShrunk = counts.size < peakSize && counts.wanted < counts.size;
  if (!hasShrunk || isStateful(facts)) return false;
  const { approved, unapproved } = runningByApproval(facts);
  const isGoingBack = unapproved.some((vm) => sameResource(vm.intended, facts.record.rollouts.stable?.template));
  // The step must do without that VM, or it would take it forward again.
  const hasOneToSpare = vmsOn(unapproved, template).length >= counts.wanted && unapproved.length > counts.wanted;
  return approved.length === 0 && !isGoingBack && hasOneToSpare;
}

/** The standby pool gets a release last, once every running VM has it, and goes back from one at once. */
function proposeSpares(facts: Facts): Found {
  const { rollout, stable } = inCharge(facts) ?? {};
  if (!rollout || !stable || rollout.strategy !== "ordered" || isHeld(rollout)) return {};
  const returning = rollout.state === "returning";
  const goal = returning ? stable.template : rollout.template;
  const { ready, size } = rollout.progress.counts;
  const isDue = returning || (isFinalStep(rollout.progress) && ready >= size);
  if (!isDue || !hasOnlyTemplate(facts.manager, goal) || !keepsNames(facts)) return {};
  const unwanted = new Set(returning ? vmsToRollBack(facts) : facts.vms);
  const behind = spareVms(facts).filter(
    (vm) => unwanted.has(vm) && !sameResource(vm.idle ? vm.template : vm.intended, goal),
  );
  return updateSpares(behind, leastAction(facts), commandBehind(rollout));
}

function leastAction(facts: Facts): VmAction {
  return stronger("RESTART", updatePolicyOf(facts).minimalAction ?? "REPLACE");
}

function describeRollout(facts: Facts): Found {
  const rollout = steppedRollout(facts);
  const { stable } = facts.record.rollouts;
  if (!rollout || !stable) return {};
  const returning = rollout.state === "returning";
  const [from, to] = returning ? [rollout.template, stable.template] : [stable.template, rollout.template];
  const { steps, counts, unverified } = rollout.progress;
  const route = positionsIn(steps)
    .filter((position) => !isMerged(position, counts.size))
    .map((position) => describeStep(position, counts.size));
  const summary = returning
    ? `roll back to ${nameOf(to)} (${rollout.strategy})`
    : withChange(`roll out ${nameOf(to)} (${rollout.strategy}): ${route.join(", ")}`, currentChanges(facts.record));
  const running = inDisruptionOrder(
    facts,
    facts.vms.filter((vm) => vm.pool === "running"),
  );
  const behind = [...running, ...spareVms(facts)].filter((vm) => !sameResource(vm.template, to));
  const effect = (updatePolicyOf(facts).minimalAction ?? "REPLACE") === "REPLACE" ? "replace" : "restart";
  const change: Change = {
    resource: "rollout",
    action: "update",
    summary,
    fields: [{ path: "manager.instanceTemplate", from: nameOf(from), to: nameOf(to) }],
    vms: behind.map(({ name }) => ({ name, effect })),
    keeps: behind.flatMap((vm) => preservedOn(vm).map(({ label }) => label)),
  };
  const warnings = unverified ? ["the rollout is unverified: there is no health check and no check"] : [];
  return { changes: [change], warnings };
}
