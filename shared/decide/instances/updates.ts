import { wasInvalid } from "../../model/calls.ts";
import { digest } from "../../model/digest.ts";
import type { Change, VmEffect } from "../../model/plan.ts";
import { countOf, listOf, namesOf } from "../../model/wording.ts";
import { type Demand, type Demanding, inDisruptionOrder } from "../disruption/demand.ts";
import type { Facts } from "../group/facts.ts";
import { BATCH_LIMIT, combine, type Found, obstacle, waiting } from "../group/findings.ts";
import { lossesOnUpdate, preservedOn } from "../group/losses.ts";
import { untilStarted } from "../group/pool.ts";
import { hasPendingTemplate } from "../group/versions.ts";
import { vmLink } from "../group/vm.ts";
import { exceeds, stronger } from "../group/vm-action.ts";
import { capOf, configsOf, type OnVm } from "./assess.ts";
import { updatesWaitFor } from "./blocked.ts";
import { withinGrants } from "./grants.ts";
import { protect } from "./protect.ts";

/** Writes and erases configs, then puts them into effect: at once where that disturbs nothing, or else in waves. */
export function proposeUpdates(facts: Facts, assessed: OnVm[]): Demanding {
  const refused = new Set(facts.record.live.refreshRefused);
  const updates = assessed.map((one) => (refused.has(one.name) ? beyondRefresh(one) : one));
  const { demands, found } = proposeSteps(facts, updates);
  const refreshRefused = namesOf(updates).filter((name) => refused.has(name));
  const memory = [{ live: { refreshRefused: refreshRefused.length > 0 ? refreshRefused : undefined } }];
  return { demands, found: combine({ memory }, found) };
}

function mayExceedRefresh(update: OnVm): boolean {
  return exceeds(capOf(update), "REFRESH");
}

/** Compute still chooses the least that will do, so a VM that only shared the refused call is just refreshed. */
function beyondRefresh(update: OnVm): OnVm {
  return mayExceedRefresh(update)
    ? { ...update, action: stronger(update.action, capOf(update)), disruptive: true }
    : update;
}

function proposeSteps(facts: Facts, updates: OnVm[]): Demanding {
  const parts = [updates.filter(({ removal }) => !removal), updates.filter(({ removal }) => removal)];
  const granted = parts.map((part) => withinGrants(part, (some) => describe(inDisruptionOrder(facts, some))));
  const allowed = granted.flatMap((part) => part.allowed);
  const listed = combine(...granted.map(({ found }) => found), pastTheirCaps(facts, allowed.filter(isCapped)));
  const going = new Set(allowed);
  const protecting = (some: OnVm[]): Found =>
    protect(
      facts,
      some.map(({ vm }) => vm),
    );
  const ungranted = updates.filter((one) => !going.has(one));
  if (allowed.length === 0) return { demands: [], found: combine(listed, protecting(ungranted)) };

  const blocker = updatesWaitFor(facts);
  if (blocker) {
    // The rollout would apply a config that someone else has stripped, so that one is put right meanwhile.
    const stripped = allowed.filter(({ vm }) => lossesOnUpdate(facts.record, vm).length > 0);
    const others = updates.filter((one) => !stripped.includes(one));
    return { demands: [], found: combine(listed, waiting(allowed, blocker), write(stripped), protecting(others)) };
  }
  const written = allowed.filter((one) => one.next === "apply" && !isCapped(one));
  const sleeping = written.filter(({ vm }) => vm.pool !== "running");
  const running = written.filter(({ vm }) => vm.pool === "running");
  const gentle = running.filter(({ disruptive }) => !disruptive);
  const disruptive = running.filter((one) => one.disruptive);
  return {
    demands: [inWaves(facts, disruptive)],
    found: combine(
      listed,
      protecting(ungranted),
      write(allowed),
      erase(allowed),
      onWaking(facts, sleeping),
      // A call that is refused for good for one VM's cap must not hold up those that may go further.
      refresh(facts, gentle.filter(mayExceedRefresh)),
      refresh(
        facts,
        gentle.filter((one) => !mayExceedRefresh(one)),
      ),
    ),
  };
}

function describe(updates: OnVm[]): Change {
  const erasing = updates.every(({ removal }) => removal);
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

function isCapped(update: OnVm): boolean {
  return exceeds(update.action, capOf(update));
}

function pastTheirCaps(facts: Facts, capped: OnVm[]): Found {
  if (capped.length === 0) return {};
  const needs = capped.map((one) => {
    const why = hasPendingTemplate(facts, one.vm) ? ", as a new template is pending" : "";
    return { name: one.name, need: `needs ${one.action}${why}, but its mostDisruptiveAllowedAction is ${capOf(one)}` };
  });
  const reasons = needs.map(({ name, need }) => `${name} ${need}`);
  const message = `${listOf(reasons, 2)}; the change stays pending until that is raised`;
  return {
    ...obstacle("failure", "ActionNotAllowed", message),
    warnings: [message],
    waitingFor: needs.map(({ name, need }) => [name, `permission: it ${need}`]),
  };
}

function write(updates: OnVm[]): Found {
  const batch = updates.filter(({ next }) => next === "write").slice(0, BATCH_LIMIT);
  if (batch.length === 0) return {};
  const call = { method: "updatePerInstanceConfigs", configs: configsOf(batch) } as const;
  return { proposals: [{ kind: "configs", summary: `write ${countOf(batch.length, "config")}`, call }] };
}

function erase(updates: OnVm[]): Found {
  const batch = updates.filter(({ next }) => next === "erase").slice(0, BATCH_LIMIT);
  if (batch.length === 0) return {};
  const call = { method: "deletePerInstanceConfigs", names: namesOf(batch) } as const;
  return { proposals: [{ kind: "configs", summary: `remove ${countOf(batch.length, "config")}`, call }] };
}

function onWaking(facts: Facts, sleeping: OnVm[]): Found {
  if (sleeping.length === 0) return {};
  const message = `the configs of ${listOf(namesOf(sleeping))} apply on waking`;
  return { ...untilStarted(facts, sleeping, message), ...waiting(sleeping, "the VM to wake") };
}

/** The cap on this call makes sure that it restarts nothing. If Compute says that more is needed, the VMs go in waves. */
function refresh({ record, now }: Facts, updates: OnVm[]): Found {
  const [first] = updates;
  if (!first) return {};
  const batch = updates.filter(({ least }) => least === first.least).slice(0, BATCH_LIMIT);
  const call = {
    method: "applyUpdatesToInstances",
    instances: batch.map(({ vm }) => vmLink(vm)),
    minimalAction: first.least,
    mostDisruptiveAllowedAction: "REFRESH",
  } as const;
  if (mayExceedRefresh(first) && wasInvalid(record.calls.attempts[digest(call)])) {
    const refreshRefused = [...(record.live.refreshRefused ?? []), ...namesOf(batch)];
    return { memory: [{ live: { refreshRefused } }], lookAgainAt: [now] };
  }
  const advice = "if it needs more than a refresh, raise the instance's mostDisruptiveAllowedAction";
  return { proposals: [{ kind: "refresh", summary: `refresh ${listOf(namesOf(batch))}`, call, advice }] };
}

function inWaves(facts: Facts, updates: OnVm[]): Demand {
  const candidates = inDisruptionOrder(facts, updates).map((one) => ({
    vm: one.vm,
    goal: digest(one.state),
    least: one.least,
    most: capOf(one),
  }));
  return { purpose: "config", order: "update", candidates, count: candidates.length };
}
