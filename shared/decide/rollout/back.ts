import { nameOf, sameResource } from "../../manifest/links.ts";
import type { Rollout } from "../../model/rollout.ts";
import { hasVersions } from "../group/versions.ts";
import { type Pass, wakeAt } from "../pass.ts";
import { queuedVms } from "../size/resize-requests.ts";
import { unknownHealthNote, type Vm } from "../vm.ts";
import { countOf } from "../wording.ts";
import { deadlineOf, isOverdue, LOOK_EVERY_MS } from "./clock.ts";
import { finish } from "./finish.ts";
import { countVms } from "./forward.ts";
import { setPhase } from "./history.ts";

/** VMs on a template that a rollout gave them and that is not the stable one. */
export function strays({ record, vms }: Pass): Vm[] {
  const { revisions, stable, rollout } = record;
  // A template that was only patched in may never have run, so VMs from before it stay, unless an undo asks for it.
  const untried = revisions.find(({ revision, reason }) => revision === stable?.revision && reason === "TemplateSet");
  const since = untried && rollout?.retreat?.reason !== "Undone" ? untried.revision : 0;
  const released = revisions.filter(({ revision }) => revision >= since).map(({ template }) => template);
  const unwanted = released.filter((template) => !sameResource(template, record.stable?.template));
  return vms.filter((vm) => unwanted.some((one) => sameResource(one, vm.template) || sameResource(one, vm.intended)));
}

/** Follows the VMs back to the stable template. There are no steps and no checks on the way. */
export function goBack(pass: Pass, rollout: Rollout, size: number, gapMs: number): void {
  const { record, now, vms } = pass;
  const template = record.stable?.template ?? rollout.template;
  countVms(pass, rollout, template, size, size);
  const asleep = new Set(record.asleep);
  const left = strays(pass).filter((vm) => vm.pool === "running" || vm.pool === "leaving" || asleep.has(vm.name));
  const queued = new Set(queuedVms(pass));
  const booting = vms.some((vm) => vm.pool === "running" && !vm.ready && !queued.has(vm));
  const inWave = Object.values(record.disrupted).some(({ purpose }) => purpose === "rollback" || purpose === "rollout");
  const atRest = hasVersions(pass.manager, [{ instanceTemplate: template }]) && !inWave;
  if (atRest && left.length === 0 && !booting) {
    finish(pass, rollout);
    return;
  }
  if (atRest && left.length > 0 && left.every((vm) => asleep.has(vm.name) && vm.idle)) {
    const message = `${countOf(left.length)} will return to ${nameOf(template)} on waking`;
    setPhase(record, rollout, now, "Asleep", { reason: "Asleep", message });
    return;
  }
  const progress = `${rollout.counts.ready} of ${countOf(size)} ready on ${nameOf(template)}${unknownHealthNote(vms)}`;
  // It goes on trying: Failed only says that someone should look.
  if (isOverdue(pass, rollout, gapMs)) {
    const message = `the return to ${nameOf(template)} has made no progress for ${deadlineOf(pass)}: ${progress}`;
    setPhase(record, rollout, now, "Failed", { reason: "RollbackStalled", message });
  } else if (rollout.retreat) {
    setPhase(record, rollout, now, "RollingBack", rollout.retreat);
  } else {
    setPhase(record, rollout, now, "Progressing", { reason: "Updating", message: progress });
  }
  wakeAt(pass, now + LOOK_EVERY_MS[rollout.phase === "Failed" ? "standing" : "moving"]);
}
