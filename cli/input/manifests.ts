import type { PipelineManifest } from "../../shared/manifest/pipeline/types.ts";
import type { SourceDocument } from "../../shared/manifest/read/documents.ts";
import type { Manifest, Problem, Spec } from "../../shared/manifest/types.ts";
import { separatePipelines } from "../../shared/manifest/validation/pipelines.ts";
import { locatedBreaches, validateDocuments } from "../../shared/manifest/validation/validate.ts";
import type { Context } from "../context/context.ts";
import { InputError } from "../errors/errors.ts";
import { type FileOptions, readManifests, refuseProblems } from "./files.ts";

/** The manifests of groups in `files`, in any format that Drover reads, and of pipelines. One problem anywhere refuses them all. */
export async function loadManifests(
  context: Context,
  files: FileOptions,
  furtherRule?: (spec: Spec) => Problem[],
): Promise<{ manifests: Manifest[]; pipelines: PipelineManifest[] }> {
  const input = await readManifests(context, files);
  const { pipelines, problems: ofPipelines, others } = separatePipelines(input.documents, context.options.project);
  const { manifests, problems } = await toManifests(context, others);
  const isBroken = furtherRule && manifests.some(({ spec }) => furtherRule(spec).length > 0);
  const breaches = isBroken ? locatedBreaches(others, context.options, furtherRule) : [];
  refuseProblems([...input.problems, ...problems, ...breaches, ...ofPipelines]);
  if (manifests.length + pipelines.length === 0) throw new InputError(`no manifests found in ${input.origin}`);
  return { manifests, pipelines };
}

async function toManifests({ options, output }: Context, documents: SourceDocument[]) {
  const defaults = { project: options.project, location: options.location };
  if (documents.every(isOwn)) return validateDocuments(documents, defaults);
  const { convertDocuments } = await import("../../shared/convert/pipeline/convert.ts");
  const converted = convertDocuments(documents, defaults);
  for (const note of converted.notes) output.note(`note: ${note}`);
  return converted;
}

function isOwn({ value }: SourceDocument): boolean {
  return (value as Partial<Manifest> | null)?.apiVersion === "drover/v1";
}
