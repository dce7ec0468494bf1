import { groupId } from "../../manifest/group-id.ts";
import { isFamily } from "../../manifest/image-link.ts";
import { nameOf, sameResource } from "../../manifest/links.ts";
import type { GroupRecord, ReadonlyRecord } from "../../model/record.ts";
import type { ReleaseRequest } from "../../model/releases.ts";
import { hasFailed, isActive, PAUSED_BY_USER, rollbackOf, wasTakenBack } from "../../model/rollout-state.ts";
import type { Template } from "../../model/template.ts";
import { withChange } from "../../model/template-changes.ts";
import { accept, refuse, type Verdict } from "../../model/verdict.ts";
import { copyAt } from "../group/copies.ts";
import { foundAt } from "../group/observed.ts";
import { isPaused, permits } from "../group/permissions.ts";
import { beginRollout } from "../rollout/transitions.ts";
import { bootImageOf } from "./copy.ts";
import { joinMove } from "./joining.ts";
import {
  cannotOvertake,
  isForOvertaking,
  isOnlyHotfix,
  isPausedByUser,
  leavesBehind,
  passesFreezes,
  underWay,
} from "./overtaking.ts";
import { recipeOf, releasedValues, standingTemplate } from "./recipe.ts";
import { closeRequest } from "./request.ts";
import { imageAt, type Resolved, resolve, type Sources } from "./resolve.ts";
import { revivedByManifest } from "./taken-back.ts";

/**
 * Turns the record's request into a rollout. One that is impossible stays in place. Undefined if there is none.
 * `answered` is the generation of a command whose receipt will have the verdict.
 */
export function startRelease(
  record: GroupRecord,
  sources: Sources,
  now: number,
  answered?: number,
): Verdict | undefined {
  const request = record.intent.releases?.request;
  if (!request || record.intent.deletion) return undefined;
  const verdict = nothingToPatch(record, request, sources) ?? start(record, request, sources, now);
  if (verdict.accepted || isForOvertaking(verdict)) closeRequest(record, verdict, answered);
  else request.refused = true;
  return verdict;
}

/** The same on a copy, which is made only if there is a request. */
export function withReleaseStarted(
  record: GroupRecord,
  sources: Sources,
  now: number,
): { record: GroupRecord; verdict?: Verdict } {
  if (!record.intent.releases?.request) return { record };
  const copy = structuredClone(record);
  const verdict = startRelease(copy, sources, now, record.generation);
  return { record: verdict?.accepted ? copy : record, verdict };
}

/** A release of a family and nothing else is a timer's. It does nothing unless the newest image is untried. */
function nothingToPatch(record: ReadonlyRecord, request: ReleaseRequest, sources: Sources): Verdict | undefined {
  const { image: family, ...others } = request.values;
  if (!family || !isFamily(family) || request.manifestKeys || Object.keys(others).length > 0) return undefined;
  const newest = imageAt(sources, family);
  if (!newest) return undefined;
  const { current, revisions } = record.rollouts;
  const which = `${nameOf(newest)}, the newest image of family ${nameOf(family)}`;
  const standing = standingTemplate(record);
  if (sameResource(copyAt(record, standing)?.values.image, newest)) {
    const isUnderWay = isActive(current) && current.template === standing;
    return accept(`the group already has ${which}`, isUnderWay ? current.revision : undefined);
  }
  const running = foundAt<Template>(sources, recipeOf(record, request, sources.manager).before)?.properties;
  if (running && sameResource(bootImageOf(running, groupId(record.group).project), newest)) {
    return accept(`the group already has ${which}`);
  }
  const tried = revisions.findLast(({ changes }) => changes?.some(({ path, to }) => path === "image" && to === newest));
  if (!tried || !(wasTakenBack(tried) || (tried.revision === current?.revision && hasFailed(current))))
    return undefined;
  return accept(
    `${which}, did not last in revision ${tried.revision}, so it is left out; release it by name to try again`,
  );
}

function start(record: GroupRecord, request: ReleaseRequest, sources: Sources, now: number): Verdict {
  const resolved = resolve(record, request, sources);
  if ("reason" in resolved) return refuse(resolved.reason, resolved.message);
  const { template, copy } = resolved;
  const { current, stable } = record.rollouts;
  const named = withChange(nameOf(template), copy?.changes);
  const same = sameResource(template, current?.template) ? current : undefined;
  const isStable = sameResource(template, stable?.template);
  const rollback = rollbackOf(same);
  if (rollback && !isStable && permits(record.intent, "Update")) {
    return refuse("RolledBack", `${named} was rolled back (${rollback.message}); use drover rollout retry`);
  }
  const revived = !isStable && revivedByManifest(record, request, copy);
  if (revived) return refuse("RolledBack", revived);

  const barred = same ? undefined : cannotOvertake(record, request);
  if (barred) return refuse(barred.reason, barred.message);
  const hold =
    request.hold ??
    (request.manifestKeys && carriesPausedValues(record, resolved) ? underWay(record)?.controls.hold : undefined);
  const left = !same && leavesBehind(record, request) ? `, in place of revision ${current?.revision}` : "";
  const ignoresFreeze = passesFreezes(record, request);
  const joined = ignoresFreeze && request.manifestKeys ? "; it goes with a hotfix, so no freeze holds it" : "";

  remember(record, request, resolved);
  // As with an apply, what was drift is now work.
  if (!isPaused(record)) delete record.live.manager.confirmedVersions;
  const isOnlyApplied = Object.keys(request.values).length === 0;
  if (isOnlyApplied && isStable && !isActive(current)) return accept(`the group already has ${nameOf(template)}`);
  const existing = same && !rollback && (isActive(same) || isStable) ? same : undefined;
  const replaced = standingTemplate(record);
  // A release that came late and added to a newer one counts as published with that.
  const started = existing ?? beginRollout(record, template, Math.max(request.at, current?.requestedAt ?? 0), now);
  const ofPipeline = existing ? "" : joinMove(record, replaced);
  if (isActive(started) && ignoresFreeze) started.controls.ignoreFreeze = true;
  if (isActive(started) && hold) started.controls.hold ??= { ...hold };
  const does = existing ? `already has ${named}` : `rolls out ${isStable ? nameOf(template) : named}`;
  const paused = isPausedByUser(record) ? `; it is ${PAUSED_BY_USER.message}` : "";
  return accept(`revision ${started.revision} ${does}${left}${joined}${ofPipeline}${paused}`, started.revision);
}

/** An apply keeps released values, so it stays paused if some of them are new in a paused revision. */
function carriesPausedValues(record: ReadonlyRecord, { copy }: Resolved): boolean {
  if (!isPausedByUser(record)) return false;
  const finished = copyAt(record, record.rollouts.stable?.template)?.values ?? {};
  return Object.entries(releasedValues(record)).some(
    ([key, value]) => value !== finished[key] && value === copy?.values[key],
  );
}

function remember(record: GroupRecord, request: ReleaseRequest, { template, copy, pinnedImage }: Resolved): void {
  const { intent } = record;
  const path = Object.keys(record.copies ?? {}).find((known) => sameResource(known, template)) ?? template;
  if (copy) record.copies = { ...record.copies, [path]: copy };
  // The image under a hotfix need not be the manifest's.
  if (isOnlyHotfix(request)) return;
  intent.releases = { ...intent.releases, pinnedImage, ...(request.manifestKeys && { manifestTemplate: template }) };
}
