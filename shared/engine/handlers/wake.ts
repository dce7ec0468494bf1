import { groupId } from "../../manifest/group-id.ts";
import { pipelineId } from "../../manifest/pipeline/key.ts";
import { TOPICS, topicOf, type Wakeup } from "../../model/commands.ts";
import type { MemberCommand } from "../../model/member-commands.ts";
import { managesProject } from "../../model/settings.ts";
import { GROUPS } from "../groups/kind.ts";
import { scanProject } from "../groups/scan.ts";
import { tellPipeline } from "../groups/tell-pipelines.ts";
import { commitCommand } from "../loop/commit-command.ts";
import { wakeRecord } from "../loop/wake-record.ts";
import { PIPELINES } from "../pipelines/kind.ts";
import type { Ports } from "../ports.ts";

export async function handleWakeup(ports: Ports, wakeup: Wakeup): Promise<void> {
  const manages = ({ project }: { project: string }): boolean => managesProject(ports.settings, project);
  switch (wakeup.type) {
    case "scan":
      return manages(wakeup) ? scanProject(ports, wakeup.project, wakeup.round) : undefined;
    case "wake":
      return manages(groupId(wakeup.group)) ? wakeRecord(ports, GROUPS, wakeup.group, wakeup.cause) : undefined;
    case "wakePipeline":
      return manages(pipelineId(wakeup.pipeline))
        ? wakeRecord(ports, PIPELINES, wakeup.pipeline, wakeup.cause)
        : undefined;
    case "member":
      return obey(ports, wakeup.command);
  }
}

/** The pipeline is told even of a refusal, which changes no record. */
async function obey(ports: Ports, command: MemberCommand): Promise<void> {
  const { type, id, group, savedAt, pipeline } = command;
  const heading = { topic: topicOf(type), id, type, group };
  await commitCommand(ports, GROUPS, command, {
    heading,
    at: savedAt,
    via: TOPICS.wakeups,
    by: `pipeline/${pipeline}`,
  });
  await tellPipeline(ports, pipeline);
}
