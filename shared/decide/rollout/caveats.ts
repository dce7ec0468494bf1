import { amountOf } from "../../manifest/rules/manager.ts";
import { isActive, strategyOf } from "../../model/rollout-state.ts";
import { countOf } from "../../model/wording.ts";
import { UPDATE_POLICY } from "../fields/named.ts";
import { hasPendingAllInstancesConfig } from "../group/all-instances-config.ts";
import type { Facts } from "../group/facts.ts";
import { gcloudCommand } from "../group/gcloud.ts";
import { mayUpdate } from "../group/permissions.ts";
import { updatePolicyOf } from "../group/traits.ts";
import { wantsProactive } from "../group/updater.ts";
import { comingChanges } from "../resources/coming.ts";
import { hasNoLimitForUpdater } from "../resources/percentages.ts";
import { unhonouredPolicy, vmsDownAtOnce } from "./declared-policy.ts";
import { alwaysGoesByName } from "./strategy.ts";

/** Where the rollout under way goes otherwise than its sender would expect. */
export function rolloutCaveats(facts: Facts): string[] {
  return [unhonouredPolicy(facts) ?? [], lostSurge(facts) ?? []].flat();
}

/** A group whose releases surge, and whose present one goes by name only because of what else is pending. */
function lostSurge(facts: Facts): string | undefined {
  const { current } = facts.record.rollouts;
  if (!isActive(current) || strategyOf(current) !== "ordered" || !usuallySurges(facts)) return undefined;
  const effect = `this rollout goes by name, adds no VM and takes ${countOf(vmsDownAtOnce(facts))} down at a time`;
  if (someLackConfig(facts)) {
    const first = wantsProactive(facts) ? "let that change finish by itself" : giveConfig(facts);
    return `${effect}, because some VMs lack allInstancesConfig; for a release to surge, first ${first}`;
  }
  const why = hasNoLimitForUpdater(facts)
    ? "Compute refuses updatePolicy.maxUnavailable as a percentage; for a release to surge, make it fixed"
    : "VMs had another template, version name or all-instances config; the next one can surge once all are alike";
  return `${effect}, because ${why}`;
}

/** Said ahead, because a release is under way by the time that its receipt is read. */
export function nextRolloutCannotSurge(facts: Facts): string | undefined {
  const { record } = facts;
  const releases = record.intent.spec.rollout && mayUpdate(record) && !isActive(record.rollouts.current);
  if (!releases || wantsProactive(facts) || !usuallySurges(facts) || !someLackConfig(facts)) return undefined;
  return `while some VMs lack allInstancesConfig, a release cannot surge and takes VMs down; to avoid that, ${giveConfig(facts)}`;
}

function someLackConfig(facts: Facts): boolean {
  const { manager, vms } = facts;
  if (!manager || vms.length === 0) return false;
  return hasPendingAllInstancesConfig(manager) || comingChanges(facts, manager).changesAllInstancesConfig;
}

function giveConfig({ group }: Facts): string {
  const flags = ["--all-instances", "--most-disruptive-allowed-action", "refresh"];
  return `give it to them without a restart: ${gcloudCommand(group, "update-instances", ...flags)}`;
}

function usuallySurges(facts: Facts): boolean {
  const { intent, live } = facts.record;
  const named = intent.spec.manager?.updatePolicy ?? {};
  const { replacementMethod, minimalAction = "REPLACE" } = updatePolicyOf(facts);
  const method =
    named.replacementMethod ?? live.manager.borrowed[`${UPDATE_POLICY}.replacementMethod`] ?? replacementMethod;
  return (
    !alwaysGoesByName(facts) && method !== "RECREATE" && minimalAction === "REPLACE" && amountOf(named.maxSurge) !== 0
  );
}
