import pMap from "p-map";
import { parseGroupReference } from "../../shared/manifest/group-reference.ts";
import { type PipelineKey, parsePipelineReference, pipelineId } from "../../shared/manifest/pipeline/key.ts";
import type { PipelineRecord } from "../../shared/model/pipeline-record.ts";
import { listOf } from "../../shared/model/wording.ts";
import type { Backend } from "../backend/backend.ts";
import { FLEET_CONCURRENCY } from "../backend/concurrency.ts";
import type { Context } from "../context/context.ts";
import { CliError, InputError } from "../errors/errors.ts";
import { MAX_LISTED } from "../terminal/words.ts";

const PREFIX = /^pipelines?\//;

export interface FoundPipeline {
  backend: Backend;
  pipeline: PipelineKey;
  record: PipelineRecord;
}

/** Where a group or a pipeline may stand, `pipeline/NAME` is the pipeline. No location has that name, but a project may. */
export function namesPipeline(text: string): boolean {
  return PREFIX.test(text) && !parseGroupReference(text);
}

async function listPipelines(backend: Backend, project?: string): Promise<PipelineKey[]> {
  const summaries = await backend.store.pipelines.summaries();
  return summaries
    .flatMap((one) => (!one.deleted && (project ?? one.project) === one.project ? one.pipeline : []))
    .sort();
}

/** For someone who gave a pipeline's name where a group's belongs. */
export async function pipelineHint(backend: Backend, name?: string): Promise<string | undefined> {
  const pipeline = (await listPipelines(backend)).find((key) => pipelineId(key).name === name);
  return pipeline && `${pipeline} is a pipeline: use drover release, or give get, log or delete pipeline/${pipeline}.`;
}

/** A deleted pipeline counts as absent. */
export async function loadPipeline(backend: Backend, pipeline: PipelineKey): Promise<PipelineRecord | undefined> {
  const record = (await backend.store.pipelines.load(pipeline))?.record;
  return record?.intent.spec ? record : undefined;
}

export async function loadPipelines(backend: Backend, project?: string): Promise<PipelineRecord[]> {
  const records = await pMap(
    await listPipelines(backend, project),
    (key) => loadPipeline(backend, key),
    FLEET_CONCURRENCY,
  );
  return records.filter((record) => record !== undefined);
}

export async function findPipeline(context: Context, text: string): Promise<FoundPipeline> {
  const typed = parsePipelineReference(text.replace(PREFIX, ""));
  if (!typed) throw new InputError(`"${text}" is not a pipeline. Give project/name or a name.`);
  const { project = context.options.project, name } = typed;
  const backend = await context.backend(project);
  const known = await listPipelines(backend);
  const candidates = known.filter(
    (key) => pipelineId(key).name === name && key.startsWith(project ? `${project}/` : ""),
  );
  if (candidates.length > 1) {
    throw new InputError(`"${text}" matches ${listOf(candidates, MAX_LISTED)}. Name one in full, or add --project.`);
  }
  const [pipeline] = candidates;
  const record = pipeline && (await loadPipeline(backend, pipeline));
  if (pipeline && record) return { backend, pipeline, record };
  const advice = known.length > 0 ? `It has ${listOf(known)}.` : "It has none yet: apply a manifest of kind Pipeline.";
  throw new CliError("NotFound", `Drover has no pipeline ${[project, name].filter(Boolean).join("/")}. ${advice}`);
}
