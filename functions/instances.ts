import type { Ports } from "../shared/engine/ports.ts";
import { TOPICS } from "../shared/model/commands.ts";
import { commandHandler } from "./command-handler.ts";
import type { Handler } from "./handler.ts";

/** Puts and removes per-instance configs. */
export const instances = (ports: Ports): Handler => commandHandler(ports, TOPICS.instances);
