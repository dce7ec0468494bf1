import { nameOf, sameResource } from "../../manifest/links.ts";
import { placesInStandby } from "../../manifest/rules/compute.ts";
import { isWanted } from "../../model/intent.ts";
import type { Alarm } from "../../model/outage.ts";
import { own } from "../../model/own.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { hasSucceeded } from "../../model/rollout-state.ts";
import { type VmStatus, workActivityOf } from "../../model/status.ts";
import { countOf, listOf, namesOf } from "../../model/wording.ts";
import { isInitOnly } from "../fields/named.ts";
import { isPaused, mayUpdate } from "../group/permissions.ts";
import { namedInstances } from "../group/traits.ts";
import { type Concern, command, resumeGroup, steering } from "./concern.ts";
import { doubtAboutRelease } from "./release.ts";

export function vmsDown(record: ReadonlyRecord): Concern | undefined {
  const { status } = record;
  const alarm = status.observedAt === undefined ? untimedAlarm(record) : status.outage?.alarm;
  if (!alarm) return undefined;
  const abort = mayUpdate(record) && doubtAboutRelease(record) ? [steering(record, "abort")] : [];
  const undo = mayUpdate(record) && neverWorked(record) ? [steering(record, "undo")] : [];
  return { ...alarm, next: [...abort, command(record, "instance list"), ...undo] };
}

/** An earlier release saved this status, and kept no time for a VM. Only one that is plainly failing counts. */
function untimedAlarm({ status: { activity, instances, conditions } }: ReadonlyRecord): Alarm | undefined {
  const ready = conditions.find(({ type }) => type === "Ready");
  if (activity !== "settled" || ready?.status !== "False") return undefined;
  const isFailing = ({ health, currentAction, waitingFor }: VmStatus): boolean =>
    currentAction === "NONE" ? health === "UNHEALTHY" || health === "TIMEOUT" : waitingFor !== undefined;
  const failing = instances.filter(isFailing).length;
  if (failing === 0) return undefined;
  return {
    level: 2 * failing >= instances.length ? "critical" : "warning",
    reason: ready.reason,
    message: ready.message,
  };
}

/** The last release has no ready VM, Compute is not to blame, and there is another release to go back to. */
function neverWorked({ rollouts: { current, revisions }, status }: ReadonlyRecord): boolean {
  if (!current || !hasSucceeded(current)) return false;
  const released = status.instances.filter(({ template }) => template === nameOf(current.template));
  const isStillborn = ({ name, ready, waitingFor }: VmStatus): boolean =>
    !ready && !waitingFor && !own(status.outage?.vms, name)?.fell;
  const hasWayBack = revisions.some(
    ({ revision, template, outcome }) =>
      revision < current.revision &&
      ["Succeeded", "Adopted"].includes(outcome) &&
      !sameResource(template, current.template),
  );
  return hasWayBack && released.length > 0 && released.every(isStillborn);
}

/** They may well be serving, so this is only a warning. */
export function healthUnknown(record: ReadonlyRecord): Concern | undefined {
  const { outage, instances } = record.status;
  if (!outage || outage.alarm) return undefined;
  const unknown = instances.filter(({ name, ready }) => !ready && own(outage.vms, name)?.lasting);
  if (unknown.length === 0) return undefined;
  const message = `Compute still reports the health of ${listOf(namesOf(unknown), 3)} as UNKNOWN; look at the health check`;
  const next = [command(record, "instance list")];
  return { notice: "healthUnknown", level: "warning", reason: "HealthUnknown", message, next };
}

/** Someone stopped named VMs through the group, so that Compute does not repair them and no schedule wakes them. */
export function vmsStopped(record: ReadonlyRecord): Concern | undefined {
  const { status, live, intent } = record;
  const unasked = placesInStandby(status.manager) - placesInStandby(intent.spec.manager) - live.asleep.length;
  if (unasked <= 0 || intent.deletion || workActivityOf(status) === "working") return undefined;
  const [named, asleep] = [new Set(namedInstances(record)), new Set(live.asleep)];
  const stopped = status.instances.filter(
    (vm) => named.has(vm.name) && !asleep.has(vm.name) && vm.currentAction === "NONE" && vm.status !== "RUNNING",
  );
  if (stopped.length === 0) return undefined;
  const which = `${countOf(stopped.length, "named VM")} (${listOf(namesOf(stopped), 3)})`;
  const size = isInitOnly(intent.spec, "manager.targetSize") ? undefined : intent.spec.manager?.targetSize;
  const members = (status.manager?.targetSize ?? 0) + live.asleep.length;
  const isFull = size !== undefined && members >= Math.max(size, named.size);
  const fix = isFull
    ? `and other VMs fill the group's size; to start that, raise spec.manager.targetSize to ${members + stopped.length}`
    : "so it takes someone to start that";
  return {
    notice: "vmsStopped",
    level: 2 * stopped.length >= status.instances.length ? "critical" : "warning",
    reason: "VmsStopped",
    message: `no schedule will wake ${which}, stopped outside Drover, ${fix}`,
    next: [
      ...(mayUpdate(record) && !isFull ? [command(record, "schedule override", "--wake", "--for", "1h")] : []),
      command(record, "instance list"),
    ],
  };
}

/** The group, or a named VM, was deleted behind Drover's back, and Drover may not make it again. */
export function somethingMissing(record: ReadonlyRecord): Concern | undefined {
  const { status, live, intent } = record;
  const activity = workActivityOf(status);
  const isLeftSo = isPaused(record) || !mayUpdate(record) || intent.spec.management?.drift === "report";
  if (!isLeftSo || intent.deletion || !live.exists || activity === "working") return undefined;
  const next = [...(isPaused(record) ? [resumeGroup(record)] : []), command(record, "get")];
  const fix = isPaused(record) ? "the group is paused" : "spec.management leaves it so";
  if (!status.manager) {
    const message = `the group was deleted outside Drover, and ${fix}`;
    return {
      notice: activity === "failed" ? undefined : "groupMissing",
      level: "critical",
      reason: "NotFound",
      message,
      next,
    };
  }
  const present = new Set(namesOf(status.instances));
  const missing = live.roster.names.filter((name) => {
    const instance = own(intent.instances, name);
    return !present.has(name) && instance && isWanted(instance);
  });
  if (missing.length === 0) return undefined;
  const message = `the group has lost ${countOf(missing.length, "named VM")} (${listOf(missing, 3)}), and ${fix}`;
  return { notice: "vmsMissing", level: "critical", reason: "VmsMissing", message, next };
}
