import { bareLetters, nearest } from "../nearest.ts";
import { pipelineKey } from "../pipeline/key.ts";
import { pipelineProblems } from "../pipeline/rules.ts";
import { pipelineSchema } from "../pipeline/schema.ts";
import type { PipelineManifest } from "../pipeline/types.ts";
import type { LocatedProblem, SourceDocument } from "../read/documents.ts";
import { checkSchema } from "../schema/check.ts";
import type { Problem } from "../types.ts";
import { isFields } from "../values.ts";
import { eachValid } from "./validate.ts";

/** Whether it is meant as one of Drover's pipelines. Other tools have a kind of that name too. */
function isPipelineDocument({ value }: SourceDocument): boolean {
  if (!isFields(value) || typeof value.kind !== "string") return false;
  const isOwn = typeof value.apiVersion !== "string" || bareLetters(value.apiVersion).startsWith("drover");
  return isOwn && nearest(value.kind, ["Group", "Pipeline"]) === "Pipeline";
}

export function parsePipeline(value: unknown): { manifest: PipelineManifest } | { problems: Problem[] } {
  const checked = checkSchema(pipelineSchema, value);
  if ("problems" in checked) return checked;
  const problems = pipelineProblems(checked.value);
  return problems.length > 0 ? { problems } : { manifest: checked.value };
}

/** Checks the pipelines among the documents, and gives back the others. `project` is for those that name none. */
export function separatePipelines(
  documents: SourceDocument[],
  project: string | undefined,
): { pipelines: PipelineManifest[]; problems: LocatedProblem[]; others: SourceDocument[] } {
  const { valid, problems } = eachValid(documents.filter(isPipelineDocument), {
    noun: "pipeline",
    defaults: { project },
    parse: parsePipeline,
    keyOf: ({ metadata }) => pipelineKey(metadata),
  });
  const others = documents.filter((document) => !isPipelineDocument(document));
  return { pipelines: valid.map(({ manifest }) => manifest), problems, others };
}
