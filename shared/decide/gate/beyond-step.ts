import { sameResource } from "../../manifest/links.ts";
import type { Manager } from "../../model/compute.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ForwardRollout } from "../../model/rollout.ts";
import { allInstancesDigest } from "../group/all-instances-config.ts";
import type { Facts } from "../group/facts.ts";
import type { Obstacle, Proposal } from "../group/findings.ts";
import { isProactive } from "../group/updater.ts";
import { versionsOf } from "../group/versions.ts";
import { type Vm, vmsOn } from "../group/vm.ts";
import { hasOtherWork } from "../rollout/other-work.ts";
import { goesInSteps, inCharge, type SteppedRollout, steppedRollout } from "../rollout/steer.ts";
import { isFinalStep } from "../rollout/steps/sequence.ts";
import { type Effects, effectsOf } from "./effects.ts";

/** In a group whose releases go in steps, Google's updater and the template on trial reach only the VMs of a step. */
export function beyondStep({ call, summary }: Proposal, facts: Facts): Obstacle | undefined {
  const { manager, record } = facts;
  // A delete ends the rollout, and may need VMs updated to keep their disks.
  if (!manager || !goesInSteps(facts) || record.intent.deletion) return undefined;
  const effects = effectsOf(call, facts);
  const { updater, after = manager } = effects;
  const waitFor = (what: string): Obstacle => ({
    kind: "wait",
    reason: "BeyondStep",
    message: `"${summary}" would move VMs that no step names, so it waits for ${what}`,
  });

  const steering = inCharge(facts)?.rollout;
  const byUpdater = steering?.strategy === "proportional" ? steering : undefined;
  // An opportunistic policy may not stop an update that is under way.
  if (byUpdater && allInstancesDigest(after) !== allInstancesDigest(manager)) return waitFor("the rollout to end");
  if (updater?.isSetOff) {
    const isForStep = byUpdater && updater.configs.length === 0 && keepsToStep(facts, byUpdater, after);
    if (!isForStep) return waitFor("updatePolicy.type to be OPPORTUNISTIC");
  }
  const rollout = steppedRollout(facts);
  if (rollout?.state !== "forward" || isFinalStep(rollout.progress)) return undefined;
  if (vacatesCanary(rollout, effects)) return waitFor("updatePolicy.type to be OPPORTUNISTIC");
  if (makesOnTrial(rollout, effects)) return waitFor("the step's VMs to have the template");
  return overfills(facts, rollout, effects.updates) ? waitFor("a later step") : undefined;
}

function keepsToStep(facts: Facts, rollout: SteppedRollout, after: Manager): boolean {
  if (hasOtherWork(facts, rollout)) return false;
  if (rollout.state === "returning" || isFinalStep(rollout.progress)) return true;
  const canary = versionsOf(after).find(({ instanceTemplate }) => sameResource(instanceTemplate, rollout.template));
  return !canary || (canary.targetSize?.fixed ?? Infinity) <= rollout.progress.counts.wanted;
}

/** The updater makes another canary in place of one that stops. Only a halt is waited for: a colleague's updater may stay on. */
function vacatesCanary({ template, standing }: DeepReadonly<ForwardRollout>, { stops, after }: Effects): boolean {
  const keepsCanaries = isProactive(after) && versionsOf(after).length > 1;
  return standing.kind === "halting" && keepsCanaries && vmsOn(stops, template).length > 0;
}

/** A new VM, for a standby pool too, gets the template that the group holds while a wave takes it. */
function makesOnTrial({ template, strategy }: DeepReadonly<ForwardRollout>, { creates, after }: Effects): boolean {
  return creates > 0 && strategy === "ordered" && sameResource(versionsOf(after)[0]?.instanceTemplate, template);
}

/** An update gives a VM the group's template, whatever it was ordered for. */
function overfills(facts: Facts, { template, progress }: DeepReadonly<ForwardRollout>, updates: Vm[]): boolean {
  const givesTrial = sameResource(versionsOf(facts.manager)[0]?.instanceTemplate, template);
  const moved = updates.filter((vm) => vm.pool === "running" && !sameResource(vm.template, template));
  if (!givesTrial || moved.length === 0) return false;
  return vmsOn(facts.vms, template).length + moved.length > progress.counts.wanted;
}
