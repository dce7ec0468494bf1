import type { GroupKey } from "../../manifest/group-id.ts";
import type { PipelineKey } from "../../manifest/pipeline/key.ts";
import type { Cause } from "../../model/cause.ts";
import type { MemberReport } from "../member/report.ts";

/** It names the release, so that a command that is copied today cannot act on tomorrow's. */
export function steering(pipeline: PipelineKey, { number }: { number: number }, verb: string): string {
  return `drover release ${verb} ${pipeline} --release ${number}`;
}

export function statusCommand(pipeline: PipelineKey): string {
  return `drover release status ${pipeline}`;
}

/** What helps a group that holds a release up. Two of the causes are no trouble to the group, so it has no advice on them. */
export function adviceFor(group: GroupKey, { reason }: Cause, { advice = [] }: MemberReport): string[] {
  const verb = { GroupPaused: "resume", VmsOutOfDate: "rollout restart" }[reason];
  return verb ? [`drover ${verb} ${group}`, ...advice] : advice;
}
