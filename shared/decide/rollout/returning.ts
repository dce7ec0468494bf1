import { nameOf, sameResource } from "../../manifest/links.ts";
import { causeOf } from "../../model/cause.ts";
import type { ReturningRollout } from "../../model/rollout.ts";
import { rollbackOf } from "../../model/rollout-state.ts";
import { countOf } from "../../model/wording.ts";
import { type Draft, type Facts, lookAgainAt } from "../group/facts.ts";
import { spareVms, startByHandNote } from "../group/pool.ts";
import { queuedVms, requestedVms, vmsOfRequests, waitsForRequests } from "../group/resize-requests.ts";
import { withStallCauses } from "../group/stall-causes.ts";
import { hasOnlyTemplate } from "../group/versions.ts";
import { inStandby, unknownHealthNote, type Vm } from "../group/vm.ts";
import { deadlineOf, isOverdue, LOOK_EVERY_MS, runDeadline } from "./deadline.ts";

/** VMs on a template that a rollout gave them and that is not the stable one. */
export function vmsToRollBack({ record, vms }: Facts): Vm[] {
  const { revisions, stable, current } = record.rollouts;
  // A template that was only patched in may never have run, so VMs from before it stay, unless an undo asks for it.
  const untried = revisions.find(({ revision, strategy }) => revision === stable?.revision && strategy === "direct");
  const since = untried && rollbackOf(current)?.kind !== "undo" ? untried.revision : 0;
  const released = revisions.filter(({ revision }) => revision >= since).map(({ template }) => template);
  const unwanted = released.filter((template) => !sameResource(template, stable?.template));
  return vms.filter((vm) => unwanted.some((one) => sameResource(one, vm.template) || sameResource(one, vm.intended)));
}

export function templateToReturnTo({ record }: Facts, rollout: ReturningRollout): string {
  return record.rollouts.stable?.template ?? rollout.template;
}

/** Follows the VMs back to the stable template, and gives where that stands. Undefined once they are all there. */
export function followReturn(
  draft: Draft,
  rollout: ReturningRollout,
  size: number,
  gapMs: number,
): ReturningRollout["standing"] | undefined {
  const { record, now, vms } = draft;
  const template = templateToReturnTo(draft, rollout);
  const asleep = new Set(record.live.asleep);
  // A named VM will be started again, whoever stopped it, and goes back then.
  const isSleeper = (vm: Vm): boolean => inStandby(vm) && (asleep.has(vm.name) || vm.config !== undefined);
  const spares = new Set(spareVms(draft));
  const left = vmsToRollBack(draft).filter((vm) => !inStandby(vm) || isSleeper(vm) || spares.has(vm));
  const queued = new Set(queuedVms(draft));
  const isBooting = vms.some((vm) => vm.pool === "running" && !vm.ready && !queued.has(vm));
  const inWave = Object.values(record.live.disrupted).some(
    ({ purpose }) => purpose === "rollback" || purpose === "rollout",
  );
  const atRest = hasOnlyTemplate(draft.manager, template) && !inWave;
  if (atRest && left.length === 0 && !isBooting) return undefined;
  if (atRest && left.length > 0 && left.every((vm) => isSleeper(vm) && vm.idle)) {
    const message = `${countOf(left.length)} will return to ${nameOf(template)} on waking${startByHandNote(draft, left)}`;
    return { kind: "asleep", reason: "Asleep", message };
  }

  // Compute does not update the VMs of a resize request.
  const theirs = new Set(vmsOfRequests(draft));
  const requested = requestedVms(draft, (draft.manager?.targetSize ?? 0) - size - theirs.size);
  const blocked =
    requested && atRest && !isBooting
      ? ({ kind: "blocked", ...waitsForRequests(`the return to ${nameOf(template)}`, requested) } as const)
      : undefined;
  if (blocked && requested?.known && left.every((vm) => theirs.has(vm))) return blocked;

  runDeadline(draft, rollout.deadline, template, gapMs);
  const isStalled = isOverdue(draft, rollout.deadline);
  // Where a request's VMs cannot be told from the group's own, they are those that would not move.
  if (blocked && isStalled && !requested?.known && left.length <= (requested?.vms ?? 0)) return blocked;
  lookAgainAt(draft, now + LOOK_EVERY_MS[isStalled ? "standing" : "moving"]);
  const progress = `${rollout.progress.counts.ready} of ${countOf(size)} ready on ${nameOf(template)}${unknownHealthNote(vms)}`;
  if (!isStalled) return { kind: "moving", ...causeOf(rollout.rollback ?? { reason: "Updating", message: progress }) };
  // It goes on trying: this only says that someone should look.
  const message = `the return to ${nameOf(template)} has made no progress for ${deadlineOf(draft)}: ${progress}`;
  return {
    kind: "stalled",
    reason: "RollbackStalled",
    message: withStallCauses(draft, message, record.status.obstacle),
  };
}
