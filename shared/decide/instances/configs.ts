import { digest } from "../../model/digest.ts";
import type { Change, VmEffect } from "../../model/plan.ts";
import { RECEIPT_LIFETIME_MS } from "../../model/receipt.ts";
import { isActive } from "../../model/rollout.ts";
import { type Demand, exceeds, inDisruptionOrder } from "../disruption/demand.ts";
import { deletionToll, preservedOn } from "../group/losses.ts";
import { admitChange, BATCH_LIMIT, type Pass, repairsDrift } from "../pass.ts";
import { type Vm, vmLink } from "../vm.ts";
import { countOf, listOf, namesOf } from "../wording.ts";
import { type Assessment, assess, misplacedDisk } from "./assess.ts";
import { blocksVmChanges, hasPendingTemplate, templateIsInPlace } from "./pending.ts";

export interface ConfigWork {
  open: Assessment[];
  /** Named VMs still to be made, and running ones still to be deleted. */
  joining: number;
  going: number;
}

type OnVm = Assessment & { vm: Vm };

/** Brings per-instance configs to what was asked, a batch of like changes at a time. */
export function decideConfigs(pass: Pass, { open }: ConfigWork): Demand[] {
  const creations = open.filter(({ next }) => next === "create");
  const onVms = open.filter((one): one is OnVm => one.vm !== undefined);
  const deletions = onVms.filter(({ next }) => next === "delete");
  const updates = onVms.filter(({ next }) => next === "write" || next === "erase" || next === "apply");
  const underWay = namesOf(onVms.filter(({ next }) => next === "wait"));
  if (underWay.length > 0) {
    pass.obstacles.push({ kind: "wait", reason: "ApplyingConfigs", message: `waiting for ${listOf(underWay)}` });
  }
  create(pass, creations);
  return [...remove(pass, deletions), ...update(pass, updates)];
}

export function configWork(pass: Pass): ConfigWork {
  const open = openWork(pass);
  const going = open.filter(({ next, vm, intent }) => next === "delete" && intent.mayDestroy && vm?.pool === "running");
  return { open, joining: open.filter(({ next }) => next === "create").length, going: going.length };
}

function openWork(pass: Pass): Assessment[] {
  const { record, now } = pass;
  const vms = new Map(pass.vms.map((vm) => [vm.name, vm]));
  const open: Assessment[] = [];
  for (const [name, intent] of Object.entries(record.instances)) {
    if (intent.removal && intent.confirmed) {
      // It is kept only to turn away older commands, for as long as those can arrive.
      if (now - intent.at > RECEIPT_LIFETIME_MS) delete record.instances[name];
      continue;
    }
    const assessment = assess(pass, name, intent, vms.get(name));
    if (assessment.next === "nothing") {
      Object.assign(intent, { confirmed: true, retired: undefined, mayDestroy: undefined });
      continue;
    }
    if (intent.confirmed && assessment.next !== "wait") {
      const whole = { path: `instances.${name}`, from: assessment.vm?.config?.status, to: "EFFECTIVE" };
      pass.drift.push(...(assessment.fields.length > 0 && assessment.vm ? assessment.fields : [whole]));
      if (!repairsDrift(record)) continue;
    }
    const misplaced = misplacedDisk(assessment);
    if (misplaced) pass.obstacles.push({ kind: "refusal", reason: "DiskInAnotherZone", message: misplaced });
    else open.push(assessment);
  }
  return open;
}

function configsOf(batch: Assessment[]): { name: string; preservedState: Assessment["state"] }[] {
  return batch.slice(0, BATCH_LIMIT).map(({ name, state }) => ({ name, preservedState: state }));
}

function create(pass: Pass, creations: Assessment[]): void {
  if (creations.length === 0) return;
  const summary = `create ${listOf(namesOf(creations))}`;
  const vms = creations.map(({ name }) => ({ name, effect: "create" as const }));
  const fields = creations.flatMap((creation) => creation.fields);
  pass.changes.push({ resource: "instances", action: "create", summary, vms, fields });
  const { rollout } = pass.record;
  const finishing = isActive(rollout) && rollout.strategy === "ordered" && rollout.step >= rollout.steps.length;
  if (pass.manager?.updatePolicy?.type === "PROACTIVE" || !pass.manager) return;
  if (!templateIsInPlace(pass) && !finishing) return;
  pass.proposals.push({ kind: "configs", summary, call: { method: "createInstances", configs: configsOf(creations) } });
}

/** Lists the change in two parts where only some of it has been granted, and gives the instances that may go on. */
function admitted(pass: Pass, work: OnVm[], describe: (part: OnVm[]) => Change): OnVm[] {
  const isBlocked = (one: OnVm): boolean => !one.intent.mayDestroy && (one.next === "delete" || one.loses.length > 0);
  const blocked = work.filter(isBlocked);
  const free = work.filter((one) => !isBlocked(one));
  if (free.length > 0) admitChange(pass, describe(free), true);
  if (blocked.length > 0) admitChange(pass, describe(blocked));
  for (const { name } of blocked) pass.waitingFor.set(name, "allowDestroy");
  return free;
}

function remove(pass: Pass, deletions: OnVm[]): Demand[] {
  const allowed = admitted(pass, deletions, (part) => {
    const vms = part.map(({ vm }) => vm);
    const { keeps, loses } = deletionToll(vms, true);
    const effects = vms.map(({ name }) => ({ name, effect: "delete" as const }));
    return {
      resource: "instances",
      action: "delete",
      summary: `delete ${listOf(namesOf(vms))}`,
      vms: effects,
      keeps,
      loses,
    };
  });
  const vms = inDisruptionOrder(
    pass,
    allowed.map(({ vm }) => vm),
  );
  return [
    { purpose: "removal", order: "delete", candidates: vms.map((vm) => ({ vm, goal: "delete" })), count: vms.length },
  ];
}

function describeUpdates(updates: OnVm[]): Change {
  const erasing = updates.every(({ intent }) => intent.removal);
  const loses = updates.flatMap((one) => one.loses);
  const lost = new Set(loses);
  const disturbed = updates.filter(({ disruptive }) => disruptive);
  return {
    resource: "instances",
    action: erasing ? "delete" : "update",
    summary: `${erasing ? "remove" : "change"} ${countOf(updates.length, "config")}: ${listOf(namesOf(updates))}`,
    fields: updates.flatMap(({ fields }) => fields),
    vms: updates
      .filter(({ action }) => action !== "NONE")
      .map(({ name, action }) => ({ name, effect: action.toLowerCase() as VmEffect })),
    keeps: disturbed.flatMap(({ vm }) => preservedOn(vm).map(({ label }) => label)).filter((label) => !lost.has(label)),
    loses,
  };
}

function update(pass: Pass, updates: OnVm[]): Demand[] {
  const allowed = [
    ...admitted(
      pass,
      updates.filter(({ intent }) => !intent.removal),
      describeUpdates,
    ),
    ...admitted(
      pass,
      updates.filter(({ intent }) => intent.removal),
      describeUpdates,
    ),
  ];
  const possible = withinCaps(pass, allowed);
  if (
    allowed.length === 0 ||
    blocksVmChanges(
      pass,
      allowed.map(({ vm }) => vm),
    )
  )
    return [];

  const writes = allowed.filter(({ next }) => next === "write");
  if (writes.length > 0) {
    const call = { method: "updatePerInstanceConfigs", configs: configsOf(writes) } as const;
    pass.proposals.push({ kind: "configs", summary: `write ${countOf(call.configs.length, "config")}`, call });
  }
  const names = namesOf(allowed.filter(({ next }) => next === "erase")).slice(0, BATCH_LIMIT);
  if (names.length > 0) {
    const call = { method: "deletePerInstanceConfigs", names } as const;
    pass.proposals.push({ kind: "configs", summary: `remove ${countOf(names.length, "config")}`, call });
  }

  const written = possible.filter(({ next }) => next === "apply");
  const sleeping = namesOf(written.filter(({ vm }) => vm.pool !== "running"));
  for (const name of sleeping) pass.waitingFor.set(name, "the VM to wake");
  if (sleeping.length > 0) {
    pass.obstacles.push({
      kind: "hold",
      reason: "Asleep",
      message: `the configs of ${listOf(sleeping)} apply on waking`,
    });
  }
  const running = written.filter(({ vm }) => vm.pool === "running");
  refresh(
    pass,
    running.filter(({ disruptive }) => !disruptive),
  );
  return [
    inWaves(
      pass,
      running.filter(({ disruptive }) => disruptive),
    ),
  ];
}

function withinCaps(pass: Pass, updates: OnVm[]): OnVm[] {
  const isCapped = ({ action, intent }: OnVm): boolean =>
    exceeds(action, intent.spec.mostDisruptiveAllowedAction ?? "REPLACE");
  const reasons = updates.filter(isCapped).map(({ name, vm, action, intent }) => {
    const why = hasPendingTemplate(pass, vm) ? ", as a new template is pending" : "";
    const reason = `needs ${action}${why}, but its mostDisruptiveAllowedAction is ${intent.spec.mostDisruptiveAllowedAction}`;
    pass.waitingFor.set(name, `permission: it ${reason}`);
    return `${name} ${reason}`;
  });
  if (reasons.length > 0) {
    const message = `${listOf(reasons, 2)}; the change stays pending until that is raised`;
    pass.warnings.push(message);
    pass.obstacles.push({ kind: "failure", reason: "ActionNotAllowed", message });
  }
  return updates.filter((one) => !isCapped(one));
}

/** The cap on this call makes sure that it restarts nothing, whatever else may be pending. */
function refresh(pass: Pass, updates: OnVm[]): void {
  const minimalOf = ({ intent }: OnVm) => intent.spec.minimalAction ?? "NONE";
  const [first] = updates;
  if (!first) return;
  const batch = updates.filter((one) => minimalOf(one) === minimalOf(first)).slice(0, BATCH_LIMIT);
  pass.proposals.push({
    kind: "refresh",
    summary: `refresh ${listOf(namesOf(batch))}`,
    call: {
      method: "applyUpdatesToInstances",
      instances: batch.map(({ vm }) => vmLink(vm)),
      minimalAction: minimalOf(first),
      mostDisruptiveAllowedAction: "REFRESH",
    },
  });
}

function inWaves(pass: Pass, updates: OnVm[]): Demand {
  const byVm = new Map(updates.map((one) => [one.vm, one]));
  const candidates = inDisruptionOrder(pass, [...byVm.keys()]).map((vm) => {
    const { minimalAction, mostDisruptiveAllowedAction } = byVm.get(vm)?.intent.spec ?? {};
    return { vm, goal: digest(byVm.get(vm)?.state), least: minimalAction, most: mostDisruptiveAllowedAction };
  });
  return { purpose: "config", order: "update", candidates, count: candidates.length };
}
