import { copyAt } from "../../shared/decide/group/copies.ts";
import { groupId } from "../../shared/manifest/group-id.ts";
import { nameOf, relativePath, sameResource } from "../../shared/manifest/links.ts";
import type { GroupRecord } from "../../shared/model/record.ts";
import { isActive, rollbackOf } from "../../shared/model/rollout-state.ts";
import type { Backend } from "../backend/backend.ts";
import type { Choice } from "./targets.ts";

/** Takes a group back to its last finished revision that lacks the template or image `from`, if it runs that. */
export async function undoFrom(backend: Backend, record: GroupRecord, from: string): Promise<Choice> {
  const { group, rollouts } = record;
  const { current, stable, revisions } = rollouts;
  const has = (template: string): Promise<boolean> => hasTemplateOrImage(backend, record, template, from);
  const taking = isActive(current) && !rollbackOf(current) ? current : undefined;
  const standing = taking ?? stable;
  if (!standing || !(await has(standing.template))) {
    const runs = standing
      ? `it ${taking ? "is rolling out" : "runs"} ${nameOf(standing.template)}`
      : "it has had no rollout";
    return { skip: `${runs}, not ${nameOf(from)}` };
  }
  const undo = { type: "rollout.undo", group, rollout: current?.revision } as const;
  if (taking && stable && !(await has(stable.template))) return undo;
  const finished = revisions.filter(({ outcome }) => outcome === "Succeeded" || outcome === "Adopted");
  for (const { revision, template } of finished.toReversed()) {
    if (revision < (stable?.revision ?? 0) && !(await has(template))) return { ...undo, toRevision: revision };
  }
  return { refusal: { reason: "NoRollbackTarget", message: `it has no finished revision without ${nameOf(from)}` } };
}

/** A bare name matches in any project. */
async function hasTemplateOrImage(
  { compute }: Backend,
  record: GroupRecord,
  template: string,
  from: string,
): Promise<boolean> {
  const inProject = (link: string): string =>
    link.includes("projects/") ? relativePath(link) : `projects/${groupId(record.group).project}/${link}`;
  const isFrom = (link: string): boolean =>
    from.includes("/") ? sameResource(inProject(link), inProject(from)) : nameOf(link) === from;
  if (isFrom(template)) return true;
  const image =
    copyAt(record, template)?.values.image ??
    (await compute.getTemplate(template))?.disks.find(({ boot }) => boot)?.image;
  return image !== undefined && isFrom(image);
}
