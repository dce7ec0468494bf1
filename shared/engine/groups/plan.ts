import { changeIntent } from "../../decide/commands/change-intent.ts";
import { review } from "../../decide/commands/review.ts";
import { groupSettingChanges, instanceSettingChanges } from "../../decide/fields/settings.ts";
import { foundAt, type Snapshot } from "../../decide/group/observed.ts";
import { isMadeFor } from "../../decide/templates/copy.ts";
import { clearedValues, replacedOnAdoption } from "../../decide/templates/layers.ts";
import { withReleaseStarted } from "../../decide/templates/start.ts";
import { forecastsOf } from "../../decide/views/forecast/forecast.ts";
import { nameOf } from "../../manifest/links.ts";
import { formatProblem } from "../../manifest/problems.ts";
import { blindChecks, endlessWindows } from "../../manifest/rules/pitfalls.ts";
import type { Manifest } from "../../manifest/types.ts";
import { sameJson } from "../../model/digest.ts";
import { isWanted } from "../../model/intent.ts";
import { own } from "../../model/own.ts";
import type { GroupPlan } from "../../model/plan.ts";
import type { GroupRecord } from "../../model/record.ts";
import type { Template } from "../../model/template.ts";
import { listOf } from "../../model/wording.ts";
import type { Compute } from "../ports.ts";
import { lookUp } from "./look-up.ts";
import { readGroup } from "./observe.ts";

/** What an apply would do, by the same decisions that would do it. It only reads. */
export async function planApply(
  compute: Compute,
  previous: GroupRecord | undefined,
  manifest: Manifest,
  { now, allowDestroy, ignoreFreeze }: { now: number; allowDestroy?: boolean; ignoreFreeze?: boolean },
): Promise<GroupPlan> {
  // The apply would be published after every command so far, whatever this machine's clock says.
  const times = { at: Number.MAX_SAFE_INTEGER, now };
  const { record, verdict } = changeIntent(
    previous,
    { type: "group.apply", manifest, allowDestroy, ignoreFreeze },
    times,
  );
  const settings = groupSettingChanges(previous, manifest.spec, manifest.metadata.labels);
  if (!verdict.accepted) {
    return {
      group: record.group,
      changes: [],
      settings,
      forecasts: [],
      refusals: [{ reason: verdict.reason, message: verdict.message }],
      warnings: [],
    };
  }
  const snapshot = await readGroup(compute, record, true);
  const { group, changes, refusals, warnings, template, rehearsal } = review(record, snapshot, now, previous);
  const started = withReleaseStarted(record, snapshot, now).record;
  const cleared = clearedValues(previous, started) ?? (await forgottenValues(compute, previous, started, snapshot));
  if (cleared) warnings.push(cleared);
  const put = Object.entries(record.intent.instances)
    .filter(([name, one]) => isWanted(one) && !sameJson(one.spec, own(manifest.spec.instances, name)))
    .map(([name]) => name);
  if (put.length > 0)
    warnings.push(`instance put set ${listOf(put)}, which apply leaves until the manifest changes them`);
  warnings.push(...[...endlessWindows(manifest.spec), ...blindChecks(manifest.spec)].map(formatProblem));
  settings.push(...instanceSettingChanges(previous, record));
  const forecasts = forecastsOf(previous, rehearsal, changes);
  return { group, changes, settings, forecasts, refusals, warnings, ...(template && { template }) };
}

/** Orphaning a group forgets its releases, but the mark on the template that it runs shows that it had some. */
async function forgottenValues(
  compute: Compute,
  previous: GroupRecord | undefined,
  next: GroupRecord,
  { manager, lookups }: Snapshot,
): Promise<string | undefined> {
  const running = replacedOnAdoption(previous, next, manager);
  if (!running) return undefined;
  const template = foundAt<Template>({ lookups: await lookUp(compute, [running], lookups) }, running);
  if (!template || !isMadeFor(next.group, template)) return undefined;
  const what = `this replaces ${nameOf(running)}, which Drover made before the group was orphaned`;
  return `${what}, and so clears what releases had set; to keep those values, put them in spec.template`;
}
