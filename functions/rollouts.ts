import type { Ports } from "../shared/engine/ports.ts";
import { TOPICS } from "../shared/model/commands.ts";
import { commandHandler } from "./command-handler.ts";
import type { Handler } from "./handler.ts";

/** Starts and steers rollouts. */
export const rollouts = (ports: Ports): Handler => commandHandler(ports, TOPICS.rollouts);
