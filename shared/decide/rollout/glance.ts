import type { ManagedInstance, TemplateFacts } from "../../model/compute.ts";
import { digest } from "../../model/digest.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { GroupRecord, ReadonlyRecord } from "../../model/record.ts";
import type { ForwardRollout } from "../../model/rollout.ts";
import type { Glance } from "../../model/status.ts";
import { MINUTE, SECOND } from "../../time/duration.ts";
import type { Facts } from "../group/facts.ts";
import { assembleVms, type Vm } from "../group/vm.ts";
import { nextVerdictAt } from "./canaries.ts";
import { deadlineAt, LOOK_EVERY_MS, MAX_WATCHED_GAP_MS } from "./deadline.ts";

// A rollout mostly waits. So its looks begin with one call, the list of VMs, and end there if that is as it was.
// Such a glance decides nothing: it only keeps the clocks running that the last pass left running.

/** The list shows neither the group's settings, nor a reset that leaves a VM's health as it was. */
const READ_IN_FULL_EVERY_MS = { moving: MINUTE, baking: 5 * MINUTE };
/** A timer may fire a little early. */
const EARLY_MS = SECOND;

/** For a rollout that is moving or baking: how it is watched until `dueAt`, or until a clock of its own runs out. */
export function planGlances(facts: Facts, dueAt = Infinity): Glance | undefined {
  const { record, vms, templates, recalled = [], now } = facts;
  const rollout = record.rollouts.current;
  if (rollout?.state !== "forward" || rollout.standing.kind !== "moving" || rollout.deadline.watchedAt !== now) {
    return undefined;
  }
  const pace = isBaking(rollout) ? "baking" : "moving";
  const hasCanaryDown = Object.values(rollout.canaries).some((one) => one.restarts > 0 && one.readySince === undefined);
  // The list shows neither who leads, nor the boots by which a canary that has gone down is judged.
  const isListEnough = !hasCanaryDown && !record.intent.spec.disruption?.leader;
  const found = Object.entries(templates).filter((entry): entry is [string, TemplateFacts] => entry[1] !== null);
  return {
    vms: listedDigest(vms),
    everyMs: LOOK_EVERY_MS[isListEnough && areOnlyStarting(vms) ? "starting" : pace],
    until: Math.min(
      dueAt,
      isListEnough ? now + READ_IN_FULL_EVERY_MS[pace] : now,
      deadlineAt(facts, rollout.deadline),
      nextVerdictAt(facts, rollout),
    ),
    templates: Object.fromEntries(found),
    templatesReadAt: (recalled.length > 0 ? record.status.glance?.templatesReadAt : facts.readAt) ?? now,
  };
}

export function nextGlanceAt({ everyMs, until }: DeepReadonly<Glance>, now: number): number {
  return Math.min(now + everyMs, until > now ? until : Infinity);
}

/** Whether nothing but a change in the VMs could give a pass anything to do. */
export function mayGlance({ status, generation, calls, rollouts }: ReadonlyRecord, now: number): boolean {
  if (!status.glance || status.generation !== generation || calls.action || calls.readBackoff) return false;
  const watchedAt = rollouts.current?.state === "forward" ? rollouts.current.deadline.watchedAt : undefined;
  return now + EARLY_MS < status.glance.until && now - (watchedAt ?? -Infinity) <= MAX_WATCHED_GAP_MS;
}

/** The record after a glance that saw nothing new. Undefined if it takes a whole pass. */
export function afterGlance(
  record: GroupRecord,
  { members, readAt }: { members: ManagedInstance[]; readAt: number },
  now: number,
): GroupRecord | undefined {
  const { status, rollouts } = record;
  const { glance, manager } = status;
  if (!glance || !manager || rollouts.current?.state !== "forward" || !mayGlance(record, now)) return undefined;
  if (listedDigest(assembleVms(manager, members, [], new Map())) !== glance.vms) return undefined;
  return {
    ...record,
    rollouts: { ...rollouts, current: withClocksRun(rollouts.current, now) },
    status: { ...status, observedAt: readAt },
    dueAt: nextGlanceAt(glance, now),
  };
}

function withClocksRun(rollout: ForwardRollout, now: number): ForwardRollout {
  const { wait, deadline } = rollout;
  const { running, watchedAt = now } = deadline;
  const gapMs = now - watchedAt;
  return {
    ...rollout,
    wait: wait.kind === "bake" && wait.running ? { ...wait, bakedMs: wait.bakedMs + gapMs } : wait,
    deadline: { ...deadline, watchedAt: now, ...(running && { [running]: (deadline[running] ?? 0) + gapMs }) },
  };
}

function isBaking({ wait }: DeepReadonly<ForwardRollout>): boolean {
  return wait.kind === "bake" && wait.running;
}

/** Each VM that is awaited has still to run, boot and pass its health check. */
function areOnlyStarting(vms: Vm[]): boolean {
  const awaited = vms.filter((vm) => !vm.idle || (vm.pool === "running" && !vm.ready));
  const isStarting = ({ pool, health, action, status }: Vm): boolean =>
    pool === "running" && health !== undefined && action !== "NONE" && status !== "RUNNING";
  return awaited.length > 0 && awaited.every(isStarting);
}

/** Of all that the group's own list says of its VMs. */
function listedDigest(vms: Vm[]): string {
  return digest(
    vms.map((vm) => [
      [vm.name, vm.zone, vm.intended, vm.versionName, vm.pool, vm.expires],
      [vm.status, vm.action, vm.health, vm.error?.code, vm.appliedState, vm.policyState],
    ]),
  );
}
