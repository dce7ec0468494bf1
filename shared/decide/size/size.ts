import { isZone } from "../../manifest/group-id.ts";
import type { Manager } from "../../model/compute.ts";
import { own } from "../../model/own.ts";
import type { Demand } from "../disruption/demand.ts";
import { inDisruptionOrder } from "../disruption/demand.ts";
import { confirm, shouldClose } from "../fields/drift.ts";
import { attachedAutoscaler } from "../group/autoscaler.ts";
import { deletionToll } from "../group/losses.ts";
import { hasStatefulPolicy, isStateful, shapeOf, updatePolicyOf, wantsState } from "../group/traits.ts";
import { admitChange, type Pass } from "../pass.ts";
import { inStandby, type Vm } from "../vm.ts";
import { countOf } from "../wording.ts";
import { SAVED_SIZE } from "./demand.ts";
import type { SizeGoal } from "./goal.ts";

const CONFIRMED_AS = "size";

export interface SizeContext {
  goal: SizeGoal;
  /** Named VMs about to join, less those about to go. */
  pending: number;
  /** Named VMs are still to be made or deleted, which moves the size by itself. */
  membersChanging: boolean;
  /** A new VM would get a template that is still on trial. */
  templateOnTrial: boolean;
  despitePause: boolean;
}

/** Resizes the group, and gives the demands for what must be done to VMs by name. */
export function decideSize(pass: Pass, manager: Manager, context: SizeContext): Demand[] {
  const { record } = pass;
  const { goal, pending } = context;
  const size = manager.targetSize ?? 0;
  forgetWoken(pass);
  const surplus = goal.counts ? size + goal.sleepers.length + pending - goal.counts.total : 0;
  if (surplus <= 0) delete record.intent.mayShrink;
  if (!goal.counts || (surplus === 0 && size + pending === goal.counts.running)) {
    if (!goal.counts) delete record.confirmed[CONFIRMED_AS];
    else if (!context.membersChanging) confirm(pass, CONFIRMED_AS, goal.counts);
    if (goal.owner !== "schedule" && goal.owner !== "override") delete record.borrowed[SAVED_SIZE];
    return [];
  }
  const field = { path: "manager.targetSize", from: size, to: goal.counts.running };
  if (!shouldClose(pass, field, goal.counts, CONFIRMED_AS)) return [];

  const byName = isStateful(pass) || goal.sleepers.length > 0 || goal.counts.running < goal.counts.total;
  const autoscaler = attachedAutoscaler(pass);
  // The group and its list of VMs are two reads. VMs are counted by name only when both tell the same story.
  const listed = pass.vms.filter((vm) => vm.pool === "running").length;
  const readsAgree = listed === size;
  const cannotShrink = readsAgree || (record.asleep.length === 0 && listed <= size - surplus);
  const ready = !context.membersChanging && (!autoscaler || autoscaler.autoscalingPolicy.mode === "OFF");

  if (surplus < 0 || (surplus > 0 && !byName && !record.intent.spec.disruption?.before)) {
    const summary = `resize from ${size + pending} to ${countOf(size + pending - surplus)}`;
    pass.changes.push({ resource: "size", action: "update", summary, fields: [field] });
    if (ready && (cannotShrink || !byName) && (surplus > 0 || !context.templateOnTrial)) {
      const call = { method: "resize", size: size - surplus } as const;
      pass.proposals.push({ kind: "size", summary, call, despitePause: context.despitePause });
    }
    // Sleepers wake even while there is no room to grow.
    if (surplus > 0 || size + pending >= goal.counts.running || goal.sleepers.length === 0) return [];
  }
  const demand =
    surplus > 0
      ? shrink(pass, manager, goal, surplus)
      : sleepOrWake(pass, goal, size + pending - Math.min(goal.counts.running, size + pending + goal.sleepers.length));
  return demand && ready ? [{ ...demand, despitePause: context.despitePause, onHold: !readsAgree }] : [];
}

function forgetWoken({ record, vms }: Pass): void {
  const standby = new Set(vms.filter(inStandby).map((vm) => vm.name));
  record.asleep = record.asleep.filter((name) => standby.has(name) || own(record.disrupted, name)?.stage === "ordered");
}

/** Left to itself, Compute would choose which VMs go. */
function shrink(pass: Pass, manager: Manager, goal: SizeGoal, count: number): Demand | undefined {
  const { instances, intent } = pass.record;
  const underPolicy = hasStatefulPolicy(manager);
  const sleepers = new Set(goal.sleepers);
  const isSpokenFor = ({ name }: Vm): boolean => {
    const instance = own(instances, name);
    return (
      instance !== undefined && (!instance.removal || (instance.removal === "deleteInstance" && !instance.confirmed))
    );
  };
  const isHarmless = (vm: Vm): boolean => deletionToll([vm], underPolicy).loses.length === 0;
  const rank = (vm: Vm): number => (isHarmless(vm) ? 0 : 2) + (vm.ready ? 1 : 0);
  const spare = pass.vms.filter((vm) => (vm.pool === "running" || sleepers.has(vm)) && !isSpokenFor(vm));
  const candidates = inDisruptionOrder(pass, evenlyByZone(spare)).sort((a, b) => rank(a) - rank(b));
  const chosen = candidates.slice(0, count);
  const change = {
    resource: "size",
    action: "delete",
    summary: `delete ${countOf(count)} to shrink the group to ${goal.counts?.total}`,
    vms: chosen.map(({ name }) => ({ name, effect: "delete" as const })),
    ...deletionToll(chosen, underPolicy),
  } as const;
  if (!admitChange(pass, change, intent.mayShrink)) return undefined;
  // A hook may turn a VM down, but another can take its place only if that loses nothing that was not listed.
  const eligible = candidates.filter((vm, index) => index < count || isHarmless(vm));
  return { purpose: "size", order: "delete", candidates: eligible.map((vm) => ({ vm, goal: "delete" })), count };
}

/** Takes from the fullest zone first, and the last name in it. */
function evenlyByZone(vms: Vm[]): Vm[] {
  const seen = new Map<string, number>();
  const placed = vms.map((vm) => {
    seen.set(vm.zone, (seen.get(vm.zone) ?? 0) + 1);
    return { vm, place: seen.get(vm.zone) ?? 0 };
  });
  return placed.sort((a, b) => b.place - a.place).map(({ vm }) => vm);
}

function sleepOrWake(pass: Pass, goal: SizeGoal, excess: number): Demand | undefined {
  const order = excess > 0 ? goal.standby : "start";
  const count = Math.abs(excess);
  const refusal = excess > 0 ? standbyRefusal(pass) : undefined;
  if (refusal) {
    pass.obstacles.push({ kind: "failure", reason: "StandbyRefused", message: refusal });
    return undefined;
  }
  const running = pass.vms.filter((vm) => vm.pool === "running");
  const vms =
    excess > 0 ? inDisruptionOrder(pass, evenlyByZone(running)) : inDisruptionOrder(pass, goal.sleepers).reverse();
  const effects = vms.slice(0, count).map(({ name }) => ({ name, effect: order }) as const);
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
