import type { Revision, Rollouts, StableRevision } from "../../model/rollout.ts";
import { isActive, rollbackOf } from "../../model/rollout-state.ts";

const REVISIONS_KEPT = 50;

export function nextRevision({ revisions }: Rollouts): number {
  return Math.max(0, ...revisions.map((one) => one.revision)) + 1;
}

export function lastFinished({ revisions }: Rollouts): StableRevision | undefined {
  const last = revisions.findLast(({ outcome }) => outcome === "Succeeded" || outcome === "Adopted");
  return last && { revision: last.revision, template: last.template };
}

/** The oldest revisions make room, apart from the rollback target. */
export function addRevision(rollouts: Rollouts, revision: Revision): void {
  const revisions = [...rollouts.revisions, revision];
  const oldest = revisions.length - REVISIONS_KEPT;
  rollouts.revisions = revisions.filter((one, index) => index >= oldest || one.revision === rollouts.stable?.revision);
}

export function closeRevision(
  rollouts: Rollouts,
  number: number,
  finishedAt: number,
  end: Pick<Revision, "outcome" | "reason" | "message" | "strategy">,
): void {
  rollouts.revisions = rollouts.revisions.map((one) =>
    one.revision === number && one.outcome === "InProgress" ? { ...one, ...end, finishedAt } : one,
  );
}

export function supersede(rollouts: Rollouts, now: number, message: string): void {
  const { current } = rollouts;
  if (!isActive(current) || rollbackOf(current)) return;
  closeRevision(rollouts, current.revision, now, { outcome: "Superseded", reason: "Superseded", message });
}
