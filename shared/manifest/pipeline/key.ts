import { PROJECT, RESOURCE_NAME } from "../names.ts";

/** `project/name`. */
export type PipelineKey = string;

export interface PipelineId {
  project: string;
  name: string;
}

export function pipelineKey({ project, name }: PipelineId): PipelineKey {
  return `${project}/${name}`;
}

/** Splits a key that `pipelineKey` made. */
export function pipelineId(key: PipelineKey): PipelineId {
  const [project = "", name = ""] = key.split("/");
  return { project, name };
}

/** Reads `project/name` or `name`. */
export function parsePipelineReference(text: string): { project?: string; name: string } | undefined {
  const [name = "", project, ...extra] = text.trim().split("/", 3).reverse();
  const isValid = extra.length === 0 && RESOURCE_NAME.test(name) && (project === undefined || PROJECT.test(project));
  return isValid ? { project, name } : undefined;
}
