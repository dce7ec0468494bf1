import { nameOf, sameResource } from "../../manifest/links.ts";
import type { DownVm } from "../../model/outage.ts";
import { own } from "../../model/own.ts";
import { repairsFailures, repairsIllHealth } from "../../model/repairs.ts";
import { MINUTE, SECOND } from "../../time/duration.ts";
import type { Facts } from "./facts.ts";
import { queuedVms } from "./resize-requests.ts";
import { failsHealthCheck, hasUnknownHealth, type Vm } from "./vm.ts";

/** What a repair may take, on top of the time that autohealing allows for a boot. */
const REPAIR_MS = 5 * MINUTE;
/** Google's bound on how long a new VM's health can be UNKNOWN. */
const MONITORING_BEGINS_WITHIN_MS = 10 * MINUTE;
/** A VM in a repair loop can be healthy for a while each time round. */
const STAYS_UP_MS = 10 * MINUTE;
const WATCH_RECOVERY_EVERY_MS = 2 * MINUTE;
const WATCH_OUTAGE_EVERY_MS = 5 * MINUTE;

export interface Watched extends DownVm {
  vm: Vm;
  lookAgainAt: number;
}

/**
 * Follows each VM that should be serving and is not, until it has stayed up. `workLimitMs` is given while Drover is
 * changing the group: that work's own timeout speaks first for the VMs that it makes or restarts.
 */
export function watchDownVms(facts: Facts, workLimitMs?: number): Watched[] {
  const { status, live } = facts.record;
  const before = status.outage?.vms ?? {};
  const queued = new Set(queuedVms(facts));
  const serving = facts.vms.filter((vm) => vm.pool === "running" && !queued.has(vm));
  if (!status.outage && serving.every((vm) => vm.ready)) return [];

  const lastSeen = new Map(status.instances.map((vm) => [vm.name, vm]));
  const names = new Set(serving.map(({ name }) => name));
  // Compute may try again under another name, which must not start the clock again.
  const replaced = Object.entries(before).filter(([name, { backAt }]) => !names.has(name) && backAt === undefined);
  const firstSight = (vm: Vm): DownVm => {
    const last = lastSeen.get(vm.name);
    if (!last) return (vm.error && replaced.pop()?.[1]) || { since: facts.now };
    const isBeingChanged =
      vm.action === "REFRESHING" || own(live.disrupted, vm.name) !== undefined || last.template !== nameOf(vm.intended);
    return { since: facts.now, fell: (last.ready && !isBeingChanged) || undefined };
  };
  return serving.flatMap((vm): Watched[] => {
    const last = own(before, vm.name);
    if (vm.ready) return last ? whileBack(facts, vm, last) : [];
    if (isFailedCanary(facts, vm)) return [];
    const known = last && !hasStayedUp(last, facts.now) ? resumed(last, facts.now) : firstSight(vm);
    return [whileDown(facts, vm, known, workLimitMs)];
  });
}

/** The release's own failure has said all there is to say of it. */
function isFailedCanary({ record }: Facts, vm: Vm): boolean {
  const rollout = record.rollouts.current;
  if (rollout?.state !== "forward" || !rollout.controls.hold?.blamesRelease) return false;
  return own(rollout.canaries, vm.name) !== undefined || sameResource(vm.intended, rollout.template);
}

function hasStayedUp({ backAt }: DownVm, now: number): boolean {
  return backAt !== undefined && now - backAt >= STAYS_UP_MS;
}

function resumed({ backAt, ...last }: DownVm, now: number): DownVm {
  return backAt === undefined ? last : { ...last, since: last.since + now - backAt, relapsed: true };
}

function whileBack({ record, now }: Facts, vm: Vm, last: DownVm): Watched[] {
  // A VM that was only starting needs no watching.
  if (!(last.fell || last.lasting) || hasStayedUp(last, now)) return [];
  // What a command has just put right is not held against it.
  const relapsed = record.status.awaited && record.status.activity === "working" ? undefined : last.relapsed;
  return [{ ...last, relapsed, backAt: last.backAt ?? now, vm, lookAgainAt: now + WATCH_RECOVERY_EVERY_MS }];
}

function whileDown(facts: Facts, vm: Vm, known: DownVm, workLimitMs: number | undefined): Watched {
  const { now } = facts;
  const forWorkMs = workLimitMs === undefined || known.fell ? 0 : workLimitMs + REPAIR_MS;
  const lastingAt = known.since + Math.max(forWorkMs, allowanceMs(facts, vm));
  const lasting = known.lasting || now >= lastingAt || undefined;
  return { ...known, lasting, vm, lookAgainAt: Math.min(lasting ? Infinity : lastingAt, now + WATCH_OUTAGE_EVERY_MS) };
}

/** It has been down for longer than Compute is given to bring it back. */
export function hasStayedDown(facts: Facts, vm: Vm): boolean {
  const { since = facts.now, backAt } = own(facts.record.status.outage?.vms, vm.name) ?? {};
  return vm.pool === "running" && !vm.ready && backAt === undefined && facts.now - since > allowanceMs(facts, vm);
}

/** How long Compute is given to bring the VM back by itself. */
function allowanceMs({ manager }: Facts, vm: Vm): number {
  if (vm.error || !manager) return REPAIR_MS;
  const isLeftSick = failsHealthCheck(vm) && !repairsIllHealth(manager);
  const isLeftStopped = ["STOPPED", "TERMINATED", "SUSPENDED"].includes(vm.status) && !repairsFailures(manager);
  if (vm.idle && (isLeftSick || isLeftStopped)) return 0;
  const bootMs = (manager.autoHealingPolicies?.[0]?.initialDelaySec ?? 0) * SECOND;
  return bootMs + REPAIR_MS + (hasUnknownHealth(vm) ? MONITORING_BEGINS_WITHIN_MS : 0);
}
