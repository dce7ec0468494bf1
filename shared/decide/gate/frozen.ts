import { sameResource } from "../../manifest/links.ts";
import { allInstancesDigest } from "../group/all-instances-config.ts";
import type { Facts } from "../group/facts.ts";
import type { Obstacle, Proposal } from "../group/findings.ts";
import { offersTemplate } from "../group/versions.ts";
import type { Vm } from "../group/vm.ts";
import { type CatchUp, vmsBehind } from "../rollout/catch-up.ts";
import { openFreeze, passesFreeze } from "../rollout/freeze.ts";
import { steppedRollout } from "../rollout/steer.ts";
import { effectsOf } from "./effects.ts";

/**
 * In a freeze, only a rollback or a hotfix moves VMs for a release. In a proactive group a change to the all-instances
 * config is a release too, and waits whole: Google gives it to every VM that is made or updated.
 */
export function frozen(
  { call }: Pick<Proposal, "call">,
  facts: Facts,
  { catchUp }: { catchUp?: CatchUp } = {},
): Obstacle | undefined {
  const { manager, record } = facts;
  const freeze = manager && openFreeze(facts);
  if (!freeze || record.intent.deletion) return undefined;
  const { updater, updates, after = manager } = effectsOf(call, facts);
  const changesConfig = catchUp !== undefined && allInstancesDigest(after) !== allInstancesDigest(manager);
  const movesVms = updater?.isSetOff || givesTrial(facts, updates) || (catchUp && catchesUp(facts, updates));
  return changesConfig || (movesVms && !passesFreeze(facts))
    ? { kind: "hold", ...freeze, endsByClock: true }
    : undefined;
}

function givesTrial(facts: Facts, updates: Vm[]): boolean {
  const template = steppedRollout(facts)?.template;
  return offersTemplate(facts.manager, template) && updates.some((vm) => !sameResource(vm.template, template));
}

function catchesUp(facts: Facts, updates: Vm[]): boolean {
  const behind = new Set(updates.length > 0 ? vmsBehind(facts) : []);
  return updates.some((vm) => behind.has(vm));
}
