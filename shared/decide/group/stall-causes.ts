import { listOf } from "../../model/wording.ts";
import type { Facts } from "./facts.ts";
import { lostVms } from "./roster.ts";
import { updaterIsRunning } from "./updater.ts";
import { describeDownVm, hasUnknownHealth } from "./vm.ts";

/** Adds to the message of a deadline or a timeout what is in the way. `obstacle` is the first that a pass found. */
export function withStallCauses(facts: Facts, message: string, obstacle: { message: string } | undefined): string {
  const { declined, disrupted } = facts.record.live;
  const hooks = [
    ...Object.values(declined).map((one) => one.message),
    ...Object.values(disrupted).map((one) => one.failure),
  ];
  const missing = lostVms(facts, Infinity).named.map((name) => `${name} is missing`);
  const down = facts.vms
    .filter((vm) => vm.pool === "running" && !vm.ready && !hasUnknownHealth(vm))
    .sort((a, b) => Number(!a.error) - Number(!b.error))
    .map(describeDownVm);
  const isOfHook = hooks.some((cause) => cause && obstacle?.message.includes(cause));
  let told = message;
  for (const causes of [
    hooks,
    missing,
    isOfHook ? [] : [obstacle?.message],
    down,
    [cappedUpdater(facts), standingDrift(facts)],
  ]) {
    const untold = causes.flatMap((cause) => (cause && !told.includes(cause) ? [cause] : []));
    if (untold.length > 0) told += `; ${listOf(untold, 2)}`;
  }
  return told;
}

/** Work can wait behind someone else's template or a VM that they deleted, and nothing puts that right by itself. */
function standingDrift({ record }: Facts): string | undefined {
  const { drift } = record.status;
  if (!drift || drift.repairedAt !== undefined || record.intent.spec.management?.drift !== "report") return undefined;
  return "drift is only reported, and may be in the way: to repair it, apply the manifest or put the instance again";
}

/** Compute only lists an error for each VM that would need more, and goes on as if it had work. */
function cappedUpdater(facts: Facts): string | undefined {
  const most = facts.manager?.updatePolicy?.mostDisruptiveAllowedAction ?? "REPLACE";
  if (most === "REPLACE" || !updaterIsRunning(facts)) return undefined;
  return `updatePolicy.mostDisruptiveAllowedAction is ${most}, which keeps Google's updater from any change that needs more`;
}
