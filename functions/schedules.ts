import type { Ports } from "../shared/engine/ports.ts";
import { TOPICS } from "../shared/model/commands.ts";
import { commandHandler } from "./command-handler.ts";
import type { Handler } from "./handler.ts";

/** Sets and clears size overrides, and sweeps on Cloud Scheduler's tick. */
export const schedules = (ports: Ports): Handler => commandHandler(ports, TOPICS.schedules);
