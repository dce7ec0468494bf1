import { type GroupKey, groupKey } from "../manifest/group-id.ts";
import { type PipelineKey, pipelineKey } from "../manifest/pipeline/key.ts";
import type { PipelineManifest } from "../manifest/pipeline/types.ts";
import type {
  InstancePatch,
  InstanceSpec,
  Manifest,
  Policy,
  Reference,
  ReleasableValues,
  RemovalMode,
} from "../manifest/types.ts";
import type { Duration } from "../time/duration.ts";
import type { Signature } from "./journal.ts";
import type { MemberCommand, ReleasedValues } from "./member-commands.ts";
import type { Subject } from "./receipt.ts";

interface Addressed {
  /** Keys the receipt, and makes a repeat harmless. The default is the message id. */
  id?: string;
  group: GroupKey;
}

interface AboutRollout extends Addressed {
  /** The revision this command means. It is refused once another has taken over. */
  rollout?: number;
}

export interface Sequenced {
  /** A build number. */
  sequence?: number;
  /** Numbers are compared only with those of the same name. */
  sequenceName?: string;
  /** Forgets the highest number seen. */
  resetSequence?: boolean;
}

export type GroupCommand =
  | (Sequenced & {
      type: "group.apply";
      id?: string;
      manifest: Manifest;
      allowDestroy?: boolean;
      ignoreFreeze?: boolean;
    })
  | (Addressed & { type: "group.delete"; allowDestroy?: boolean; orphan?: boolean; restore?: boolean })
  | (Addressed & { type: "group.pause" })
  | (Addressed & { type: "group.resume"; revert?: boolean });

export type InstanceCommand =
  | (Addressed & { type: "instance.put"; instances: Record<string, InstanceSpec>; allowDestroy?: boolean })
  | (Addressed & { type: "instance.edit"; instances: Record<string, InstancePatch>; allowDestroy?: boolean })
  | (Addressed & { type: "instance.remove"; names: string[]; onRemove?: RemovalMode; allowDestroy?: boolean })
  | (Addressed & { type: "instance.restart"; names: string[] })
  | (Addressed & { type: "instance.replace"; names: string[] });

export type RolloutCommand =
  /** Has either `template`, or values for a template that Drover makes. */
  | (Addressed & Sequenced & ReleasableValues & { type: "rollout.start"; template?: Reference; ignoreFreeze?: boolean })
  /** `step` is the gate's number, counted from 1. */
  | (AboutRollout & { type: "rollout.promote"; full?: boolean; step?: number })
  | (AboutRollout & { type: "rollout.pause" })
  | (AboutRollout & { type: "rollout.resume" })
  | (AboutRollout & { type: "rollout.abort" })
  | (AboutRollout & { type: "rollout.retry" })
  | (AboutRollout & { type: "rollout.undo"; toRevision?: number })
  | (Addressed & { type: "rollout.restart" });

export type ScheduleCommand =
  /** Has exactly one of `size`, `min` and `wake`. */
  | (Addressed & { type: "schedule.override"; size?: number; min?: number; wake?: boolean; for: Duration })
  | (Addressed & { type: "schedule.clear" });

interface ToPipeline {
  id?: string;
  pipeline: PipelineKey;
}

interface AboutRelease extends ToPipeline {
  /** The release this command means. It is refused once another has taken over. */
  release?: number;
}

export type PipelineCommand =
  | (Sequenced & { type: "pipeline.apply"; id?: string; manifest: PipelineManifest })
  | (ToPipeline & { type: "pipeline.delete" })
  | (ToPipeline & Sequenced & ReleasedValues & { type: "release.start"; replace?: boolean; ignoreFreeze?: boolean })
  /** `stage` is the name of the one that it approves. */
  | (AboutRelease & { type: "release.promote"; stage?: string })
  | (AboutRelease & { type: "release.pause" })
  | (AboutRelease & { type: "release.resume" })
  | (AboutRelease & { type: "release.abort" })
  | (AboutRelease & { type: "release.undo" });

/** What people may send to a group. */
export type SentToGroup = GroupCommand | InstanceCommand | RolloutCommand | ScheduleCommand;
/** A command that changes one group's intent. */
export type IntentCommand = SentToGroup | MemberCommand;
/** What the command topics take. */
export type Command = (SentToGroup | PipelineCommand | { type: "tick"; id?: string }) & Signature;
export type CommandType = (Command | MemberCommand)["type"];
export type CommandOf<Type extends CommandType> = Extract<Command | MemberCommand, { type: Type }>;

export function isPipelineCommand(command: Command): command is PipelineCommand & Signature {
  return command.type === "pipeline.apply" || "pipeline" in command;
}

export function pipelineOf(command: PipelineCommand): PipelineKey {
  return command.type === "pipeline.apply" ? pipelineKey(command.manifest.metadata) : command.pipeline;
}

export function groupOf(command: IntentCommand): GroupKey {
  return command.type === "group.apply" ? groupKey(command.manifest.metadata) : command.group;
}

export function subjectOf(command: Command): Subject {
  if (isPipelineCommand(command)) return { pipeline: pipelineOf(command) };
  return command.type === "tick" ? {} : { group: groupOf(command) };
}

export const TOPICS = {
  groups: "drover-groups",
  instances: "drover-instances",
  rollouts: "drover-rollouts",
  schedules: "drover-schedules",
  audit: "drover-audit",
  wakeups: "drover-wakeups",
  events: "drover-events",
} as const;

/** It takes every type of command that the team's rule allows. */
export type TeamTopic = `drover-team-${string}`;
export type CommandTopic = (typeof TOPICS)["groups" | "instances" | "rollouts" | "schedules"] | TeamTopic;

interface CommandRules {
  /** A topic is a permission, so each command has exactly one. */
  topic: CommandTopic;
  /** It is refused unless `management.policies` has this. Kept for later, it would surprise whoever next allows it. */
  needs?: Policy;
  /** Its work goes ahead in a paused group. */
  passesPause?: true;
  /** It is taken while the group is being deleted. */
  followsDelete?: true;
  /** The live group is read, and may rule it out. A command that halts something never waits for that. */
  reviewed?: true;
  /** It asks for no new work, so it leaves the group's backoffs and timeouts running. */
  keepsClocks?: true;
}

export const COMMANDS: Record<CommandType, CommandRules> = {
  "group.apply": { topic: TOPICS.groups, followsDelete: true, reviewed: true },
  "group.delete": { topic: TOPICS.groups, followsDelete: true },
  "group.pause": { topic: TOPICS.groups, followsDelete: true },
  "group.resume": { topic: TOPICS.groups, followsDelete: true, reviewed: true },
  "instance.put": { topic: TOPICS.instances, needs: "Update", reviewed: true },
  "instance.edit": { topic: TOPICS.instances, needs: "Update", reviewed: true },
  "instance.remove": { topic: TOPICS.instances, needs: "Update", reviewed: true },
  "instance.restart": { topic: TOPICS.instances, needs: "Update", reviewed: true },
  "instance.replace": { topic: TOPICS.instances, needs: "Update", reviewed: true },
  "rollout.start": { topic: TOPICS.rollouts, needs: "Update", reviewed: true },
  "rollout.promote": { topic: TOPICS.rollouts },
  "rollout.pause": { topic: TOPICS.rollouts, passesPause: true },
  "rollout.resume": { topic: TOPICS.rollouts },
  "rollout.abort": { topic: TOPICS.rollouts, passesPause: true },
  "rollout.retry": { topic: TOPICS.rollouts, needs: "Update" },
  "rollout.undo": { topic: TOPICS.rollouts, needs: "Update", passesPause: true, reviewed: true },
  "rollout.restart": { topic: TOPICS.rollouts, needs: "Update" },
  "schedule.override": { topic: TOPICS.schedules, needs: "Update", passesPause: true },
  "schedule.clear": { topic: TOPICS.schedules, passesPause: true },
  tick: { topic: TOPICS.schedules },
  "pipeline.apply": { topic: TOPICS.groups },
  "pipeline.delete": { topic: TOPICS.groups },
  "release.start": { topic: TOPICS.rollouts },
  "release.promote": { topic: TOPICS.rollouts },
  "release.pause": { topic: TOPICS.rollouts },
  "release.resume": { topic: TOPICS.rollouts },
  "release.abort": { topic: TOPICS.rollouts },
  "release.undo": { topic: TOPICS.rollouts },
  // Only pipelines send these. The topic is where their receipts are kept.
  "member.claim": { topic: TOPICS.rollouts, keepsClocks: true },
  "member.start": { topic: TOPICS.rollouts, needs: "Update", reviewed: true },
  "member.soak": { topic: TOPICS.rollouts, keepsClocks: true },
  "member.free": { topic: TOPICS.rollouts, followsDelete: true, keepsClocks: true },
  "member.return": { topic: TOPICS.rollouts, followsDelete: true },
};

export function topicOf(type: CommandType, team?: string): CommandTopic {
  return team === undefined ? COMMANDS[type].topic : teamTopic(team);
}

export function teamTopic(team: string): TeamTopic {
  return `drover-team-${team}`;
}

export type WakeCause = "timer" | "tick" | "scan";

/** What Drover sends itself on the wakeups topic. */
export type Wakeup =
  | { type: "wake"; group: GroupKey; cause: WakeCause }
  | { type: "wakePipeline"; pipeline: PipelineKey; cause: WakeCause }
  | { type: "member"; command: MemberCommand }
  /** `round` counts scans, so that each stateful group takes its hourly turn. */
  | { type: "scan"; project: string; round: number };
