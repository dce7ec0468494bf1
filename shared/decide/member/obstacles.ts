import { nameOf } from "../../manifest/links.ts";
import type { PipelineKey } from "../../manifest/pipeline/key.ts";
import type { Cause } from "../../model/cause.ts";
import { claimantOf } from "../../model/membership.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import { isActive, type Phase, phaseOf, rollbackOf } from "../../model/rollout-state.ts";
import { isRolloutOf } from "../group/claim.ts";
import { namesOneTemplate } from "../group/copies.ts";
import { isPaused, mayUpdate } from "../group/permissions.ts";
import { isPausedByUser } from "../templates/overtaking.ts";

// What keeps a pipeline from a group. The group refuses a command for these, and the pipeline waits for them to clear.

export function claimedByAnother(record: ReadonlyRecord, pipeline: PipelineKey): Cause | undefined {
  const [other, { claim } = {}] = claimantOf(record) ?? [];
  if (other === pipeline || !claim) return undefined;
  return { reason: "Claimed", message: `release ${claim.release} of pipeline ${other} has the group` };
}

/** Why the group can take no release at all, until its manifest changes. */
export function takesNoRelease(record: ReadonlyRecord): Cause | undefined {
  if (!namesOneTemplate(record.intent.spec)) {
    return {
      reason: "NoTemplate",
      message: "its manifest has neither spec.manager.instanceTemplate nor spec.template",
    };
  }
  const message = "its spec.management.policies does not allow Update";
  return mayUpdate(record) ? undefined : { reason: "NotPermitted", message };
}

/** A pipeline replaces no rollout but its own, and not one that a person has paused. */
export function otherWork(record: ReadonlyRecord, pipeline: PipelineKey): ({ phase: Phase } & Cause) | undefined {
  const { intent, rollouts, pipelines } = record;
  const { current } = rollouts;
  const busy = (message: string, phase: Phase = "Paused") => ({ phase, reason: "RolloutUnderWay", message });
  if (intent.releases?.request && !intent.releases.request.refused) return busy("another release is about to start");
  if (!isActive(current)) return undefined;
  const { phase, message } = phaseOf(current);
  const which = `revision ${current.revision} (${nameOf(current.template)})`;
  if (rollbackOf(current)) {
    if (phase === "Asleep" && isPaused(record)) {
      const why = `${which} goes back once the group wakes, and the group is paused`;
      return { phase: "Paused", reason: "GroupPaused", message: why };
    }
    const isMoving = phase === "RollingBack";
    return busy(
      `${which} is still going back: ${message}`,
      isMoving ? "Progressing" : phase === "Asleep" ? phase : "Paused",
    );
  }
  const isPersonsPause = isPausedByUser(record) && !current.controls.hold?.byPipeline;
  if (isRolloutOf(pipelines?.[pipeline]?.move, current) && !isPersonsPause) return undefined;
  return busy(`another rollout, ${which}, has to end first; it is ${phase}`);
}
