import { nameOf, sameResource } from "../../manifest/links.ts";
import type { EventType } from "../../model/events.ts";
import type { GroupRecord } from "../../model/record.ts";
import { type Cause, isActive, type Phase, type Revision, type Rollout } from "../../model/rollout.ts";
import { announce } from "../pass.ts";
import { NO_PROGRESS_YET } from "./steps.ts";

const REVISIONS_KEPT = 50;

export function announceRollout(record: GroupRecord, now: number, type: EventType, cause: Cause): void {
  const { revision, template = "" } = record.rollout ?? {};
  announce(record, now, { type, reason: cause.reason, message: cause.message, revision, template: nameOf(template) });
}

export function closeRevision(
  record: GroupRecord,
  number: number,
  now: number,
  { outcome, reason, message }: Pick<Revision, "outcome" | "reason" | "message">,
): void {
  const revision = record.revisions.find((one) => one.revision === number);
  if (revision?.outcome === "InProgress") Object.assign(revision, { outcome, reason, message, finishedAt: now });
}

export function supersede(record: GroupRecord, now: number, message: string): void {
  const { rollout } = record;
  if (!isActive(rollout) || rollout.retreat) return;
  closeRevision(record, rollout.revision, now, { outcome: "Superseded", reason: "Superseded", message });
}

export function blankRollout(revision: number, template: string, requestedAt: number): Rollout {
  return {
    revision,
    template,
    requestedAt,
    phase: "Progressing",
    reason: "Starting",
    message: `starting on ${nameOf(template)}`,
    steps: [],
    step: 0,
    bakedMs: 0,
    stalledMs: 0,
    mostReady: 0,
    canaries: {},
    checks: [],
    counts: { size: 0, wanted: 0, ready: 0 },
  };
}

/** A newer template begins at step one, and keeps the rollback target. */
export function beginRollout(record: GroupRecord, template: string, at: number, now: number): Rollout {
  const revision = Math.max(0, ...record.revisions.map((one) => one.revision)) + 1;
  const begun = isActive(record.rollout) ? record.rollout.begun : undefined;
  supersede(record, now, `replaced by revision ${revision}`);
  const rollout = { ...blankRollout(revision, template, at), steps: record.intent.spec.rollout?.steps ?? [], begun };
  const { reason, message } = rollout;
  record.rollout = rollout;
  record.revisions.push({ revision, template, startedAt: now, outcome: "InProgress", reason, message });
  const oldest = record.revisions.length - REVISIONS_KEPT;
  record.revisions = record.revisions.filter(
    (one, index) => index >= oldest || one.revision === record.stable?.revision,
  );
  return rollout;
}

export function turnBack(
  record: GroupRecord,
  rollout: Rollout,
  now: number,
  outcome: Revision["outcome"],
  cause: Cause,
): void {
  closeRevision(record, rollout.revision, now, { outcome, ...cause });
  const cleared = { hold: undefined, pinned: undefined, gateOpenedAt: undefined, ...NO_PROGRESS_YET };
  Object.assign(rollout, cleared, { retreat: cause, canaries: {} });
  setPhase(record, rollout, now, "RollingBack", cause);
}

/** Whether the VMs are going to the stable template: a rollback, or a release of the template they came from. */
export function headsForStable({ stable }: GroupRecord, rollout: Rollout): boolean {
  return rollout.retreat !== undefined || sameResource(rollout.template, stable?.template);
}

const ANNOUNCED_AS: Record<Phase, EventType> = {
  Progressing: "rollout.resumed",
  AwaitingApproval: "rollout.awaitingApproval",
  Paused: "rollout.paused",
  Frozen: "rollout.held",
  Asleep: "rollout.held",
  RollingBack: "rollout.rollingBack",
  Succeeded: "rollout.succeeded",
  RolledBack: "rollout.rolledBack",
  Failed: "rollout.failed",
};

export function setPhase(record: GroupRecord, rollout: Rollout, now: number, phase: Phase, cause: Cause): void {
  const changed = rollout.phase !== phase;
  Object.assign(rollout, { phase, reason: cause.reason, message: cause.message });
  if (!changed || rollout.strategy === "direct") return;
  const target = nameOf(record.stable?.template ?? "");
  const leads: Partial<Record<Phase, string>> = {
    RollingBack: `going back to ${target}: `,
    RolledBack: `back on ${target}: `,
  };
  announceRollout(record, now, ANNOUNCED_AS[phase], { ...cause, message: `${leads[phase] ?? ""}${cause.message}` });
}
