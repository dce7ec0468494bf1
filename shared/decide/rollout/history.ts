import { sameResource } from "../../manifest/links.ts";
import type { DeepReadonly } from "../../model/readonly.ts";
import type { GroupRecord, ReadonlyRecord } from "../../model/record.ts";
import type { Revision, Rollouts, StableRevision } from "../../model/rollout.ts";
import { hasFailed, isActive, rollbackOf } from "../../model/rollout-state.ts";
import { copyAt } from "../group/copies.ts";

const REVISIONS_KEPT = 50;

export function nextRevision({ revisions }: Rollouts): number {
  return Math.max(0, ...revisions.map((one) => one.revision)) + 1;
}

export function lastFinished({ revisions }: DeepReadonly<Rollouts>): StableRevision | undefined {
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
  end: Pick<Revision, "outcome" | "reason" | "message" | "strategy" | "blamed">,
): void {
  rollouts.revisions = rollouts.revisions.map((one) =>
    one.revision === number && one.outcome === "InProgress" ? { ...one, ...end, finishedAt } : one,
  );
}

export function supersede(rollouts: Rollouts, now: number, message: string): void {
  const { current } = rollouts;
  if (!isActive(current) || rollbackOf(current)) return;
  const blame = hasFailed(current) && { blamed: true };
  closeRevision(rollouts, current.revision, now, { outcome: "Superseded", reason: "Superseded", message, ...blame });
}

/** The revision that an undo goes back to. */
export function undoTarget(
  { revisions, stable }: DeepReadonly<Rollouts>,
  toRevision?: number,
): DeepReadonly<Revision> | undefined {
  const finished = revisions.filter(({ outcome }) => ["Succeeded", "Adopted", "Undone"].includes(outcome));
  if (toRevision !== undefined) return finished.find(({ revision }) => revision === toRevision);
  return finished.findLast(
    ({ revision, template, outcome }) =>
      outcome !== "Undone" && revision < (stable?.revision ?? 0) && !sameResource(template, stable?.template),
  );
}

/** What a revision of this template changes. Empty for a copy that was compared with another stable template. */
export function changesOf(record: GroupRecord, template: string): Revision["changes"] {
  const copy = copyAt(record, template);
  const { stable } = record.rollouts;
  return copy && (!stable || sameResource(copy.before, stable.template) ? [...copy.changes] : []);
}

export function currentChanges({
  rollouts: { current, revisions },
}: ReadonlyRecord): DeepReadonly<Revision>["changes"] {
  return revisions.findLast(({ revision }) => revision === current?.revision)?.changes;
}
