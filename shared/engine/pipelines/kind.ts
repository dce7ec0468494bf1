import { pipelineChanges } from "../../decide/journal/changes.ts";
import { pipelineWarning } from "../../decide/journal/warnings.ts";
import { statusCommand } from "../../decide/pipeline/advice.ts";
import { changePipeline, pipelineRefusal } from "../../decide/pipeline/commands.ts";
import { describePipeline, pipelineAttention } from "../../decide/pipeline/describe.ts";
import { describeOutOfReach } from "../../decide/pipeline/selection.ts";
import { withRelease } from "../../decide/pipeline/start.ts";
import { formatLimit, MAX_PIPELINE_PART_BYTES } from "../../manifest/limits.ts";
import type { Cause } from "../../model/cause.ts";
import { type PipelineCommand, pipelineOf } from "../../model/commands.ts";
import { ComputeError } from "../../model/compute.ts";
import { toCloudEvent } from "../../model/events.ts";
import { type PipelineRecord, summarizePipeline } from "../../model/pipeline-record.ts";
import type { CommandHandling, Kind, Passed } from "../loop/kind.ts";
import type { Ports } from "../ports.ts";
import { pipelinePass } from "./pass.ts";
import { type FleetReader, resolveRelease } from "./resolve.ts";

export const PIPELINES: Kind<PipelineRecord> = {
  records: ({ store }) => store.pipelines,
  keyOf: ({ pipeline }) => pipeline,
  subject: (pipeline) => ({ pipeline }),
  summarize: summarizePipeline,
  attention: pipelineAttention,
  lookCommand: ({ pipeline, intent }) => (intent.spec ? statusCommand(pipeline) : `drover log pipeline/${pipeline}`),
  toCloudEvent: (pipeline, event) => toCloudEvent({ pipeline }, event),
  pass: pipelinePass,

  due: async ({ store }, by) => (await store.pipelines.due(by)).map((one) => ({ ...one, key: one.pipeline })),
  wakeup: (pipeline, cause) => ({ type: "wakePipeline", pipeline, cause }),
};

export function pipelineCommands(fleet: FleetReader): CommandHandling<PipelineRecord, PipelineCommand> {
  return {
    targetOf: pipelineOf,
    refusal: pipelineRefusal,
    change: changePipeline,
    review: (ports, command, { next }) => review(ports, command, next, fleet),
    changes: pipelineChanges,
    warning: pipelineWarning,
  };
}

async function review(
  ports: Ports,
  command: PipelineCommand,
  next: PipelineRecord,
  fleet: FleetReader,
): Promise<Cause | Passed<PipelineRecord> | undefined> {
  if (command.type === "pipeline.apply") return tooLarge(ports, "the manifest", command.manifest, "use selectors");
  if (command.type !== "release.start") return undefined;
  const excess = tooLarge(ports, "the metadata", command.metadata ?? {}, "keep large values in Cloud Storage");
  if (excess) return excess;
  try {
    const resolved = await resolveRelease(ports, describePipeline(next), command, fleet);
    if ("reason" in resolved) return resolved;
    return { ...withRelease(next, command, resolved, ports.now()), caveat: describeOutOfReach(resolved.selection) };
  } catch (error) {
    if (!(error instanceof ComputeError)) throw error;
    return { reason: "CannotRead", message: `could not look up what is to be released: ${error.message}; try again` };
  }
}

function tooLarge({ store }: Ports, what: string, value: object, fix: string): Cause | undefined {
  const bytes = store.packedBytes(JSON.stringify(value));
  if (bytes <= MAX_PIPELINE_PART_BYTES) return undefined;
  const limit = `a pipeline's limit is ${formatLimit(MAX_PIPELINE_PART_BYTES)}`;
  return {
    reason: "RecordTooLarge",
    message: `${what} takes ${formatLimit(bytes)} when compressed, but ${limit}; ${fix}`,
  };
}
