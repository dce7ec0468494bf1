import { sameResource } from "../../manifest/links.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ForwardRollout } from "../../model/rollout.ts";
import { durationMs } from "../../time/duration.ts";
import { shareOf } from "../disruption/budget.ts";
import type { Facts } from "../group/facts.ts";
import { versionsOf } from "../group/versions.ts";

// Google's updater knows no `minReady` in v1, so a proportional rollout raises its count one wave at a time.

/** The most VMs that may be on the rollout's template now. It is never fewer than the group has been told. */
export function pacedCount(facts: Facts, rollout: DeepReadonly<ForwardRollout>): number {
  const { minReady, maxUnavailable = 1 } = facts.record.intent.spec.disruption ?? {};
  if (!minReady) return Infinity;
  const version = versionsOf(facts.manager).find((one) => sameResource(one.instanceTemplate, rollout.template));
  const told = version ? (version.targetSize?.fixed ?? Infinity) : 0;
  const warm = readyFor(facts, rollout).filter((ms) => ms >= durationMs(minReady)).length;
  const wave = Math.max(1, shareOf(maxUnavailable, rollout.progress.counts.size, Math.floor));
  return warm >= told ? warm + wave : told;
}

/** The next wave waits for a new VM's `minReady`. */
export function isWarming(facts: Facts): boolean {
  const { intent, rollouts } = facts.record;
  const { minReady } = intent.spec.disruption ?? {};
  const rollout = rollouts.current;
  if (!minReady || rollout?.state !== "forward" || rollout.strategy !== "proportional") return false;
  return readyFor(facts, rollout).some((ms) => ms < durationMs(minReady));
}

function readyFor({ now }: Facts, { canaries }: DeepReadonly<ForwardRollout>): number[] {
  return Object.values(canaries).flatMap(({ readySince }) => (readySince === undefined ? [] : now - readySince));
}
