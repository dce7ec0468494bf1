import { isZone } from "../../manifest/group-id.ts";
import type { StandbyMode } from "../../manifest/types.ts";
import type { Counts } from "../../model/live-group.ts";
import { countOf } from "../../model/wording.ts";
import { type Demanding, inDisruptionOrder } from "../disruption/demand.ts";
import { byApproval } from "../group/approval.ts";
import type { Facts } from "../group/facts.ts";
import { obstacle } from "../group/findings.ts";
import { shapeOf, updatePolicyOf, wantsState } from "../group/traits.ts";
import { isBroken, servingRank, type Vm } from "../group/vm.ts";
import type { SizeGoal } from "./goal.ts";
import { evenlyByZone } from "./shrink.ts";

/** Stops or starts VMs until as many run as should. Those that are being deleted are left out. */
export function sleepOrWake(
  facts: Facts,
  { present, standby }: SizeGoal,
  counts: Counts,
  leaving: Vm[],
  going: Vm[],
): Demanding {
  const doomed = new Set([...leaving, ...going]);
  const sleepers = present.sleepers.filter((vm) => !doomed.has(vm));
  // They wake in the reverse of the order that they went down in.
  const { approved, unapproved } = byApproval(facts, inDisruptionOrder(facts, evenlyByZone(sleepers)).reverse());
  const toWake = [...approved, ...unapproved];
  // With no window open, no VM stays asleep, even in a group that has too many.
  if (counts.running === counts.total) return demandFor("start", toWake, toWake.length);

  const excess = present.awake - leaving.filter((vm) => vm.pool === "running").length - counts.running;
  if (excess <= 0) return demandFor("start", toWake, Math.min(-excess, toWake.length));
  const awake = facts.vms.filter((vm) => vm.pool === "running" && !doomed.has(vm));
  const stopping = demandFor(standby, inStoppingOrder(facts, awake, counts.running), excess);
  const refusal = standbyRefusal(facts);
  return refusal
    ? { demands: [], found: { ...stopping.found, ...obstacle("failure", "StandbyRefused", refusal) } }
    : stopping;
}

/**
 * Unapproved VMs go first, and of each kind those that are not ready. While any of these is awake, the VMs that should
 * be left cannot go in its place.
 */
function inStoppingOrder(facts: Facts, awake: Vm[], left: number): Vm[] {
  // Compute stops only a VM that is running; one that is still being made has its turn later.
  const running = evenlyByZone(awake.filter((vm) => vm.status === "RUNNING"));
  const readyLast = inDisruptionOrder(facts, running).sort((a, b) => servingRank(a) - servingRank(b));
  const { approved, unapproved } = byApproval(facts, readyLast);
  const order = unapproved.length > 0 ? [...unapproved, ...approved.slice(0, -Math.max(1, left))] : approved;
  if (left === 0 || awake.every((vm) => vm.ready)) return order;
  const serving = new Set([...unapproved, ...approved].slice(-left).filter((vm) => !isBroken(vm)));
  return order.filter((vm) => !serving.has(vm));
}

function demandFor(order: StandbyMode | "start", vms: Vm[], count: number): Demanding {
  if (count === 0) return { demands: [], found: {} };
  const effects = vms.slice(0, count).map(({ name }) => ({ name, effect: order }));
  return {
    demands: [{ purpose: "size", order, candidates: vms.map((vm) => ({ vm, goal: order })), count }],
    found: { changes: [{ resource: "size", action: "update", summary: `${order} ${countOf(count)}`, vms: effects }] },
  };
}

/** Why Compute would not stop or suspend this group's VMs. */
export function standbyRefusal(facts: Facts): string | undefined {
  const { record, manager, group } = facts;
  const lifecycle = { ...manager?.instanceLifecyclePolicy, ...record.intent.spec.manager?.instanceLifecyclePolicy };
  if (lifecycle.defaultActionOnFailure === "DO_NOTHING") {
    return "VMs cannot be stopped while repairs are off; set instanceLifecyclePolicy.defaultActionOnFailure to REPAIR";
  }
  const redistributes = !wantsState(record) && updatePolicyOf(facts).instanceRedistributionType !== "NONE";
  if (isZone(group.location) || shapeOf(facts) !== "EVEN" || !redistributes) return undefined;
  return "a regional EVEN group refuses to stop VMs by name; set updatePolicy.instanceRedistributionType to NONE";
}
