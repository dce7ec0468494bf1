import { nameOf, sameResource } from "../../manifest/links.ts";
import { isActive } from "../../model/rollout.ts";
import type { Activity, Condition } from "../../model/status.ts";
import { manifestVersions } from "../group/versions.ts";
import { isPaused, mayUpdate, type Obstacle, type Pass } from "../pass.ts";
import { isHeld } from "../rollout/steer.ts";
import { queuedVms } from "../size/resize-requests.ts";
import { describeError, inStandby, lacksCapacity, unknownHealthNote } from "../vm.ts";
import { countOf, listOf } from "../wording.ts";
import { describeDrift } from "./drift.ts";

/** Whether the VMs that the group should have are there and well, going by the VMs themselves. */
export function readiness(pass: Pass): Condition {
  const { manager, changes, record } = pass;
  const queued = new Set(queuedVms(pass));
  const vms = pass.vms.filter((vm) => !queued.has(vm));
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
  const resizing = changes.find((change) => change.resource === "size" || change.vms?.[0]?.effect === "create");
  if (resizing && mayUpdate(record)) return notReady("Resizing", `${message}; still to ${resizing.summary}`);
  return { type: "Ready", status: "True", reason: "Ready", message };
}

/** Whether Compute holds what was asked for, and if not, what is being done about it. */
export function synchrony(pass: Pass): { condition: Condition; activity: Activity } {
  const { record, obstacles, changes, drift } = pass;
  const { rollout, action } = record;
  const unsynced = (activity: Activity, { reason, message }: Omit<Obstacle, "kind">) => ({
    condition: { type: "Synced", status: "False", reason, message } as const,
    activity,
  });
  const obstacle = (...kinds: Obstacle["kind"][]): Obstacle | undefined =>
    obstacles.find(({ kind }) => kinds.includes(kind));
  const toDo = listOf(
    changes.map(({ summary }) => summary),
    2,
  );

  const failure = obstacle("refusal", "failure");
  const retrying = action && record.attempts[action.digest]?.outcome === "failed";
  const last = record.status.conditions.find(({ type }) => type === "Synced");
  if (retrying && last?.reason === "CallFailed") return unsynced("failed", last);
  if (action) return unsynced("working", { reason: "Applying", message: action.summary });
  if (failure) return unsynced("failed", failure);
  if (!mayUpdate(record) && changes.length > 0) {
    return unsynced("settled", {
      reason: "NotPermitted",
      message: `spec.management.policies does not allow Update: ${toDo}`,
    });
  }
  const wait = obstacle("wait");
  if (isPaused(record) && !wait && !(isActive(rollout) && rollout.phase === "RollingBack")) {
    const waiting = drift.length > 0 ? describeDrift(drift) : toDo;
    return unsynced("held", { reason: "Paused", message: `the group is paused${waiting ? `: ${waiting}` : ""}` });
  }
  if (isActive(rollout) && rollout.strategy !== "direct") {
    if (rollout.phase === "Failed") return unsynced("failed", rollout);
    const resizing = changes.some(({ resource }) => resource === "size");
    const held = !resizing && (isHeld(rollout) || rollout.phase === "AwaitingApproval");
    return unsynced(held ? "held" : "working", held ? rollout : (wait ?? rollout));
  }
  if (wait) return unsynced("working", wait);
  const hold = obstacle("hold");
  if (hold && !changes.some(({ resource }) => resource === "size")) return unsynced("held", hold);
  if (changes.length > 0) return unsynced("working", { reason: "Pending", message: `still to ${toDo}` });
  if (drift.length > 0) return unsynced("settled", { reason: "Drifted", message: describeDrift(drift) });
  const failed = failedTemplateInManifest(pass);
  if (failed) return unsynced("settled", { reason: "RolledBack", message: `${nameOf(failed)} was rolled back` });
  const message = "the group has all that was asked for";
  return { condition: { type: "Synced", status: "True", reason: "Synced", message }, activity: "settled" };
}

function failedTemplateInManifest(pass: Pass): string | undefined {
  const { rollout, revisions } = pass.record;
  const failed = revisions.find(({ revision, outcome }) => revision === rollout?.revision && outcome === "Failed");
  const isNamed = failed && sameResource(failed.template, manifestVersions(pass)[0]?.instanceTemplate);
  return isNamed ? failed.template : undefined;
}
