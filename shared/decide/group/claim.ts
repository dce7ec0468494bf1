import { sameResource } from "../../manifest/links.ts";
import type { Cause } from "../../model/cause.ts";
import { claimantOf, type Move, type Watch } from "../../model/membership.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { ReadonlyRecord } from "../../model/record.ts";
import type { ReadonlyRollout } from "../../model/rollout.ts";
import { isActive, rollbackOf } from "../../model/rollout-state.ts";

// Facts about what pipelines have asked of a group.

/** Whether this is the rollout that the move began, or a retry of it. */
export function isRolloutOf(move: DeepReadonly<Move> | undefined, rollout: ReadonlyRollout | undefined): boolean {
  return !!move && !!rollout && rollout.revision >= move.revision && sameResource(rollout.template, move.template);
}

/** The move's rollout has succeeded, and no other has taken the group from there. */
export function hasFinishedMove({ rollouts }: ReadonlyRecord, move: DeepReadonly<Move>): boolean {
  return !isActive(rollouts.current) && sameResource(rollouts.stable?.template, move.template);
}

/** Set while the group's rollout is a paused release's. Only that release's resume lets it go on. */
export function pausedRelease(record: ReadonlyRecord): (Cause & { resume: string }) | undefined {
  const [pipeline, { claim, move } = {}] = claimantOf(record) ?? [];
  const { current } = record.rollouts;
  if (!claim?.paused || !isActive(current) || rollbackOf(current) || !isRolloutOf(move, current)) return undefined;
  const resume = `drover release resume ${pipeline} --release ${claim.release}`;
  return { reason: "ReleasePaused", message: `release ${claim.release} is paused; use ${resume}`, resume };
}

/** The soak that is being judged now. */
export function runningSoak(
  record: ReadonlyRecord,
): { move: DeepReadonly<Move>; watch: DeepReadonly<Watch> } | undefined {
  const [, { claim, move } = {}] = claimantOf(record) ?? [];
  const watch = claim?.watch;
  if (!move || !watch?.soak || claim?.paused || watch.standing?.kind === "failed") return undefined;
  return hasFinishedMove(record, move) && !record.intent.pause?.paused ? { move, watch } : undefined;
}

/** When the last lease that keeps the group awake runs out. */
export function leaseEnd({ pipelines = {} }: ReadonlyRecord): number {
  return Math.max(0, ...Object.values(pipelines).map(({ wakeUntil = 0 }) => wakeUntil));
}

/** The templates that a pipeline may yet take the group back to. */
export function waysBack({ pipelines = {}, rollouts: { current, stable } }: ReadonlyRecord): string[] {
  return Object.values(pipelines).flatMap(({ move }) => {
    const isStillOn = [move?.template, move?.over].some((one) => sameResource(one, stable?.template));
    return move && (isStillOn || isRolloutOf(move, current)) ? move.wayBack.template : [];
  });
}
