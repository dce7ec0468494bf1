import { amountOf } from "../../manifest/rules/manager.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { isActive, strategyOf } from "../../model/rollout-state.ts";
import { countOf, listOf } from "../../model/wording.ts";
import { shareOf } from "../disruption/budget.ts";
import type { Facts } from "../group/facts.ts";

/** The manifest lets no VM go down for an update, which only Google's updater can do, by surging. */
export function mustSurge({ intent }: ReadonlyRecord): boolean {
  const { maxUnavailable, maxSurge } = intent.spec.manager?.updatePolicy ?? {};
  return amountOf(maxUnavailable) === 0 && amountOf(maxSurge) !== 0;
}

/** What the manifest declares that no update by name can honour. */
export function limitsIgnoredByName({ intent }: ReadonlyRecord): string[] {
  const { maxSurge, maxUnavailable } = intent.spec.manager?.updatePolicy ?? {};
  return [
    ...(amountOf(maxSurge) ? ["updatePolicy.maxSurge"] : []),
    ...(amountOf(maxUnavailable) === 0 ? ["updatePolicy.maxUnavailable of 0"] : []),
  ];
}

export function vmsDownAtOnce({ record, vms }: Facts): number {
  return Math.max(1, shareOf(record.intent.spec.disruption?.maxUnavailable ?? 1, vms.length, Math.floor));
}

/** What the manifest declares, and the strategy of the rollout under way cannot honour. */
export function unhonouredPolicy(facts: Facts): string | undefined {
  const { record, vms } = facts;
  const { current } = record.rollouts;
  const { manager, disruption = {} } = record.intent.spec;
  const { maxUnavailable } = manager?.updatePolicy ?? {};
  const budget = vmsDownAtOnce(facts);
  const strategy = isActive(current) ? strategyOf(current) : undefined;
  if (strategy === "ordered") {
    const ignored = limitsIgnoredByName(record);
    const instead = `it replaces VMs by name, adds none, and takes ${countOf(budget)} down at a time`;
    return ignored.length > 0 ? `an ordered rollout cannot honour ${listOf(ignored)}: ${instead}` : undefined;
  }
  if (strategy !== "proportional") return undefined;
  const mayGoDown = maxUnavailable?.fixed ?? Math.floor(((maxUnavailable?.percent ?? 0) * vms.length) / 100);
  const ignored = [
    ...(["leader", "before", "after", "order"] as const).filter((field) => disruption[field]),
    ...(disruption.maxUnavailable !== undefined && mayGoDown > budget ? ["maxUnavailable"] : []),
  ].map((field) => `disruption.${field}`);
  const instead = "Google's updater chooses the VMs, within updatePolicy";
  return ignored.length > 0 ? `a proportional rollout cannot honour ${listOf(ignored)}: ${instead}` : undefined;
}
