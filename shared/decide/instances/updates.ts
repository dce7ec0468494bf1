import { digest } from "../../model/digest.ts";
import type { Change, VmEffect } from "../../model/plan.ts";
import { type Demand, exceeds, inDisruptionOrder } from "../disruption/demand.ts";
import { preservedOn } from "../group/losses.ts";
import { BATCH_LIMIT, type Pass } from "../pass.ts";
import { vmLink } from "../vm.ts";
import { countOf, listOf, namesOf } from "../wording.ts";
import { capOf, configsOf, type OnVm } from "./assess.ts";
import { admitted, endangered } from "./grants.ts";
import { blocksVmChanges, hasPendingTemplate } from "./pending.ts";

/** Writes and erases configs, then puts them into effect: at once where that disturbs nothing, or else in waves. */
export function decideUpdates(pass: Pass, updates: OnVm[]): Demand[] {
  const changes = updates.filter(({ intent }) => !intent.removal);
  const removals = updates.filter(({ intent }) => intent.removal);
  const allowed = [...admitted(pass, changes, describe), ...admitted(pass, removals, describe)];
  if (allowed.length === 0) return [];
  const possible = withinCaps(pass, allowed);
  const vms = allowed.map(({ vm }) => vm);
  if (blocksVmChanges(pass, vms)) {
    // The rollout would apply a config that someone else has stripped, so that one is put right meanwhile.
    const stripped = allowed.filter(({ vm }) => endangered(pass.record, vm).length > 0);
    write(pass, stripped);
    return [];
  }
  write(pass, allowed);
  erase(pass, allowed);

  const written = possible.filter(({ next }) => next === "apply");
  const running = withoutSleepers(pass, written);
  const gentle = running.filter(({ disruptive }) => !disruptive);
  const disruptive = running.filter((one) => one.disruptive);
  refresh(pass, gentle);
  return [inWaves(pass, disruptive)];
}

function describe(updates: OnVm[]): Change {
  const erasing = updates.every(({ intent }) => intent.removal);
  const loses = updates.flatMap((one) => one.loses);
  const lost = new Set(loses);
  const atStake = updates.filter(({ disruptive }) => disruptive).flatMap(({ vm }) => preservedOn(vm));
  return {
    resource: "instances",
    action: erasing ? "delete" : "update",
    summary: `${erasing ? "remove" : "change"} ${countOf(updates.length, "config")}: ${listOf(namesOf(updates))}`,
    fields: updates.flatMap(({ fields }) => fields),
    vms: updates
      .filter(({ action }) => action !== "NONE")
      .map(({ name, action }) => ({ name, effect: action.toLowerCase() as VmEffect })),
    keeps: atStake.map(({ label }) => label).filter((label) => !lost.has(label)),
    loses,
  };
}

function withinCaps(pass: Pass, updates: OnVm[]): OnVm[] {
  const isCapped = (one: OnVm): boolean => exceeds(one.action, capOf(one));
  const reasons = updates.filter(isCapped).map((one) => {
    const why = hasPendingTemplate(pass, one.vm) ? ", as a new template is pending" : "";
    const reason = `needs ${one.action}${why}, but its mostDisruptiveAllowedAction is ${capOf(one)}`;
    pass.waitingFor.set(one.name, `permission: it ${reason}`);
    return `${one.name} ${reason}`;
  });
  if (reasons.length > 0) {
    const message = `${listOf(reasons, 2)}; the change stays pending until that is raised`;
    pass.warnings.push(message);
    pass.obstacles.push({ kind: "failure", reason: "ActionNotAllowed", message });
  }
  return updates.filter((one) => !isCapped(one));
}

function write(pass: Pass, updates: OnVm[]): void {
  const batch = updates.filter(({ next }) => next === "write").slice(0, BATCH_LIMIT);
  if (batch.length === 0) return;
  const call = { method: "updatePerInstanceConfigs", configs: configsOf(batch) } as const;
  pass.proposals.push({ kind: "configs", summary: `write ${countOf(batch.length, "config")}`, call });
}

function erase(pass: Pass, updates: OnVm[]): void {
  const batch = updates.filter(({ next }) => next === "erase").slice(0, BATCH_LIMIT);
  if (batch.length === 0) return;
  const call = { method: "deletePerInstanceConfigs", names: namesOf(batch) } as const;
  pass.proposals.push({ kind: "configs", summary: `remove ${countOf(batch.length, "config")}`, call });
}

function withoutSleepers(pass: Pass, updates: OnVm[]): OnVm[] {
  const sleeping = namesOf(updates.filter(({ vm }) => vm.pool !== "running"));
  for (const name of sleeping) pass.waitingFor.set(name, "the VM to wake");
  if (sleeping.length > 0) {
    const message = `the configs of ${listOf(sleeping)} apply on waking`;
    pass.obstacles.push({ kind: "hold", reason: "Asleep", message });
  }
  return updates.filter(({ vm }) => vm.pool === "running");
}

/** The cap on this call makes sure that it restarts nothing, whatever else may be pending. */
function refresh(pass: Pass, updates: OnVm[]): void {
  const [first] = updates;
  if (!first) return;
  const batch = updates.filter(({ least }) => least === first.least).slice(0, BATCH_LIMIT);
  pass.proposals.push({
    kind: "refresh",
    summary: `refresh ${listOf(namesOf(batch))}`,
    call: {
      method: "applyUpdatesToInstances",
      instances: batch.map(({ vm }) => vmLink(vm)),
      minimalAction: first.least,
      mostDisruptiveAllowedAction: "REFRESH",
    },
  });
}

function inWaves(pass: Pass, updates: OnVm[]): Demand {
  const candidates = inDisruptionOrder(pass, updates).map((one) => ({
    vm: one.vm,
    goal: digest(one.state),
    least: one.least,
    most: capOf(one),
  }));
  return { purpose: "config", order: "update", candidates, count: candidates.length };
}
