import { convertDocuments } from "../../shared/convert/pipeline/convert.ts";
import { separatePipelines } from "../../shared/manifest/validation/pipelines.ts";
import type { Context } from "../context/context.ts";
import { EXIT, type ExitCode, InputError } from "../errors/errors.ts";
import { type FileOptions, readManifests, refuseProblems } from "../input/files.ts";

export async function convert(context: Context, files: FileOptions): Promise<ExitCode> {
  const { options, output } = context;
  const input = await readManifests(context, files);
  const { project, location } = options;
  const { pipelines, problems: ofPipelines, others } = separatePipelines(input.documents, project);
  const { manifests, notes, problems, removedBlocks } = convertDocuments(others, { project, location });
  for (const note of notes) output.note(`note: ${note}`);
  refuseProblems([...input.problems, ...problems, ...ofPipelines]);
  if (manifests.length + pipelines.length === 0) {
    throw new InputError(`no group, autoscaler or per-instance config to convert in ${input.origin}`);
  }

  output.documents([...manifests, ...pipelines]);
  if (removedBlocks) {
    output.note("\nTo hand these over, replace their resource blocks with the following, and apply:\n");
    output.note(removedBlocks);
  }
  return EXIT.ok;
}
