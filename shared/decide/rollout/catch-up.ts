import { nameOf } from "../../manifest/links.ts";
import type { VmAction } from "../../manifest/types.ts";
import type { Manager } from "../../model/compute.ts";
import { digest } from "../../model/digest.ts";
import { own } from "../../model/own.ts";
import type { Change, VmEffect } from "../../model/plan.ts";
import { isActive } from "../../model/rollout-state.ts";
import { countOf, listOf, namesOf } from "../../model/wording.ts";
import { type Demand, type Demanding, inDisruptionOrder } from "../disruption/demand.ts";
import { hasBeenOrdered } from "../disruption/stage.ts";
import { allInstancesDigest, kindsLacking, vmsLackingAllInstancesConfig } from "../group/all-instances-config.ts";
import type { Facts } from "../group/facts.ts";
import { combine, type Found, untilWindowEnds, waiting } from "../group/findings.ts";
import { gcloudCommand } from "../group/gcloud.ts";
import { repairsDrift } from "../group/permissions.ts";
import { spareVms } from "../group/pool.ts";
import { vmsOfRequests } from "../group/resize-requests.ts";
import { hasOthersConfigPending, updatePolicyOf } from "../group/traits.ts";
import { isProactive, pendingWork, updaterIsRunning, wantsProactive } from "../group/updater.ts";
import { hasPendingTemplate, isOnVersion, leavesTemplateToOthers, templateIsInPlace } from "../group/versions.ts";
import type { Vm } from "../group/vm.ts";
import { exceeds, stronger } from "../group/vm-action.ts";
import { changesConfig } from "../instances/assess.ts";
import type { ConfigWork } from "../instances/work.ts";
import { type Coming, comingChanges } from "../resources/coming.ts";
import { limitsIgnoredByName, mustSurge, vmsDownAtOnce } from "./declared-policy.ts";
import { nextFreezeBoundary, openFreeze } from "./freeze.ts";
import { type UrgentSteering, withoutUpdater } from "./halt.ts";
import { updateSpares } from "./pool.ts";
import { inCharge, keepsNames, orderedPolicy, type Steering } from "./steer.ts";

// Google's updater knows nothing of freezes, budgets or hooks. So in a proactive group with a rollout block, it is
// turned off while anything is pending, and Drover brings the VMs up to date by name.

const MAX_VMS_IN_ADVICE = 20;

export interface CatchUp extends Coming {
  /** Keeps the policy opportunistic for now. */
  holdsUpdater: boolean;
}

/** Undefined unless the group has a rollout block and is meant to be proactive. */
export function wantCatchUp(facts: Facts, manager: Manager, configs: ConfigWork): CatchUp | undefined {
  const { record, vms } = facts;
  const { spec } = record.intent;
  if (!spec.rollout || !(isProactive(manager) || wantsProactive(facts))) return undefined;
  const coming = comingChanges(facts, manager);
  if (!coming.isProactive) return undefined;
  const changesConfigs = configs.open.some(({ next }) => changesConfig(next));
  const makesWork = vms.length > 0 && (coming.changesAllInstancesConfig || coming.changesVersions || changesConfigs);
  // An update that someone else began is left to run where their changes are let stand.
  const isLeftToRun = isProactive(manager) && (!repairsDrift(record) || leavesTemplateToOthers(spec));
  return { ...coming, holdsUpdater: makesWork || (!isLeftToRun && pendingWork(facts).vms.length > 0) };
}

/** A rollout that is in charge has its own use for the updater. */
export function withCatchUp(facts: Facts, steering: Steering, catchUp: CatchUp | undefined): UrgentSteering {
  if (!catchUp?.holdsUpdater || inCharge(facts)) return steering;
  const goesByName = Object.values(byWayOfUpdate(facts, vmsBehind(facts))).some(({ length }) => length > 0);
  const overlay = goesByName ? orderedPolicy(facts) : withoutUpdater(steering).overlay;
  return { ...steering, overlay, urgent: updaterIsRunning(facts) ? "halt" : undefined };
}

/** The VMs that lack the group's version or its all-instances config. */
export function vmsBehind(facts: Facts): Vm[] {
  const lacking = new Set(vmsLackingAllInstancesConfig(facts).vms);
  return facts.vms.filter((vm) => vm.pool !== "leaving" && (lacking.has(vm) || !isOnVersion(facts.manager, vm)));
}

export function proposeCatchUp(facts: Facts, catchUp: CatchUp | undefined): Demanding {
  const caveat = { warnings: [catchUpCaveat(facts, catchUp) ?? []].flat() };
  if (!catchUp?.holdsUpdater) return { demands: [], found: caveat };
  const { record } = facts;
  const { changesAllInstancesConfig } = catchUp;
  const behind = vmsToUpdate(facts, catchUp);
  const notice = combine(changesAllInstancesConfig ? unguarded(facts, behind) : {}, caveat, {
    lookAgainAt: [nextFreezeBoundary(facts) ?? []].flat(),
  });
  // A rollout gives each VM that it moves all that is pending.
  if (isActive(record.rollouts.current)) return { demands: [], found: notice };

  const { running, spares, sleepers } = byWayOfUpdate(facts, behind);
  const due = [...running, ...spares, ...sleepers];
  const listed = combine(notice, due.length > 0 ? describe(facts, catchUp, due) : staysOpportunistic(facts, behind));
  if (changesAllInstancesConfig || !keepsNames(facts) || !templateIsInPlace(facts)) {
    return { demands: [], found: listed };
  }
  return {
    demands: [inWaves(facts, catchUp, running)],
    found: combine(listed, updateSpares(dueSpares(facts, spares), "REPLACE"), onWaking(sleepers)),
  };
}

/** Any other is not Drover's to update: it is in standby until someone starts it, or has their config pending. */
function byWayOfUpdate(facts: Facts, vms: Vm[]): Record<"running" | "spares" | "sleepers", Vm[]> {
  const [spare, asleep] = [new Set(spareVms(facts)), new Set(facts.record.live.asleep)];
  return {
    running: vms.filter((vm) => vm.pool === "running" && !hasOthersConfigPending(facts.record, vm)),
    spares: vms.filter((vm) => spare.has(vm)),
    sleepers: vms.filter((vm) => vm.pool !== "running" && asleep.has(vm.name)),
  };
}

/** Says so for as long as VMs go down by name, where the manifest asks for a surge. */
export function catchUpCaveat(facts: Facts, catchUp: CatchUp | undefined): string | undefined {
  const { record } = facts;
  const ignored = limitsIgnoredByName(record);
  if (!catchUp || ignored.length === 0 || isActive(record.rollouts.current)) return undefined;
  const stops = (action: VmAction = "NONE"): boolean => exceeds(action, "REFRESH");
  const due = catchUp.holdsUpdater ? vmsToUpdate(facts, catchUp) : [];
  const takesDown =
    due.some((vm) => vm.pool === "running" && stops(leastAction(facts, catchUp, vm))) ||
    Object.values(record.live.disrupted).some((one) => one.purpose === "catchUp" && stops(one.minimalAction));
  if (!takesDown) return undefined;
  return (
    `VMs that go by name cannot honour ${listOf(ignored)}: no VM is added, and ${countOf(vmsDownAtOnce(facts))} ` +
    "at a time can be down; to keep capacity, release the change in spec.template.metadata, or set " +
    "updatePolicy.minimalAction to REFRESH if the VMs need no restart for it"
  );
}

/** Compute does not update the VMs of a resize request. */
function vmsToUpdate(facts: Facts, catchUp: CatchUp): Vm[] {
  const isLeftAlone = (vm: Vm): boolean =>
    vm.pool === "running" && isOnVersion(facts.manager, vm) && lacks(facts, catchUp, vm).length === 0;
  const behind = catchUp.changesAllInstancesConfig ? facts.vms.filter((vm) => !isLeftAlone(vm)) : vmsBehind(facts);
  const requested = new Set(vmsOfRequests(facts));
  return behind.filter((vm) => !requested.has(vm));
}

function lacks(facts: Facts, { changesAllInstancesConfig }: CatchUp, vm: Vm): string[] {
  const coming = facts.record.intent.spec.manager?.allInstancesConfig?.properties ?? {};
  return kindsLacking(facts, vm, changesAllInstancesConfig ? coming : undefined);
}

/** A label needs no restart, so where no VM may go down and no action is named, a refresh gives it. */
function leastAction(facts: Facts, catchUp: CatchUp, vm: Vm): VmAction {
  const { record, manager } = facts;
  const least = stronger("REFRESH", updatePolicyOf(facts).minimalAction ?? "REPLACE");
  if (hasPendingTemplate(facts, vm)) return stronger("RESTART", least);
  const mayRefresh = mustSurge(record) && !record.intent.spec.manager?.updatePolicy?.minimalAction;
  const lacksOnlyLabels = (): boolean =>
    vm.pool === "running" && isOnVersion(manager, vm) && !lacks(facts, catchUp, vm).includes("metadata");
  return mayRefresh && lacksOnlyLabels() ? "REFRESH" : least;
}

function inWaves(facts: Facts, catchUp: CatchUp, running: Vm[]): Demand {
  const { record, manager } = facts;
  // Compute may spell a link another way, which must not pass for a new goal.
  const versions = manager?.versions?.map(({ name, instanceTemplate }) => [name, nameOf(instanceTemplate)]);
  const goal = digest([allInstancesDigest(manager), versions]);
  const isDue = (vm: Vm): boolean => {
    // Any update gives a VM all that is pending, so one that is down for another reason, or soon will be, is left to that.
    if (vm.config?.status === "UNAPPLIED") return false;
    const disruption = own(record.live.disrupted, vm.name);
    if (!disruption) return vm.idle || vm.action === "VERIFYING";
    return disruption.purpose === "catchUp" && (disruption.goal !== goal || !hasBeenOrdered(disruption));
  };
  const most = updatePolicyOf(facts).mostDisruptiveAllowedAction;
  const candidates = inDisruptionOrder(facts, running.filter(isDue)).map((vm) => {
    const least = leastAction(facts, catchUp, vm);
    return { vm, goal, least, most: most && stronger(most, least) };
  });
  return { purpose: "catchUp", order: "update", candidates, count: candidates.length };
}

/** Nothing counts a spare's updates, so each goes once for a config, whatever it shows afterwards. */
function dueSpares({ record, manager }: Facts, spares: Vm[]): Vm[] {
  const older = new Set(record.live.allInstancesConfig?.olderVms);
  return spares.filter((vm) => vm.idle && (older.has(vm.name) || !isOnVersion(manager, vm)));
}

function describe(facts: Facts, catchUp: CatchUp, behind: Vm[]): Found {
  const effectOn = (vm: Vm): VmEffect => stronger("REFRESH", leastAction(facts, catchUp, vm)).toLowerCase() as VmEffect;
  const change: Change = {
    resource: "instances",
    action: "update",
    summary: `bring ${countOf(behind.length)} up to date, by name`,
    vms: inDisruptionOrder(facts, behind).map((vm) => ({ name: vm.name, effect: effectOn(vm) })),
  };
  return { changes: [change] };
}

/** What is left is not Drover's to update: a stateful VM that someone stopped, or a config that is left for later. */
function staysOpportunistic(facts: Facts, behind: Vm[]): Found {
  const { instances } = facts.record.intent;
  const theirs = pendingWork(facts).configs.filter(({ name }) => own(instances, name)?.state !== "pending");
  const left = [...new Set([...behind, ...theirs])];
  const stays = "updatePolicy.type stays OPPORTUNISTIC while";
  const unmet = (message: string): Found => ({ unmet: [{ reason: "StaysOpportunistic", message }] });
  const update = (...flags: string[]): string => gcloudCommand(facts.group, "update-instances", ...flags);
  if (left.length === 0) {
    return unmet(`${stays} Compute counts some VMs as out of date; to update them, run ${update("--all-instances")}`);
  }
  const why = `${stays} an update of ${listOf(namesOf(left))} is pending`;
  const pending = theirs.length > 0 ? "a per-instance config that was removed or that others wrote" : "a VM in standby";
  const fix = update("--instances", namesOf(left.slice(0, MAX_VMS_IN_ADVICE)).join(","));
  const message = `${why}, as Google's updater would act on ${pending}; to apply it now, which may restart the VM, run ${fix}`;
  return { ...unmet(message), warnings: [why] };
}

function unguarded(facts: Facts, behind: Vm[]): Found {
  const warning =
    `the change to allInstancesConfig goes to ${countOf(behind.length)}, and no step or check guards it; ` +
    "to release it in steps, put it in spec.template.metadata";
  const freeze = openFreeze(facts);
  const warnings = [warning];
  if (freeze) warnings.push(`the change to allInstancesConfig waits: ${freeze.message}`);
  return { warnings };
}

function onWaking(sleepers: Vm[]): Found {
  if (sleepers.length === 0) return {};
  const message = `${listOf(namesOf(sleepers))} will be brought up to date on waking`;
  return { ...untilWindowEnds("Asleep", message), ...waiting(sleepers, "the VM to wake") };
}
