import { TOPICS } from "../shared/model/commands.ts";
import { groups } from "./groups.ts";
import { instances } from "./instances.ts";
import { operations } from "./operations.ts";
import { rollouts } from "./rollouts.ts";
import { schedules } from "./schedules.ts";
import { wakeups } from "./wakeups.ts";

/** Each function by the name of its entry point, with the topic that triggers it. */
export const HANDLERS = {
  groups: { topic: TOPICS.groups, create: groups },
  instances: { topic: TOPICS.instances, create: instances },
  rollouts: { topic: TOPICS.rollouts, create: rollouts },
  schedules: { topic: TOPICS.schedules, create: schedules },
  operations: { topic: TOPICS.audit, create: operations },
  wakeups: { topic: TOPICS.wakeups, create: wakeups },
} as const;

export type FunctionName = keyof typeof HANDLERS;
