import pMap from "p-map";
import { groupKey } from "../../shared/manifest/group-id.ts";
import { parsePipelineReference, pipelineId } from "../../shared/manifest/pipeline/key.ts";
import { listOf } from "../../shared/model/wording.ts";
import type { Backend } from "../backend/backend.ts";
import { FLEET_CONCURRENCY } from "../backend/concurrency.ts";
import type { Context } from "../context/context.ts";
import { CliError, InputError } from "../errors/errors.ts";
import { parseSelector } from "../input/selector.ts";
import { loadPipelines, namesPipeline, pipelineHint } from "../pipelines/find-pipeline.ts";
import { MAX_LISTED } from "../terminal/words.ts";
import { groupPattern, matches } from "./find-group.ts";

/** The journal outlives its subjects, so deleted ones count. Without `subjects`, the whole journal is meant. */
interface Found {
  backend: Backend;
  subjects?: string[];
}

export async function findSubjects(context: Context, typed?: string, selector?: string): Promise<Found> {
  if (typed !== undefined && selector !== undefined) throw new InputError("give either one GROUP or --selector");
  if (typed !== undefined) return namesPipeline(typed) ? namedPipeline(context, typed) : namedGroup(context, typed);
  const selects = selector === undefined ? undefined : parseSelector(selector);
  const backend = await context.backend();
  if (!selects) return { backend };

  const pipelines = (await loadPipelines(backend, context.options.project)).filter(({ intent }) =>
    selects(intent.labels ?? {}),
  );
  const subjects = [...(await everManaged(context, backend, selects)), ...pipelines.map(({ pipeline }) => pipeline)];
  if (subjects.length === 0) throw new CliError("NotFound", `no group or pipeline has the labels ${selector}.`);
  return { backend, subjects };
}

/** The groups with these labels, now or when they were deleted, within `--project` and `--location`. */
export async function everManaged(
  { options }: Context,
  { store }: Backend,
  selects: (labels: Record<string, string>) => boolean,
): Promise<string[]> {
  const summaries = (await store.summaries(options.project)).filter(({ group }) => matches(group, options));
  const found = await pMap(
    summaries,
    async ({ group, labels }) =>
      selects(labels ?? (await store.load(group))?.record.intent.labels ?? {}) ? group : [],
    FLEET_CONCURRENCY,
  );
  return found.flat().sort();
}

/** A full name is taken as it is: a refused command may have been for a group that never existed. */
async function namedGroup(context: Context, typed: string): Promise<Found> {
  const pattern = groupPattern(typed, context.options);
  const { project, location, name } = pattern;
  const backend = await context.backend(project);
  if (project && location) return { backend, subjects: [groupKey({ project, location, name })] };
  const known = (await backend.store.summaries(project)).map(({ group }) => group);
  const groups = known.filter((group) => matches(group, pattern));
  const hint = groups.length === 0 && (await pipelineHint(backend, name));
  if (hint) throw new CliError("NotFound", `Drover has never managed a group ${typed}. ${hint}`);
  return { backend, subjects: onlyOne(typed, groups) };
}

async function namedPipeline(context: Context, typed: string): Promise<Found> {
  const named = parsePipelineReference(typed.slice(typed.indexOf("/") + 1));
  if (!named) throw new InputError(`"${typed}" is not a pipeline. Give pipeline/project/name or pipeline/name.`);
  const { project = context.options.project, name } = named;
  const backend = await context.backend(project);
  if (project) return { backend, subjects: [`${project}/${name}`] };
  const known = (await backend.store.pipelines.summaries()).map(({ pipeline }) => pipeline);
  return {
    backend,
    subjects: onlyOne(
      typed,
      known.filter((key) => pipelineId(key).name === name),
    ),
  };
}

function onlyOne(typed: string, keys: string[]): string[] {
  if (keys.length === 0) throw new CliError("NotFound", `Drover has never managed ${typed}. Try its full name.`);
  if (keys.length > 1) throw new InputError(`"${typed}" matches ${listOf(keys.sort(), MAX_LISTED)}. Name one in full.`);
  return keys;
}
