import { nameOf, sameResource } from "../../manifest/links.ts";
import type { Cause } from "../../model/cause.ts";
import { own } from "../../model/own.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { Canary, ForwardRollout } from "../../model/rollout.ts";
import { formatDuration, MINUTE, SECOND } from "../../time/duration.ts";
import { isDeparting } from "../disruption/stage.ts";
import type { Facts } from "../group/facts.ts";
import { failsHealthCheck, hasUnknownHealth, lacksCapacity, type Vm, vmsOn } from "../group/vm.ts";

/** On top of the time that autohealing allows for a boot. */
const GRACE_MS = 2 * MINUTE;
const MAX_RESTARTS = 2;

/** The VMs on a template that is being judged, as they were last seen. */
type OnTrial = DeepReadonly<Pick<ForwardRollout, "template" | "canaries">>;

/**
 * One that Drover is taking back or putting to sleep goes down through no fault of the release. Nor does one that
 * someone has sent to a third template: a repair gives it either the release or the stable one.
 */
function vmsToJudge({ record, vms }: Facts, template: string): Vm[] {
  const isExpected = (its: string): boolean =>
    sameResource(its, template) || sameResource(its, record.rollouts.stable?.template);
  return vms.filter((vm) => {
    if (!isExpected(vm.template) || !isExpected(vm.intended)) return false;
    const disruption = own(record.live.disrupted, vm.name);
    const isTakenBack = disruption?.purpose === "rollback" && disruption.stage === "ordered";
    return !disruption || !(isDeparting(disruption) || isTakenBack);
  });
}

/** What is now known of each VM on the template. */
export function watchVms(facts: Facts, { template, canaries }: OnTrial): Record<string, Canary> {
  const vms = vmsOn(vmsToJudge(facts, template), template);
  return Object.fromEntries(
    vms.map((vm) => [vm.name, watch(vm, own(canaries, vm.name) ?? { restarts: 0 }, facts.now)]),
  );
}

/** What is now known of each new VM, and whether any went down or was replaced since the last look. */
export function watchCanaries(
  facts: Facts,
  rollout: DeepReadonly<ForwardRollout>,
): { canaries: Record<string, Canary>; wereDisturbed: boolean } {
  const before = rollout.canaries;
  const watched = Object.entries(watchVms(facts, rollout));
  if (rollout.strategy === "ordered") watched.push(...revertedCanaries(vmsToJudge(facts, rollout.template), rollout));
  const canaries = Object.fromEntries(watched);
  const restarted = watched.some(([name, { restarts }]) => restarts > (own(before, name)?.restarts ?? 0));
  const lost = Object.entries(before).some(([name, { everReady }]) => everReady && !own(canaries, name));
  const replaced = watched.some(([name]) => !own(before, name)) || watched.length < rollout.progress.counts.wanted;
  return { canaries, wereDisturbed: restarted || (lost && replaced) };
}

/** While nobody judges them, no time counts against a canary, and one that is deleted leaves no record to its name. */
export function unwatchedCanaries({ vms }: Facts, { canaries }: OnTrial): Record<string, Canary> {
  const members = new Set(vms.filter((vm) => vm.pool !== "leaving").map(({ name }) => name));
  const kept = Object.entries(canaries).filter(([name]) => members.has(name));
  return Object.fromEntries(kept.map(([name, { unreadySince: _since, ...canary }]) => [name, canary]));
}

/** An ordered group holds the old template, so a repair may undo a canary. That must not wipe its record. */
function revertedCanaries(vms: Vm[], { canaries, template }: DeepReadonly<ForwardRollout>): [string, Canary][] {
  return vms.flatMap((vm): [string, Canary][] => {
    const last = own(canaries, vm.name);
    if (!last || vm.pool !== "running" || sameResource(vm.template, template)) return [];
    if (last.reverted) return [[vm.name, last]];
    const uncounted = last.boot === undefined ? 0 : 1;
    return [[vm.name, { reverted: true, everReady: last.everReady, restarts: last.restarts + uncounted }]];
  });
}

function watch(vm: Vm, last: Canary, now: number): Canary {
  // While the group is still acting on a VM, its boot may be the one from before the update.
  const boot = vm.status === "RUNNING" && (vm.idle || vm.action === "VERIFYING") ? vm.boot : undefined;
  const rebooted = boot !== undefined && last.boot !== undefined && boot !== last.boot;
  const wasReady = last.readySince !== undefined;
  // One outage counts once, whether it is seen as it begins or only by the new boot after it.
  const wentDown = wasReady && !vm.ready && !hasUnknownHealth(vm);
  const restarts = last.restarts + (wentDown || rebooted ? 1 : 0);
  const known = { boot: wentDown ? undefined : (boot ?? last.boot), restarts };
  if (vm.ready) return { ...known, everReady: true, readySince: wasReady && !rebooted ? last.readySince : now };
  if (lacksCapacity(vm)) return { ...known, everReady: last.everReady };
  const ailing = last.ailing || wentDown || rebooted || failsHealthCheck(vm);
  const unready = { ...known, everReady: last.everReady, ailing: ailing || undefined };
  // UNKNOWN is no data. But a VM that was repaired before it was ever healthy has had Compute's verdict.
  if (hasUnknownHealth(vm) && (last.everReady || restarts === 0)) {
    const readySince = rebooted ? undefined : last.readySince;
    return { ...unready, readySince, unreadySince: last.unreadySince, unknownSince: last.unknownSince ?? now };
  }
  const isTimed = last.unreadySince !== undefined || boot || ailing;
  return { ...unready, unreadySince: isTimed ? now - unreadyMs(last, now) : undefined };
}

/** How long it has been seen not ready, leaving out the time in which its health was UNKNOWN. */
export function unreadyMs({ unreadySince, unknownSince }: Canary, now: number): number {
  return unreadySince === undefined ? 0 : (unknownSince ?? now) - unreadySince;
}

function initialDelaySecOf({ manager }: Facts): number {
  return manager?.autoHealingPolicies?.[0]?.initialDelaySec ?? 0;
}

/** When the first of the VMs that ail will have run out of time, if nothing changes. */
export function nextVerdictAt(facts: Facts, { canaries }: OnTrial): number {
  const allowedMs = initialDelaySecOf(facts) * SECOND + GRACE_MS;
  return Object.values(canaries)
    .filter(({ ailing, unknownSince }) => ailing && unknownSince === undefined)
    .reduce((first, { unreadySince = Infinity }) => Math.min(first, unreadySince + allowedMs), Infinity);
}

export function illHealth(facts: Facts, rollout: OnTrial): Cause | undefined {
  for (const [name, canary] of Object.entries(rollout.canaries)) {
    const ailment = ailmentOf(canary, initialDelaySecOf(facts), facts.now);
    if (ailment) return { reason: "CanaryUnhealthy", message: `${name} on ${nameOf(rollout.template)} ${ailment}` };
  }
  return undefined;
}

function ailmentOf(canary: Canary, delaySec: number, now: number): string | undefined {
  const { restarts, everReady, ailing, reverted, unknownSince } = canary;
  const looping = !everReady && restarts > 0;
  // It may have recovered, unseen, before its health became UNKNOWN. So the verdict waits for another reading.
  const outOfTime = ailing && unknownSince === undefined && unreadyMs(canary, now) >= delaySec * SECOND + GRACE_MS;
  if (!outOfTime && restarts <= MAX_RESTARTS && !(looping && reverted)) return undefined;
  if (looping) {
    const hint = "If it needs longer to boot, raise autoHealingPolicies.initialDelaySec";
    return `never became healthy, and is in an autohealing loop: it is recreated after ${delaySec}s. ${hint}`;
  }
  return outOfTime ? `has been unhealthy for ${formatDuration(unreadyMs(canary, now))}` : `went down ${restarts} times`;
}
