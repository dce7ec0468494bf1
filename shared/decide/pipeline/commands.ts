import { pipelineId } from "../../manifest/pipeline/key.ts";
import { announce } from "../../model/base-record.ts";
import type { Cause } from "../../model/cause.ts";
import { type CommandOf, type PipelineCommand, pipelineOf } from "../../model/commands.ts";
import { sameJson } from "../../model/digest.ts";
import { newPipelineRecord, type PipelineRecord } from "../../model/pipeline-record.ts";
import { managesProject, type Settings } from "../../model/settings.ts";
import { accept, refuse, superseded, type Times, type Verdict } from "../../model/verdict.ts";
import { projectNotManaged } from "../commands/deployment.ts";
import { placeInSequence } from "../commands/sequences.ts";
import { projectsNamedIn } from "./selection.ts";
import { steerRelease } from "./steer.ts";
import { hasEnded } from "./transitions.ts";

/** What this deployment was not set up to do. */
export function pipelineRefusal(command: PipelineCommand, settings: Settings): Cause | undefined {
  const named = command.type === "pipeline.apply" ? projectsNamedIn(command.manifest.spec) : [];
  const outside = [pipelineId(pipelineOf(command)).project, ...named].find((one) => !managesProject(settings, one));
  return outside === undefined ? undefined : projectNotManaged(outside);
}

/** The record as the command would leave it. A start's review then adds the release. */
export function changePipeline(
  previous: PipelineRecord | undefined,
  command: PipelineCommand,
  times: Times,
): { record: PipelineRecord; verdict: Verdict } {
  const record = previous ? structuredClone(previous) : newPipelineRecord(pipelineOf(command));
  record.generation += 1;
  record.dueAt = times.now;
  return { record, verdict: carryOut(record, command, times) };
}

function carryOut(record: PipelineRecord, command: PipelineCommand, times: Times): Verdict {
  if (command.type === "pipeline.apply") return apply(record, command, times);
  if (!record.intent.spec) {
    return refuse("NotManaged", `Drover has no pipeline ${command.pipeline}; apply a manifest for it first`);
  }
  if (command.type === "pipeline.delete") return remove(record, times);
  return command.type === "release.start"
    ? askForRelease(record, command, times)
    : steerRelease(record, command, times);
}

function apply(record: PipelineRecord, command: CommandOf<"pipeline.apply">, { at }: Times): Verdict {
  const { intent, current, waiting } = record;
  const { spec, metadata } = command.manifest;
  const place = placeInSequence(intent, command, at);
  if ("refusal" in place) return place.refusal;
  if (place.rank < intent.at) return superseded(intent.spec ? "a newer apply" : "a newer delete");
  const isSame = sameJson([intent.spec, intent.labels], [spec, metadata.labels]);
  record.intent = { ...intent, at: Math.max(at, intent.at), spec, labels: metadata.labels, sequences: place.sequences };
  if (isSame) return accept("the manifest is unchanged");
  return accept(`the manifest was applied${waiting || !hasEnded(current) ? "; it holds from the next start" : ""}`);
}

function remove(record: PipelineRecord, { at, now }: Times): Verdict {
  const { intent, current, waiting } = record;
  if (at < Math.max(intent.at, intent.startedAt ?? 0)) return superseded("a newer command");
  const unfinished = hasEnded(current) ? waiting : current;
  if (unfinished) {
    const fix = "let it finish, or run drover release abort --wait first";
    return refuse("ReleaseUnderWay", `release ${unfinished.number} has not ended; ${fix}`);
  }
  record.intent = { at };
  record.past = [];
  delete record.current;
  const message = "the pipeline was deleted, and its groups stay as they are";
  announce(record, now, { type: "pipeline.deleted", reason: "Deleted", message });
  return accept(message);
}

function askForRelease({ intent }: PipelineRecord, command: CommandOf<"release.start">, { at }: Times): Verdict {
  const place = placeInSequence(intent, command, at);
  if ("refusal" in place) return place.refusal;
  if (place.rank < (intent.startedAt ?? at)) return superseded("a newer release");
  intent.sequences = place.sequences;
  intent.startedAt = Math.max(at, intent.startedAt ?? at);
  return accept("the release was accepted");
}
