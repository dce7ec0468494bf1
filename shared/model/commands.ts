import type { GroupKey } from "../manifest/group-id.ts";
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
  | (Sequenced & { type: "group.apply"; id?: string; manifest: Manifest; allowDestroy?: boolean })
  | (Addressed & { type: "group.delete"; allowDestroy?: boolean; orphan?: boolean; restore?: boolean })
  | (Addressed & { type: "group.pause" })
  | (Addressed & { type: "group.resume"; revert?: boolean });

export type InstanceCommand =
  | (Addressed & { type: "instance.put"; instances: Record<string, InstanceSpec>; allowDestroy?: boolean })
  | (Addressed & { type: "instance.edit"; instances: Record<string, InstancePatch>; allowDestroy?: boolean })
  | (Addressed & { type: "instance.remove"; names: string[]; onRemove?: RemovalMode; allowDestroy?: boolean });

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

/** A command that changes one group's intent. */
export type IntentCommand = GroupCommand | InstanceCommand | RolloutCommand | ScheduleCommand;
export type Command = IntentCommand | { type: "tick"; id?: string };
export type CommandOf<Type extends Command["type"]> = Extract<Command, { type: Type }>;

export const TOPICS = {
  groups: "drover-groups",
  instances: "drover-instances",
  rollouts: "drover-rollouts",
  schedules: "drover-schedules",
  audit: "drover-audit",
  wakeups: "drover-wakeups",
  events: "drover-events",
} as const;

export type CommandTopic = (typeof TOPICS)["groups" | "instances" | "rollouts" | "schedules"];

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
}

export const COMMANDS: Record<Command["type"], CommandRules> = {
  "group.apply": { topic: TOPICS.groups, followsDelete: true, reviewed: true },
  "group.delete": { topic: TOPICS.groups, followsDelete: true },
  "group.pause": { topic: TOPICS.groups, followsDelete: true },
  "group.resume": { topic: TOPICS.groups, followsDelete: true, reviewed: true },
  "instance.put": { topic: TOPICS.instances, needs: "Update", reviewed: true },
  "instance.edit": { topic: TOPICS.instances, needs: "Update", reviewed: true },
  "instance.remove": { topic: TOPICS.instances, needs: "Update", reviewed: true },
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
};

export function topicOf(type: Command["type"]): CommandTopic {
  return COMMANDS[type].topic;
}

export type WakeCause = "timer" | "tick" | "scan";

/** What Drover sends itself on the wakeups topic. */
export type Wakeup =
  | { type: "wake"; group: GroupKey; cause: WakeCause }
  /** `round` counts scans, so that each stateful group takes its hourly turn. */
  | { type: "scan"; project: string; round: number };
