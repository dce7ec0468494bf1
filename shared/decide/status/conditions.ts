import { nameOf, sameResource } from "../../manifest/links.ts";
import type { Cause } from "../../model/cause.ts";
import type { Change } from "../../model/plan.ts";
import { isActive, isHeld, phaseOf, rollbackOf, standingOf, strategyOf } from "../../model/rollout-state.ts";
import type { Activity, Condition } from "../../model/status.ts";
import { countOf, listOf } from "../../model/wording.ts";
import { CALL_FAILED } from "../calls/next-call.ts";
import { describeDrift } from "../group/drift.ts";
import type { Facts } from "../group/facts.ts";
import type { Findings, Obstacle } from "../group/findings.ts";
import { isPaused, mayUpdate } from "../group/permissions.ts";
import { queuedVms } from "../group/resize-requests.ts";
import { manifestVersions } from "../group/versions.ts";
import { describeError, inStandby, lacksCapacity, unknownHealthNote } from "../group/vm.ts";
import type { SizeRange } from "../schedules/winning-schedule.ts";
import { isScaling, liveScaling, MAX, MIN, MODE } from "../size/bounds.ts";
import { sizeDemand } from "../size/demand.ts";
import { keepsItsVms } from "../size/headcount.ts";
import { vmsOutOfDate } from "./out-of-date.ts";

/** Whether the VMs that the group should have are there and well, going by the VMs themselves. */
export function readyCondition(facts: Facts, { changes }: Findings): Condition {
  const { manager, record } = facts;
  const queued = new Set(queuedVms(facts));
  const vms = facts.vms.filter((vm) => !queued.has(vm));
  const notReady = (reason: string, message: string): Condition => ({
    type: "Ready",
    status: "False",
    reason,
    message,
  });
  if (!manager) return notReady("NotFound", "the group does not exist");
  if (record.intent.deletion) return notReady("Deleting", "the group is being deleted");
  const failing = vms.find(lacksCapacity) ?? vms.find((vm) => vm.error);
  if (failing) return notReady(lacksCapacity(failing) ? "NoCapacity" : "VmFailed", describeError(failing));

  const size = (manager.targetSize ?? 0) - queued.size;
  const ready = vms.filter((vm) => vm.ready).length;
  const asleep = vms.filter((vm) => inStandby(vm) && vm.idle).length;
  const message = `${ready} of ${countOf(size)} ready${asleep > 0 ? `, ${asleep} in standby` : ""}`;
  if (ready < size) return notReady("VmsNotReady", message + unknownHealthNote(vms));
  const busy = vms.length - ready - asleep;
  if (busy > 0) return notReady("VmsChanging", `${message}, ${busy} still changing`);
  const resizing = changes.find((change) => change.resource === "size" || movesNamedVms(facts, change));
  if (resizing && mayUpdate(record)) return notReady("Resizing", `${message}; still to ${resizing.summary}`);
  const { min, max } = autoscaledRange(facts, changes);
  const bounded = Math.max(min, Math.min(size, max));
  if (size !== bounded) return notReady("Resizing", `${message}; the autoscaler is still to make that ${bounded}`);
  return { type: "Ready", status: "True", reason: "Ready", message };
}

/** An autoscaler takes a while to act on new bounds, and an override's minimum may have yet to reach it. */
function autoscaledRange(facts: Facts, changes: Findings["changes"]): SizeRange {
  const scaling = liveScaling(facts);
  const changesMinimum = changes.some(({ fields }) => fields?.some(({ path }) => path === MIN));
  const { owner, min = 0 } = (changesMinimum && sizeDemand(facts.record, facts.now)) || {};
  return {
    min: Math.max(isScaling(scaling) ? Number(scaling[MIN]) : 0, owner === "override" ? min : 0),
    max: scaling[MODE] === "ON" ? Number(scaling[MAX]) : Infinity,
  };
}

/** A named VM that is to join or go changes the size too. Not under an override in a pause, which counts those that are there. */
function movesNamedVms(facts: Facts, { resource, vms }: Change): boolean {
  const effect = vms?.[0]?.effect;
  return resource === "instances" && (effect === "create" || effect === "delete") && !keepsItsVms(facts);
}

/** Whether Compute holds what was asked for, and if not, what is being done about it. */
export function syncedCondition(facts: Facts, findings: Findings): { condition: Condition; activity: Activity } {
  const { record } = facts;
  const { obstacles, changes, drift } = findings;
  const { action, attempts } = record.calls;
  // A delete does not wait for a rollout.
  const rollout = record.intent.deletion ? undefined : record.rollouts.current;
  const standing = standingOf(rollout);
  const unsynced = (activity: Activity, { reason, message }: Cause) => ({
    condition: { type: "Synced", status: "False", reason, message } as const,
    activity,
  });
  const first = (...kinds: Obstacle["kind"][]): Obstacle | undefined =>
    obstacles.find(({ kind }) => kinds.includes(kind));
  const summaries = changes.map(({ summary }) => summary);
  const toDo = listOf(summaries, 2);
  const isResizing = changes.some(({ resource }) => resource === "size");

  // A failure stays on show while its call is tried again.
  const shown = record.status.conditions.find(({ type, reason }) => type === "Synced" && reason === CALL_FAILED);
  if (action && shown && attempts[action.digest]?.outcome === "failed") return unsynced("failed", shown);
  if (action) return unsynced("working", { reason: "Applying", message: action.summary });
  const failure = first("refusal", "failure");
  if (failure) return unsynced("failed", failure);
  if (rollout && standing === "halting") return unsynced("working", first("wait") ?? phaseOf(rollout));
  if (!mayUpdate(record) && !record.intent.deletion && changes.length > 0) {
    const message = `spec.management.policies does not allow Update: ${toDo}`;
    return unsynced("settled", { reason: "NotPermitted", message });
  }
  const wait = first("wait");
  const isRollingBack = rollbackOf(rollout) && standing === "moving" && strategyOf(rollout) !== "direct";
  if (isPaused(record) && !wait && !isRollingBack) {
    const waiting = drift.length > 0 ? describeDrift(drift) : toDo;
    return unsynced("held", { reason: "Paused", message: `the group is paused${waiting ? `: ${waiting}` : ""}` });
  }
  if (isActive(rollout) && strategyOf(rollout) !== "direct") {
    if (standing === "stalled") return unsynced("failed", phaseOf(rollout));
    if (!isResizing && standing !== "preparing" && (isHeld(rollout) || standing === "gate"))
      return unsynced("held", phaseOf(rollout));
    return unsynced("working", wait ?? phaseOf(rollout));
  }
  if (wait) return unsynced("working", wait);
  const hold = first("hold");
  if (hold && !isResizing) return unsynced("held", hold);
  if (changes.length > 0) return unsynced("working", { reason: "Pending", message: `still to ${toDo}` });
  if (drift.length > 0) return unsynced("settled", { reason: "Drifted", message: describeDrift(drift) });
  const failed = failedTemplateInManifest(facts);
  if (failed) return unsynced("settled", { reason: "RolledBack", message: `${nameOf(failed)} was rolled back` });
  const unmet = findings.unmet[0] ?? unreleasedTemplate(facts) ?? vmsOutOfDate(facts);
  if (unmet) return unsynced("settled", unmet);
  const message = "the group has all that was asked for";
  return { condition: { type: "Synced", status: "True", reason: "Synced", message }, activity: "settled" };
}

/** The release that the manifest asks for cannot be made, or was called off with no revision to stand in for it. */
function unreleasedTemplate({ record: { intent, rollouts }, releaseRefusal }: Facts): Cause | undefined {
  if (releaseRefusal || !intent.spec.template || rollouts.current) return releaseRefusal;
  const fix = "change it, or release a value with drover rollout start";
  return { reason: "NoTemplate", message: `spec.template has not been released; ${fix}` };
}

function failedTemplateInManifest(facts: Facts): string | undefined {
  const { current, revisions } = facts.record.rollouts;
  const failed = revisions.find(({ revision, outcome }) => revision === current?.revision && outcome === "Failed");
  const isNamed = failed && sameResource(failed.template, manifestVersions(facts)[0]?.instanceTemplate);
  return isNamed ? failed.template : undefined;
}
