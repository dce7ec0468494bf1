import type { GroupKey } from "../manifest/group-id.ts";
import type { Duration, InstanceSpec, Manifest, Reference, RemovalMode } from "../manifest/types.ts";

interface Addressed {
  /** Keys the receipt, and makes a repeat harmless. The default is the message id. */
  id?: string;
  group: GroupKey;
}

interface AboutRollout extends Addressed {
  /** The revision this command means. It is refused once another has taken over. */
  rollout?: number;
}

export type GroupCommand =
  | { type: "group.apply"; id?: string; manifest: Manifest; allowDestroy?: boolean; sequence?: number }
  | (Addressed & { type: "group.delete"; allowDestroy?: boolean; orphan?: boolean })
  | (Addressed & { type: "group.pause" })
  | (Addressed & { type: "group.resume"; revert?: boolean });

export type InstanceCommand =
  | (Addressed & { type: "instance.put"; instances: Record<string, InstanceSpec>; allowDestroy?: boolean })
  | (Addressed & { type: "instance.remove"; names: string[]; onRemove?: RemovalMode; allowDestroy?: boolean });

export type RolloutCommand =
  | (Addressed & { type: "rollout.start"; template: Reference; sequence?: number; ignoreFreeze?: boolean })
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

/** A topic is a permission, so each command has exactly one. */
export function topicOf(type: Command["type"]): CommandTopic {
  if (type.startsWith("group.")) return TOPICS.groups;
  if (type.startsWith("instance.")) return TOPICS.instances;
  if (type.startsWith("rollout.")) return TOPICS.rollouts;
  return TOPICS.schedules;
}

/** What Drover sends itself on the wakeups topic. */
export type Wakeup =
  | { type: "wake"; group: GroupKey; cause: "timer" | "tick" | "scan" }
  /** `round` counts scans, so that each stateful group takes its hourly turn. */
  | { type: "scan"; project: string; round: number };
