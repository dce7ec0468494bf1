import { nameOf } from "../../manifest/links.ts";
import type { Cause, Rollout } from "../../model/rollout.ts";
import { versionsOf } from "../group/traits.ts";
import type { Pass } from "../pass.ts";
import { closeRevision, setPhase } from "./history.ts";

/** Ends the rollout. One that went forward becomes the rollback target. */
export function finish({ record, manager, now }: Pass, rollout: Rollout): void {
  Object.assign(rollout, { canaries: {}, watchedAt: undefined, baking: undefined, pinned: undefined });
  record.progressAt = now;
  if (rollout.retreat) {
    setPhase(record, rollout, now, "RolledBack", rollout.retreat);
    return;
  }
  const { revision, template } = rollout;
  const cause = causeOfSuccess(rollout);
  record.stable = { revision, template, versionName: versionsOf(manager)[0]?.name ?? "" };
  rollout.step = rollout.steps.length;
  closeRevision(record, revision, now, { outcome: "Succeeded", ...cause });
  setPhase(record, rollout, now, "Succeeded", cause);
}

function causeOfSuccess({ strategy, unverified, template }: Rollout): Cause {
  const name = nameOf(template);
  if (strategy === "direct") return { reason: "TemplateSet", message: `the group's template is ${name}` };
  if (!unverified) return { reason: "Succeeded", message: `every running VM has ${name} and is healthy` };
  return {
    reason: "Unverified",
    message: `every running VM has ${name}, unverified: there is no health check and no check`,
  };
}
