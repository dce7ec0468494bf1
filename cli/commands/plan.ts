import pMap from "p-map";
import { planApply } from "../../shared/engine/groups/plan.ts";
import { planPipeline } from "../../shared/engine/pipelines/plan.ts";
import { readFleet } from "../../shared/engine/pipelines/resolve.ts";
import { groupKey } from "../../shared/manifest/group-id.ts";
import { pipelineKey } from "../../shared/manifest/pipeline/key.ts";
import type { PipelineManifest } from "../../shared/manifest/pipeline/types.ts";
import { formatProblem } from "../../shared/manifest/problems.ts";
import type { Manifest } from "../../shared/manifest/types.ts";
import type { PipelinePlan } from "../../shared/model/pipeline-view.ts";
import type { GroupPlan } from "../../shared/model/plan.ts";
import { FLEET_CONCURRENCY } from "../backend/concurrency.ts";
import type { Context } from "../context/context.ts";
import { CliError, EXIT, type ExitCode, messageOf } from "../errors/errors.ts";
import { type AllowDestroy, destroyable } from "../groups/allow-destroy.ts";
import { unlistedGroups } from "../groups/unlisted.ts";
import type { FileOptions } from "../input/files.ts";
import { loadManifests } from "../input/manifests.ts";
import { parseSelector } from "../input/selector.ts";
import { unparsableQueries } from "../input/unparsable-queries.ts";
import { renderPlan } from "../views/plan.ts";
import { renderPlanMarkdown } from "../views/plan-markdown.ts";
import { changesIn, isHardRefusal, type PlanReport, subjectOf } from "../views/plan-report.ts";

interface PlanOptions extends FileOptions {
  allowDestroy?: AllowDestroy;
  ignoreFreeze?: boolean;
  selector?: string;
  exitCode?: boolean;
}

export async function plan(context: Context, options: PlanOptions): Promise<ExitCode> {
  const selects = options.selector === undefined ? undefined : parseSelector(options.selector);
  const { manifests, pipelines } = await loadManifests(context, options);
  const groups = manifests.map((manifest) => groupKey(manifest.metadata));
  const mayDestroy = destroyable(options.allowDestroy, groups, context.options);
  const notes = new Set<string>();

  function unlessUndeployed(error: unknown): undefined {
    if (!(error instanceof CliError && error.reason === "NotDeployed")) throw error;
    notes.add(`note: planned as a first apply, since ${error.message}`);
  }

  async function planStages(manifest: PipelineManifest): Promise<PipelinePlan> {
    const { store } = await context.backend(manifest.metadata.project);
    const stored = await store.pipelines.load(pipelineKey(manifest.metadata)).catch(unlessUndeployed);
    const managed = (await readFleet({ store }).catch(unlessUndeployed)) ?? [];
    const applied = manifests.map(({ metadata }) => [groupKey(metadata), metadata.labels ?? {}] as const);
    return planPipeline(stored?.record, manifest, new Map([...managed, ...applied]));
  }

  async function planGroup(manifest: Manifest): Promise<GroupPlan> {
    const group = groupKey(manifest.metadata);
    const backend = await context.backend(manifest.metadata.project);
    const stored = await backend.store.load(group).catch(unlessUndeployed);
    const settings = {
      now: await backend.now(),
      allowDestroy: mayDestroy.has(group),
      ignoreFreeze: options.ignoreFreeze,
    };
    const planned = await planApply(backend.compute, stored?.record, manifest, settings).catch((cause) => {
      throw new CliError("Error", `could not plan ${group}: ${messageOf(cause)}`, { cause });
    });
    const ofQueries = (await unparsableQueries(manifest.spec)).map(formatProblem);
    return { ...planned, warnings: [...planned.warnings, ...ofQueries] };
  }

  const plans = await pMap(manifests, planGroup, FLEET_CONCURRENCY);
  const ofPipelines = await pMap(pipelines, planStages, FLEET_CONCURRENCY);
  for (const note of notes) context.output.note(note);
  const templates = plans.flatMap(({ group, template }) => (template ? { group, ...template } : []));
  const report: PlanReport = {
    changes: plans.flatMap(({ group, changes }) => changes.map((change) => ({ group, ...change }))),
    settings: [
      ...plans.flatMap(({ group, settings }) => settings.map((setting) => ({ group, ...setting }))),
      ...ofPipelines.flatMap(({ pipeline, settings }) => settings.map((setting) => ({ pipeline, ...setting }))),
    ],
    forecasts: plans.flatMap(({ group, forecasts }) => forecasts.map((forecast) => ({ group, ...forecast }))),
    refusals: plans.flatMap(({ group, refusals }) => refusals.map((refusal) => ({ group, ...refusal }))),
    warnings: [
      ...plans.flatMap(({ group, warnings }) => warnings.map((message) => ({ group, message }))),
      ...ofPipelines.flatMap(({ pipeline, warnings }) => warnings.map((message) => ({ pipeline, message }))),
    ],
    ...(templates.length > 0 && { templates }),
    ...(pipelines.length > 0 && { pipelines: ofPipelines.map(({ settings: _s, warnings: _w, ...rest }) => rest) }),
    ...(selects && { unlisted: (await unlistedGroups(context, groups, selects)).map((group) => ({ group })) }),
  };
  const subjects = [...groups, ...ofPipelines.map(subjectOf)];
  context.output.result(
    report,
    (shown, style) => renderPlan(subjects, shown, style),
    (shown) => renderPlanMarkdown(subjects, shown),
  );
  if (report.refusals.some(isHardRefusal)) return EXIT.failed;
  return options.exitCode && changesIn(report).length > 0 ? EXIT.wouldChange : EXIT.ok;
}
