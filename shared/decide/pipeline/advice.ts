import type { PipelineKey } from "../../manifest/pipeline/key.ts";

/** It names the release, so that a command that is copied today cannot act on tomorrow's. */
export function steering(pipeline: PipelineKey, { number }: { number: number }, verb: string): string {
  return `drover release ${verb} ${pipeline} --release ${number}`;
}

export function statusCommand(pipeline: PipelineKey): string {
  return `drover release status ${pipeline}`;
}
