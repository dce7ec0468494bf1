import { durationMs, MINUTE, SECOND } from "../../manifest/duration.ts";
import { nameOf } from "../../manifest/links.ts";
import { isActive } from "../../model/rollout.ts";
import type { Activity, Condition, OutsideChange, VmStatus } from "../../model/status.ts";
import { attachedAutoscaler } from "../group/autoscaler.ts";
import { announce, mayUpdate, type Pass, wakeAt } from "../pass.ts";
import { readiness, synchrony } from "./conditions.ts";
import { reportDrift } from "./drift.ts";
import { listingDigest, tidyManager } from "./listing.ts";
import { standingWarnings } from "./warnings.ts";

const DEFAULT_TIMEOUT = "20m";
const TIMED_OUT = "TimedOut";

/** Writes what the pass saw into the record, and sets the pace of the next look. */
export function reportStatus(pass: Pass, outsideChange?: OutsideChange): void {
  const { record, manager } = pass;
  reportDrift(pass, outsideChange);
  const ready = readiness(pass);
  const sync = synchrony(pass);
  // Once a group has settled, VMs that come and go are Compute's business, and the sweep keeps status fresh.
  const awaitsVms = record.awaited && manager !== undefined && ready.status !== "True" && mayUpdate(record);
  const working = sync.activity === "working" || (sync.activity === "settled" && awaitsVms);
  const overdue = working ? timeout(pass, sync.condition.status === "True" ? ready : sync.condition) : undefined;
  const activity = overdue ? "failed" : working ? "working" : sync.activity;
  const synced = overdue ?? sync.condition;
  if (working || ready.status !== "True" || Object.keys(record.disrupted).length > 0) keepLooking(pass, activity);
  else delete record.progressAt;
  announceOutcome(pass, activity, synced, ready);

  const autoscaler = attachedAutoscaler(pass);
  const instances = vmStatuses(pass);
  const templatesInUse = new Map<string, number>();
  for (const { template } of instances) templatesInUse.set(template, (templatesInUse.get(template) ?? 0) + 1);
  record.status = {
    ...record.status,
    generation: record.generation,
    activity,
    conditions: [ready, synced],
    templatesInUse: Object.fromEntries(templatesInUse),
    warnings: [...pass.warnings, ...standingWarnings(pass)],
    manager: manager && tidyManager(manager),
    autoscaler,
    instances,
    seen: listingDigest(manager, autoscaler),
  };
}

/** A rollout has its own deadline. A timeout cancels nothing. */
function timeout({ record, now }: Pass, waitingOn: Condition): Condition | undefined {
  const { intent, rollout, progressAt = now } = record;
  const work = intent.deletion ? "delete" : (record.awaited ?? "update");
  const limit = intent.spec.management?.timeouts?.[work] ?? DEFAULT_TIMEOUT;
  const hasOwnLimit = Object.values(record.disrupted).some(({ stage }) => stage !== "ordered" && stage !== "cleared");
  if ((isActive(rollout) && rollout.begun) || hasOwnLimit || now - progressAt < durationMs(limit)) return undefined;
  const message = `the ${work} has made no progress for ${limit}: ${waitingOn.message}`;
  return { type: "Synced", status: "False", reason: TIMED_OUT, message };
}

/** Nothing announces that a VM has become healthy. The longer nothing moves, the less often Drover looks. */
function keepLooking(pass: Pass, activity: Activity): void {
  const { record, now } = pass;
  record.progressAt ??= now;
  const unhurried = activity !== "working" && Object.keys(record.disrupted).length === 0;
  if (unhurried && (!pass.manager || now - record.progressAt > 10 * MINUTE) && activity !== "failed") return;
  const waited = now - record.progressAt;
  const pause = Math.round(waited / 4);
  wakeAt(pass, now + Math.min(5 * MINUTE, Math.max(unhurried ? 30 * SECOND : 10 * SECOND, pause)));
  // A refresh boots nothing, so it may be over in moments.
  if (waited < 10 * SECOND && pass.vms.some(({ action }) => action === "REFRESHING"))
    wakeAt(pass, now + 2 * SECOND + waited);
}

function announceOutcome({ record, now }: Pass, activity: Activity, synced: Condition, ready: Condition): void {
  const { reason, message } = synced;
  const lastReason = record.status.conditions.find(({ type }) => type === "Synced")?.reason;
  if (activity === "failed" && reason !== lastReason) {
    announce(record, now, { type: reason === TIMED_OUT ? "group.stuck" : "group.failed", reason, message });
  }
  if (activity !== "settled" || !record.awaited) return;
  delete record.awaited;
  if (ready.status === "True") announce(record, now, { type: "group.ready", reason: "Ready", message: ready.message });
}

function vmStatuses({ vms, waitingFor }: Pass): VmStatus[] {
  return vms.map((vm) => ({
    name: vm.name,
    zone: vm.zone,
    template: nameOf(vm.template),
    status: vm.status,
    currentAction: vm.action,
    health: vm.health,
    ready: vm.ready,
    config: vm.config?.status,
    waitingFor: waitingFor.get(vm.name) ?? (vm.error && `Compute to get past ${vm.error.code}`),
  }));
}
