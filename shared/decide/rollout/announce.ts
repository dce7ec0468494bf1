import { nameOf } from "../../manifest/links.ts";
import { announce } from "../../model/base-record.ts";
import type { Cause } from "../../model/cause.ts";
import type { EventType } from "../../model/events.ts";
import type { GroupRecord } from "../../model/record.ts";
import { type Phase, phaseOf, standingOf, strategyOf } from "../../model/rollout-state.ts";
import { describeChanges, withChange } from "../../model/template-changes.ts";
import { currentChanges } from "./history.ts";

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

export function announceRollout(record: GroupRecord, now: number, type: EventType, cause: Cause): void {
  const { revision, template = "" } = record.rollouts.current ?? {};
  const changes = currentChanges(record);
  const [message, change] = [withChange(cause.message, changes), describeChanges(changes)];
  announce(record, now, {
    type,
    reason: cause.reason,
    message,
    revision,
    template: nameOf(template),
    ...(change && { change }),
  });
}

/** Announces the current rollout's phase, unless that is what it was `before`. */
export function announcePhase(record: GroupRecord, now: number, before: Phase): void {
  const { current, stable } = record.rollouts;
  if (!current || strategyOf(current) === "direct" || standingOf(current) === "halting") return;
  const { phase, reason, message } = phaseOf(current);
  if (phase === before) return;
  const target = nameOf(stable?.template ?? "");
  const leads: Partial<Record<Phase, string>> = {
    RollingBack: `going back to ${target}: `,
    RolledBack: `back on ${target}: `,
  };
  announceRollout(record, now, ANNOUNCED_AS[phase], { reason, message: `${leads[phase] ?? ""}${message}` });
}
