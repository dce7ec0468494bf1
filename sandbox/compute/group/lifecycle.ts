import { auditSystemEvent } from "../core/audit.ts";
import { cancel } from "../core/clock.ts";
import { ApiError, refusalOf } from "../core/errors.ts";
import { lastPart, numberedPath } from "../core/links.ts";
import type { VmAction, VmCause } from "../core/types.ts";
import { finishApplying, startApplying } from "./config.ts";
import {
  hasHealthSignal,
  nextHealthChangeAt,
  passesHealthCheck,
  repairDueAt,
  repairsFailures,
  scheduleMonitoring,
  watchesHealth,
} from "./health.ts";
import {
  auditInstance,
  checkStock,
  createInstance,
  destroyInstance,
  latestBlueprint,
  leastAction,
  reconfigure,
} from "./instance.ts";
import { type Disruption, strongest, type Version } from "./spec.ts";
import { bootSeconds } from "./template.ts";
import { changed, type Instance, isLeaving, isServing, logEvent, type Pool, type Vm } from "./vm.ts";

// A VM moves in timed steps. When one ends, `proceed` looks at the VM and begins the next.

export const stepSeconds = {
  provision: 5,
  stage: 5,
  shutDown: 10,
  refresh: 3,
  notice: 10,
  retry: 15,
  longestRetry: 120,
};

export function beginStep(vm: Vm, action: VmAction, seconds: number, atEnd: () => void): void {
  cancel(vm.step);
  cancel(vm.healthTimer);
  vm.action = action;
  vm.step = vm.group.world.clock.after(seconds, () => {
    vm.step = undefined;
    atEnd();
  });
  changed(vm);
}

export function proceed(vm: Vm): void {
  const { instance, order, pool } = vm;
  if (!instance) provision(vm);
  else if (order) carryOut(vm, instance, order);
  else if (instance.status === "RUNNING") {
    if (pool === "running") rest(vm, instance);
    else putToSleep(vm, instance);
  } else if (pool === "running") wakeUp(vm, instance);
  else rest(vm, instance);
}

function proceedIfIdle(vm: Vm): void {
  if (vm.step) changed(vm);
  else proceed(vm);
}

/** Points the VM at a version and its latest configs. The update begins once the current step has ended. */
export function orderUpdate(vm: Vm, version: Version, minimal: Disruption, cause: VmCause): void {
  vm.intended = latestBlueprint(vm, version);
  vm.order = { minimal: strongest(minimal, vm.order?.minimal ?? "NONE"), cause };
  startApplying(vm);
  proceedIfIdle(vm);
}

export function orderRecreation(vm: Vm, toLatest: boolean, cause: VmCause): void {
  if (toLatest) {
    orderUpdate(vm, vm.group.versionFor(vm), "REPLACE", cause);
    return;
  }
  vm.order = { minimal: "REPLACE", cause };
  proceedIfIdle(vm);
}

export function moveToPool(vm: Vm, pool: Pool, cause: VmCause): void {
  vm.pool = pool;
  vm.cause = cause;
  proceedIfIdle(vm);
}

function retryLater(vm: Vm, action: VmAction, error: ApiError): void {
  const attempts = (vm.failure?.attempts ?? 0) + 1;
  const message = `Instance '${vm.ref.name}' ${vm.instance ? "update" : "creation"} failed: ${error.message}`;
  vm.failure = { error: new ApiError(error.status, message, error.reason), attempts };
  vm.group.reportError(vm, vm.failure.error, action);
  const seconds = Math.min(stepSeconds.retry * 2 ** (attempts - 1), stepSeconds.longestRetry);
  beginStep(vm, action, seconds, () => proceed(vm));
}

function provision(vm: Vm): void {
  if (vm.request?.state === "ACCEPTED") return;
  const action = vm.action === "CREATING" ? "CREATING" : "RECREATING";
  vm.order = undefined;
  const error = refusalOf(() => createInstance(vm));
  auditInstance(vm, "insert", error);
  if (error) retryLater(vm, action, error);
  if (!vm.instance) return;
  vm.failure = undefined;
  if (action === "CREATING") logEvent(vm, "created");
  boot(vm, vm.instance, action);
}

function boot(vm: Vm, instance: Instance, action: VmAction): void {
  const isResume = instance.status === "SUSPENDED";
  instance.status = "STAGING";
  beginStep(vm, action, stepSeconds.stage, () => {
    const { now } = vm.group.world.clock;
    Object.assign(instance, { status: "RUNNING", startedAt: now, verified: false, unhealthySince: undefined });
    scheduleMonitoring(vm.group, instance);
    if (!isResume) {
      instance.bootedAt = now + bootSeconds(instance.template) * 1000;
      instance.crashed = false;
      vm.startCount += 1;
    }
    proceed(vm);
  });
}

function carryOut(vm: Vm, instance: Instance, order: NonNullable<Vm["order"]>): void {
  vm.cause = order.cause;
  const error = refusalOf(() => {
    const action = strongest(order.minimal, leastAction(vm, vm.intended));
    if (action !== "REPLACE") reconfigure(vm, instance);
    vm.order = undefined;
    vm.failure = undefined;
    if (action === "REPLACE") recreate(vm, instance);
    else if (action === "RESTART" && instance.status === "RUNNING") restart(vm, instance);
    else if (action === "NONE") proceed(vm);
    else refresh(vm);
  });
  if (error) retryLater(vm, "REFRESHING", error);
}

function recreate(vm: Vm, instance: Instance): void {
  logEvent(vm, "recreated", lastPart(vm.intended.version.instanceTemplate));
  instance.status = "STOPPING";
  beginStep(vm, "RECREATING", stepSeconds.shutDown, () => {
    auditInstance(vm, "delete");
    destroyInstance(vm);
    beginStep(vm, "RECREATING", stepSeconds.provision, () => proceed(vm));
  });
}

export function restart(vm: Vm, instance: Instance): void {
  logEvent(vm, "restarted");
  instance.status = "STOPPING";
  instance.stoppedAt = vm.group.world.clock.now;
  beginStep(vm, "RESTARTING", stepSeconds.shutDown, () => boot(vm, instance, "RESTARTING"));
}

function refresh(vm: Vm): void {
  logEvent(vm, "refreshed");
  beginStep(vm, "REFRESHING", stepSeconds.refresh, () => proceed(vm));
}

function putToSleep(vm: Vm, instance: Instance): void {
  const { clock } = vm.group.world;
  const warmAt = instance.createdAt + (vm.group.spec.standbyPolicy.initialDelaySec ?? 0) * 1000;
  if (clock.now < warmAt && (vm.action === "CREATING" || vm.action === "RECREATING")) {
    beginStep(vm, vm.action, (warmAt - clock.now) / 1000, () => proceed(vm));
    return;
  }
  const stops = vm.pool === "stopped";
  logEvent(vm, stops ? "stopped" : "suspended");
  instance.status = stops ? "STOPPING" : "SUSPENDING";
  beginStep(vm, instance.status, stepSeconds.shutDown, () => {
    instance.status = stops ? "TERMINATED" : "SUSPENDED";
    instance[stops ? "stoppedAt" : "suspendedAt"] = clock.now;
    proceed(vm);
  });
}

function wakeUp(vm: Vm, instance: Instance): void {
  const action = instance.status === "SUSPENDED" ? "RESUMING" : "STARTING";
  const error = refusalOf(() => checkStock(vm));
  if (error) {
    retryLater(vm, action, error);
    return;
  }
  vm.failure = undefined;
  logEvent(vm, action === "RESUMING" ? "resumed" : "started");
  boot(vm, instance, action);
}

/** The VM has nothing to do but be watched: until it has booted, or until autohealing gives up on it. */
function rest(vm: Vm, instance: Instance): void {
  const { clock } = vm.group.world;
  const running = instance.status === "RUNNING";
  const failing = hasHealthSignal(vm) && !isServing(vm);
  cancel(vm.healthTimer);
  finishApplying(vm);
  instance.verified ||= passesHealthCheck(vm) || !watchesHealth(vm.group);
  instance.unhealthySince = failing ? (instance.unhealthySince ?? clock.now) : undefined;
  vm.action = running && !instance.verified ? "VERIFYING" : "NONE";

  const repairAt = repairDueAt(vm.group, instance);
  if (repairAt <= clock.now) {
    repair(vm, "instance unhealthy");
    return;
  }
  const lookAgainAt = running ? Math.min(nextHealthChangeAt(vm.group, instance), repairAt) : repairAt;
  if (Number.isFinite(lookAgainAt)) vm.healthTimer = clock.at(lookAgainAt, () => rest(vm, instance));
  changed(vm);
}

/** For when the VM's health, or the group's policy on health, has changed. */
export function reviewHealth(vm: Vm): void {
  if (!vm.step && vm.instance?.status === "RUNNING") rest(vm, vm.instance);
  else changed(vm);
}

/** Someone stopped or deleted the instance behind the group's back. The group notices a little later. */
export function noticeLoss(vm: Vm): void {
  if (isLeaving(vm) || vm.abandoned) return;
  beginStep(vm, "NONE", stepSeconds.notice, () => {
    const inOrder = vm.pool !== "running" && vm.instance !== undefined;
    if (!inOrder && repairsFailures(vm.group)) repair(vm, "instance not running");
  });
}

function repair(vm: Vm, reason: string): void {
  const { world, spec } = vm.group;
  const operationType = "compute.instances.repair.recreateInstance";
  const statusMessage =
    `Instance Group Manager '${spec.name}' initiated recreateInstance on instance '${numberedPath(vm.ref)}'. ` +
    `Reason: Instance eligible for repair: ${reason}.`;
  const fields = { operationType, targetId: vm.id, statusMessage };
  world.operations.end(world.operations.begin(vm.ref, fields, world.operations.newName("repair")));
  auditSystemEvent(world, vm.ref, vm.id, { methodName: operationType, status: { message: statusMessage } });

  const toLatest = world.switches.repairUsesGroupTemplate || spec.instanceLifecyclePolicy.forceUpdateOnRepair === "YES";
  const hadInstance = vm.instance !== undefined;
  vm.cause = "autohealing";
  orderRecreation(vm, toLatest && !vm.replacedBy, "autohealing");
  if (!hadInstance) logEvent(vm, "recreated");
}
