import { groupId } from "../../manifest/group-id.ts";
import { nameOf, resourcePath, sameResource } from "../../manifest/links.ts";
import { owningService } from "../../manifest/owning-service.ts";
import { formatProblem } from "../../manifest/problems.ts";
import { endlessWindows } from "../../manifest/rules/pitfalls.ts";
import type { Spec } from "../../manifest/types.ts";
import type { CommandOf } from "../../model/commands.ts";
import { sameJson } from "../../model/digest.ts";
import { withoutConfirmations } from "../../model/live-group.ts";
import { claimantOf } from "../../model/membership.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { CheckState } from "../../model/rollout.ts";
import { hasSucceeded, isActive, rollbackOf } from "../../model/rollout-state.ts";
import { accept, refuse, superseded, type Times, type Verdict } from "../../model/verdict.ts";
import { listOf } from "../../model/wording.ts";
import { autoscalerFields, isInitOnly, managerFields, retire, WHOLE_AUTOSCALER } from "../fields/named.ts";
import { notAmong } from "../gate/compute-rules.ts";
import { isPaused, permits } from "../group/permissions.ts";
import { leavesTemplateToOthers } from "../group/versions.ts";
import { implicationsOf } from "../resources/implied.ts";
import { supersede } from "../rollout/history.ts";
import { beginRollout } from "../rollout/transitions.ts";
import { takeTemplate, templateSetAt } from "../templates/request.ts";
import { freeWaitingApply } from "./hotfix.ts";
import { applyInstances } from "./instances.ts";
import { updaterLeftRunning } from "./letting-go.ts";
import { forgetManifestTemplate, releaseManifest } from "./releases.ts";
import { placeInSequence } from "./sequences.ts";

type Apply = CommandOf<"group.apply">;

export function applyManifest(record: GroupRecord, command: Apply, times: Times): Verdict {
  const { intent } = record;
  const { manifest, allowDestroy, ignoreFreeze } = command;
  const { instances: _instances, ...named } = manifest.spec;
  // A group whose template Drover makes is Drover's, even if the manifest names no other field of it.
  const spec = named.template ? { ...named, manager: named.manager ?? {} } : named;
  const place = placeInSequence(intent, command, times.at);
  if ("refusal" in place) return place.refusal;
  if (place.rank < intent.at) return superseded("a newer apply");
  const barred =
    ownedByService(record, spec) ?? newEndlessWindow(intent.spec, spec) ?? updaterLeftRunning(record, spec);
  if (barred) return barred;
  // A later build counts as published after the apply that it overrules.
  const at = Math.max(times.at, intent.at);

  const instancesChanged = applyInstances(record, command, at);
  const previous = intent.spec;
  const changed = instancesChanged || !sameJson([previous, intent.labels], [spec, manifest.metadata.labels]);
  const namesIn = ({ manager }: Spec): unknown => manager?.versions?.map(({ name }) => name ?? "").sort();
  intent.at = at;
  if (changed) intent.changedIn = record.generation;
  intent.labels = manifest.metadata.labels;
  intent.retired = retiredBy(record, spec);
  intent.spec = spec;
  intent.sequences = place.sequences;
  // A grant outlives a repeat of the manifest that it came with, but no other.
  if (allowDestroy || changed) {
    intent.mayDestroy = allowDestroy || undefined;
    intent.mayShrink = allowDestroy ? { kind: "any" } : undefined;
  }
  if (!spec.manager?.versions) delete intent.renamesVersions;
  else if (previous.manager?.versions && !sameJson(namesIn(previous), namesIn(spec))) intent.renamesVersions = true;
  // An apply asks for the whole manifest, so what was drift is now work. A pause keeps it for `resume` to show.
  if (!isPaused(record)) record.live = withoutConfirmations(record.live);

  resetEditedChecks(record, previous);
  const refusal = spec.template
    ? releaseManifest(record, previous, { rank: place.rank, at: times.at, ignoreFreeze })
    : moveTemplate(record, previous, place.rank, times);
  if (refusal) return refusal;
  const revision = revisionOf(record);
  const freed = ignoreFreeze ? freeWaitingApply(record, revision) : "";
  return accept(`${changed ? "the manifest was applied" : "the manifest is unchanged"}${freed}`, revision);
}

/** Such a group may be watched. One that Drover already manages only gets a warning: its name may be a coincidence. */
function ownedByService({ group, intent, status }: GroupRecord, { management }: Spec): Verdict | undefined {
  const owner = owningService(groupId(group).name);
  const onlyWatches = management?.policies?.every((policy) => policy === "Observe");
  if (!owner || onlyWatches || (status.manager && permits(intent, "Update"))) return undefined;
  return refuse(
    "OwnedByService",
    `${owner}; change it there, or only watch it with spec.management.policies: [Observe]`,
  );
}

/** A manifest that was once accepted still is. */
function newEndlessWindow(previous: Spec, spec: Spec): Verdict | undefined {
  const problems = notAmong(endlessWindows(spec), endlessWindows(previous));
  return problems.length > 0 ? refuse("Invalid", listOf(problems.map(formatProblem))) : undefined;
}

/** An edited check starts clean: what it found as a dry run, or with another query, decides nothing. */
function resetEditedChecks(record: GroupRecord, previous: Spec): void {
  const { current } = record.rollouts;
  const isUnedited = (state: CheckState): boolean => {
    const [before, after] = [previous, record.intent.spec].map((spec) =>
      spec.rollout?.checks?.find(({ name }) => name === state.name),
    );
    return sameJson(before, after);
  };
  const soaking = claimantOf(record)?.[1].claim?.watch;
  for (const judged of [isActive(current) ? current.progress : undefined, soaking]) {
    if (judged) judged.checks = judged.checks.filter(isUnedited);
  }
}

function retiredBy(record: GroupRecord, spec: Spec): string[] {
  const { intent } = record;
  const group = groupId(record.group);
  const fieldsOf = (one: Spec) => new Map([...managerFields(one, group), ...autoscalerFields(one)]);
  const [before, after] = [fieldsOf(intent.spec), fieldsOf(spec)];
  if (intent.spec.autoscaler) before.set(WHOLE_AUTOSCALER, {});
  if (spec.autoscaler) after.set(WHOLE_AUTOSCALER, {});
  // What Drover only watched, or set once, was never its own to clear.
  const wasOwned = (path: string): boolean => permits(intent, "Update") && !isInitOnly(intent.spec, path);
  const isLeftToOthers = (path: string): boolean =>
    isInitOnly(spec, path) || (!spec.manager && path.startsWith("manager."));
  const wasImplied = implicationsOf(before).filter(({ cause }) => wasOwned(cause) && !isLeftToOthers(cause));
  const owned = [...before.keys(), ...wasImplied.map(({ path }) => path)].filter(wasOwned);
  for (const { path, value } of implicationsOf(after)) after.set(path, value);
  return retire(intent.retired, owned, after).filter((path) => !isLeftToOthers(path));
}

/** The template moves only when it differs from the last manifest's, so that rollout commands survive an apply. */
function moveTemplate(record: GroupRecord, previous: Spec, rank: number, { at, now }: Times): Verdict | undefined {
  const { intent, rollouts } = record;
  const { current: rollout, stable } = rollouts;
  const [before, after] = [previous, intent.spec].map((spec) => templateIn(spec, record));
  forgetManifestTemplate(record);
  if (!intent.spec.manager?.instanceTemplate) {
    supersede(rollouts, now, "the manifest no longer names one template");
    record.rollouts = { revisions: rollouts.revisions };
    return undefined;
  }
  if (!after || sameResource(before, after) || rank < (templateSetAt(intent) ?? rank)) return undefined;
  const rollback = sameResource(after, rollout?.template) ? rollbackOf(rollout) : undefined;
  if (rollback && !sameResource(after, stable?.template) && permits(intent, "Update")) {
    const fix = "run drover rollout retry and then apply again, or name another template";
    return refuse("RolledBack", `${nameOf(after)} was rolled back (${rollback.message}); ${fix}`);
  }
  takeTemplate(record, at);
  const running = isActive(rollout) ? undefined : stable?.template;
  // Others may have moved the group on from a rollout that succeeded, so that one no longer answers for its template.
  const tried = hasSucceeded(rollout) ? undefined : rollout?.template;
  if (!sameResource(after, tried) && !sameResource(after, running)) beginRollout(record, after, at, now);
  return undefined;
}

function templateIn(spec: Spec, record: GroupRecord): string | undefined {
  const named = leavesTemplateToOthers(spec) ? undefined : spec.manager?.instanceTemplate;
  return named && resourcePath("instanceTemplates", named, groupId(record.group));
}

/** The rollout whose fate is this apply's: one of its template that is under way, or that failed. */
function revisionOf(record: GroupRecord): number | undefined {
  const { current: rollout, revisions } = record.rollouts;
  const { spec, releases } = record.intent;
  const template = spec.template ? releases?.manifestTemplate : templateIn(spec, record);
  if (!rollout || releases?.request || !sameResource(rollout.template, template)) return undefined;
  const outcome = revisions.find(({ revision }) => revision === rollout.revision)?.outcome;
  return outcome === "InProgress" || outcome === "Failed" ? rollout.revision : undefined;
}
