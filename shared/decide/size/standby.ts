import { isZone } from "../../manifest/group-id.ts";
import type { StandbyMode } from "../../manifest/types.ts";
import { type Demand, inDisruptionOrder } from "../disruption/demand.ts";
import { shapeOf, updatePolicyOf, wantsState } from "../group/traits.ts";
import type { Pass } from "../pass.ts";
import type { Vm } from "../vm.ts";
import { countOf } from "../wording.ts";
import type { Counts, SizeGoal } from "./goal.ts";
import { evenlyByZone } from "./shrink.ts";

/** Stops or starts VMs until as many run as should. Those that are being deleted are left out. */
export function sleepOrWake(
  pass: Pass,
  { present, standby }: SizeGoal,
  counts: Counts,
  leaving: Vm[],
  going: Vm[],
): Demand | undefined {
  const doomed = new Set([...leaving, ...going]);
  const sleepers = present.sleepers.filter((vm) => !doomed.has(vm));
  // They wake in the reverse of the order that they went down in.
  const toWake = inDisruptionOrder(pass, evenlyByZone(sleepers)).reverse();
  // With no window open, no VM stays asleep, even in a group that has too many.
  if (counts.running === counts.total) return demandFor(pass, "start", toWake, toWake.length);

  const excess = present.awake - leaving.filter((vm) => vm.pool === "running").length - counts.running;
  if (excess <= 0) return demandFor(pass, "start", toWake, Math.min(-excess, toWake.length));
  const refusal = standbyRefusal(pass);
  if (refusal) {
    pass.obstacles.push({ kind: "failure", reason: "StandbyRefused", message: refusal });
    return undefined;
  }
  // Compute stops only a VM that is running; one that is still being made has its turn later.
  const running = pass.vms.filter((vm) => vm.pool === "running" && vm.status === "RUNNING" && !doomed.has(vm));
  return demandFor(pass, standby, inDisruptionOrder(pass, evenlyByZone(running)), excess);
}

function demandFor(pass: Pass, order: StandbyMode | "start", vms: Vm[], count: number): Demand | undefined {
  if (count === 0) return undefined;
  const effects = vms.slice(0, count).map(({ name }) => ({ name, effect: order }));
  pass.changes.push({ resource: "size", action: "update", summary: `${order} ${countOf(count)}`, vms: effects });
  return { purpose: "size", order, candidates: vms.map((vm) => ({ vm, goal: order })), count };
}

/** Why Compute would not stop or suspend this group's VMs. */
export function standbyRefusal(pass: Pass): string | undefined {
  const { record, manager, group } = pass;
  const lifecycle = { ...manager?.instanceLifecyclePolicy, ...record.intent.spec.manager?.instanceLifecyclePolicy };
  if (lifecycle.defaultActionOnFailure === "DO_NOTHING") {
    return "VMs cannot be stopped while repairs are off; set instanceLifecyclePolicy.defaultActionOnFailure to REPAIR";
  }
  const redistributes = !wantsState(record) && updatePolicyOf(pass).instanceRedistributionType !== "NONE";
  if (isZone(group.location) || shapeOf(pass) !== "EVEN" || !redistributes) return undefined;
  return "a regional EVEN group refuses to stop VMs by name; set updatePolicy.instanceRedistributionType to NONE";
}
