import type { Change } from "../../model/plan.ts";
import { RECEIPT_LIFETIME_MS } from "../../model/receipt.ts";
import { isActive } from "../../model/rollout.ts";
import { type Demand, inDisruptionOrder } from "../disruption/demand.ts";
import { deletionToll } from "../group/losses.ts";
import { BATCH_LIMIT, type Pass, repairsDrift } from "../pass.ts";
import type { Turnover } from "../size/headcount.ts";
import { listOf, namesOf } from "../wording.ts";
import { type Assessment, assess, changesConfig, configsOf, type OnVm } from "./assess.ts";
import { conflictFinder } from "./conflicts.ts";
import { admitted } from "./grants.ts";
import { templateIsInPlace } from "./pending.ts";
import { decideUpdates } from "./updates.ts";

export interface ConfigWork extends Turnover {
  open: Assessment[];
}

/** The named instances that are not yet as asked. */
export function configWork(pass: Pass): ConfigWork {
  const { record, now } = pass;
  const vms = new Map(pass.vms.map((vm) => [vm.name, vm]));
  const conflictOf = conflictFinder(pass);
  const open: Assessment[] = [];
  for (const [name, intent] of Object.entries(record.instances)) {
    if (intent.removal && intent.confirmed) {
      // It is kept only to turn away older commands, for as long as those can arrive.
      if (now - intent.at > RECEIPT_LIFETIME_MS) delete record.instances[name];
      continue;
    }
    if (vms.has(name)) intent.joined = true;
    const assessment = assess(pass, name, intent, vms.get(name));
    if (assessment.next === "nothing") {
      Object.assign(intent, { confirmed: true, retired: undefined, mayDestroy: undefined });
    } else if (shouldWorkOn(pass, assessment)) {
      const conflict = conflictOf(assessment);
      if (conflict) pass.obstacles.push({ kind: "refusal", ...conflict });
      else open.push(assessment);
    }
  }
  const going = open.flatMap(({ next, vm, intent }) => (vm && next === "delete" && intent.mayDestroy ? vm : []));
  // A named VM that someone else is deleting will be made again, so its place is not free.
  const joining = open.filter(({ vm, intent }) => !intent.removal && (!vm || vm.pool === "leaving")).length;
  return { open, joining, going };
}

/** A difference in an instance that was seen as asked is drift, which is repaired only if the manifest says so. */
function shouldWorkOn(pass: Pass, { name, intent, vm, next, fields }: Assessment): boolean {
  if (!intent.confirmed || next === "wait") return true;
  const whole = { path: `instances.${name}`, from: vm?.config?.status, to: "EFFECTIVE" };
  pass.drift.push(...(vm && fields.length > 0 ? fields : [whole]));
  return repairsDrift(pass.record);
}

/** Brings per-instance configs to what was asked, a batch of like changes at a time. */
export function decideConfigs(pass: Pass, { open }: ConfigWork): Demand[] {
  const creations = open.filter(({ next }) => next === "create");
  const onVms = open.filter((one): one is OnVm => one.vm !== undefined);
  const deletions = onVms.filter(({ next }) => next === "delete");
  const updates = onVms.filter(({ next }) => changesConfig(next));
  const underWay = namesOf(onVms.filter(({ next }) => next === "wait"));
  if (underWay.length > 0) {
    pass.obstacles.push({ kind: "wait", reason: "ApplyingConfigs", message: `waiting for ${listOf(underWay)}` });
  }
  if (creations.length > 0) create(pass, creations);
  return [remove(pass, deletions), ...decideUpdates(pass, updates)];
}

function create(pass: Pass, creations: Assessment[]): void {
  const summary = `create ${listOf(namesOf(creations))}`;
  const vms = creations.map(({ name }) => ({ name, effect: "create" as const }));
  const fields = creations.flatMap((creation) => creation.fields);
  pass.changes.push({ resource: "instances", action: "create", summary, vms, fields });

  const { manager, record } = pass;
  const { rollout } = record;
  const finishing = isActive(rollout) && rollout.strategy === "ordered" && rollout.step >= rollout.steps.length;
  if (!manager || manager.updatePolicy?.type === "PROACTIVE" || !(templateIsInPlace(pass) || finishing)) return;
  const call = { method: "createInstances", configs: configsOf(creations.slice(0, BATCH_LIMIT)) } as const;
  pass.proposals.push({ kind: "configs", summary, call });
}

function remove(pass: Pass, deletions: OnVm[]): Demand {
  const allowed = inDisruptionOrder(pass, admitted(pass, deletions, describeDeletions));
  const candidates = allowed.map(({ vm }) => ({ vm, goal: "delete" }));
  return { purpose: "removal", order: "delete", candidates, count: candidates.length };
}

function describeDeletions(deletions: OnVm[]): Change {
  const vms = deletions.map(({ vm }) => vm);
  return {
    resource: "instances",
    action: "delete",
    summary: `delete ${listOf(namesOf(vms))}`,
    vms: vms.map(({ name }) => ({ name, effect: "delete" })),
    ...deletionToll(vms, true),
  };
}
