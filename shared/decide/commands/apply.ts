import { groupId } from "../../manifest/group-id.ts";
import { resourcePath, sameResource } from "../../manifest/links.ts";
import { owningService } from "../../manifest/owning-service.ts";
import type { Spec } from "../../manifest/types.ts";
import type { CommandOf } from "../../model/commands.ts";
import { digest, sameJson } from "../../model/digest.ts";
import { own } from "../../model/own.ts";
import type { GroupRecord } from "../../model/record.ts";
import { isActive } from "../../model/rollout.ts";
import { autoscalerFields, isInitOnly, managerFields, retire } from "../fields/named.ts";
import { WHOLE_AUTOSCALER } from "../group/autoscaler.ts";
import { leavesTemplateToOthers } from "../group/versions.ts";
import { isPaused, permits } from "../pass.ts";
import { beginRollout, supersede } from "../rollout/history.ts";
import { putInstance, removeInstance } from "./instances.ts";
import { accept, refuse, superseded, type Times, type Verdict } from "./verdict.ts";

type Apply = CommandOf<"group.apply">;

const METHOD = "manager.updatePolicy.replacementMethod";
const SURGE = "manager.updatePolicy.maxSurge";

export function applyManifest(record: GroupRecord, command: Apply, times: Times): Verdict {
  const { intent } = record;
  const { manifest, sequence, allowDestroy } = command;
  const { instances: _instances, ...spec } = manifest.spec;
  if (sequence !== undefined && sequence < (intent.sequence ?? sequence)) return superseded(`build ${intent.sequence}`);
  const laterBuild = sequence !== undefined && sequence > (intent.sequence ?? sequence);
  if (times.at < intent.at && !laterBuild) return superseded("a newer apply");
  const owned = ownedByService(record, spec);
  if (owned) return owned;
  // A later build counts as published after the apply that it overrules.
  const at = Math.max(times.at, intent.at);

  const instancesChanged = applyInstances(record, command, at);
  const previous = intent.spec;
  const changed = instancesChanged || !sameJson([previous, intent.labels], [spec, manifest.metadata.labels]);
  const namesIn = ({ manager }: Spec): unknown => manager?.versions?.map(({ name }) => name ?? "").sort();
  Object.assign(intent, {
    at,
    changedIn: changed ? record.generation : intent.changedIn,
    labels: manifest.metadata.labels,
    retired: retiredBy(record, spec),
    spec,
    sequence: sequence ?? intent.sequence,
    // A grant outlives a repeat of the manifest that it came with, but no other.
    mayDestroy: allowDestroy || (!changed && intent.mayDestroy) || undefined,
    mayShrink: allowDestroy || (!changed && intent.mayShrink) || undefined,
  });
  if (!spec.manager?.versions) delete intent.renamesVersions;
  else if (previous.manager?.versions && !sameJson(namesIn(previous), namesIn(spec))) intent.renamesVersions = true;
  // An apply asks for the whole manifest, so what was drift is now work. A pause keeps it for `resume` to show.
  if (!isPaused(record)) record.confirmed = {};

  forgiveEditedChecks(record, previous);
  moveTemplate(record, previous, laterBuild, times);
  return accept(changed ? "the manifest was applied" : "the manifest is unchanged", revisionOf(record));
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

/** An edited check starts clean: what it found as a dry run, or with another query, decides nothing. */
function forgiveEditedChecks({ intent, rollout }: GroupRecord, previous: Spec): void {
  if (!isActive(rollout)) return;
  for (const state of rollout.checks) {
    const [before, after] = [previous, intent.spec].map((spec) =>
      spec.rollout?.checks?.find(({ name }) => name === state.name),
    );
    if (!sameJson(before, after)) state.failures = 0;
  }
}

function retiredBy(record: GroupRecord, spec: Spec): string[] {
  const { intent } = record;
  const group = groupId(record.group);
  const fieldsOf = (one: Spec) => new Map([...managerFields(one, group), ...autoscalerFields(one)]);
  const after = fieldsOf(spec);
  if (spec.autoscaler) after.set(WHOLE_AUTOSCALER, {});
  const before = [...fieldsOf(intent.spec).keys(), ...(intent.spec.autoscaler ? [WHOLE_AUTOSCALER] : [])];
  // What Drover only watched, or set once, was never its own to clear.
  const owned = permits(intent, "Update") ? before.filter((path) => !isInitOnly(intent.spec, path)) : [];
  const isLeftToOthers = (path: string): boolean =>
    isInitOnly(spec, path) || (!spec.manager && path.startsWith("manager."));
  // The surge of 0 that RECREATE brought with it goes when that does.
  const recreates = ({ manager }: Spec): boolean => manager?.updatePolicy?.replacementMethod === "RECREATE";
  const stopsRecreating = owned.includes(METHOD) && recreates(intent.spec) && !recreates(spec);
  if (stopsRecreating && !isLeftToOthers(METHOD) && !isInitOnly(intent.spec, SURGE)) owned.push(SURGE);
  return retire(intent.retired, owned, after).filter((path) => !isLeftToOthers(path));
}

/** An instance moves only when it differs from the last manifest's, so that `instance put` survives an apply. */
function applyInstances(record: GroupRecord, { manifest, allowDestroy }: Apply, at: number): boolean {
  const named = manifest.spec.instances ?? {};
  const wasPermitted = permits(record.intent, "Update");
  const members = new Set(record.status.instances.map(({ name }) => name));
  let changed = false;
  for (const [name, spec] of Object.entries(named)) {
    const last = own(record.instances, name);
    const applied = digest(spec);
    const moves = (last?.applied !== applied || last.removal !== undefined) && at >= (last?.at ?? at);
    if (last && !wasPermitted) last.spec = {};
    const instance = !last || moves || !wasPermitted ? putInstance(record, name, spec, at) : last;
    changed ||= last?.applied !== applied;
    instance.applied = applied;
    if (!isPaused(record) && !instance.removal) delete instance.confirmed;
    const isWork = !instance.removal && !instance.confirmed;
    if (allowDestroy && isWork && sameJson(instance.spec, spec)) instance.mayDestroy = true;
    // A VM that this apply adds or deletes moves the size, which is then not drift, even in a paused group.
    if (moves && !members.has(name)) delete record.confirmed.size;
  }
  for (const [name, instance] of Object.entries(record.instances)) {
    if (own(named, name) || instance.applied === undefined) continue;
    if (!wasPermitted) delete record.instances[name];
    else if (!instance.removal && at >= instance.at) removeInstance(instance, undefined, at);
    changed ||= instance.at === at;
    if (instance.at === at && instance.removal === "deleteInstance") delete record.confirmed.size;
    if (!instance.removal || instance.confirmed) delete instance.applied;
    else if (allowDestroy) instance.mayDestroy = true;
  }
  return changed;
}

/** The template moves only when it differs from the last manifest's, so that rollout commands survive an apply. */
function moveTemplate(record: GroupRecord, previous: Spec, laterBuild: boolean, { at, now }: Times): void {
  const { intent, rollout } = record;
  const [before, after] = [previous, intent.spec].map((spec) => templateIn(spec, record));
  if (!intent.spec.manager?.instanceTemplate) {
    supersede(record, now, "the manifest no longer names one template");
    Object.assign(record, { rollout: undefined, stable: undefined });
    return;
  }
  if (!after || sameResource(before, after) || (at < (intent.templateAt ?? at) && !laterBuild)) return;
  intent.templateAt = Math.max(at, intent.templateAt ?? at);
  const current = isActive(rollout) ? undefined : record.stable?.template;
  // Others may have moved the group on from a rollout that succeeded, so that one no longer answers for its template.
  const tried = rollout?.phase === "Succeeded" ? undefined : rollout?.template;
  if (sameResource(after, tried) || sameResource(after, current)) return;
  beginRollout(record, after, at, now);
}

function templateIn(spec: Spec, record: GroupRecord): string | undefined {
  const named = leavesTemplateToOthers(spec) ? undefined : spec.manager?.instanceTemplate;
  return named && resourcePath("instanceTemplates", named, groupId(record.group));
}

/** The rollout whose fate is this apply's: one of its template that is under way, or that failed. */
function revisionOf(record: GroupRecord): number | undefined {
  const { rollout, revisions } = record;
  if (!rollout || !sameResource(rollout.template, templateIn(record.intent.spec, record))) return undefined;
  const outcome = revisions.find(({ revision }) => revision === rollout.revision)?.outcome;
  return outcome === "InProgress" || outcome === "Failed" ? rollout.revision : undefined;
}
