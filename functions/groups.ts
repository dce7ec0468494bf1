import type { Ports } from "../shared/engine/ports.ts";
import { TOPICS } from "../shared/model/commands.ts";
import { commandHandler } from "./command-handler.ts";
import type { Handler } from "./handler.ts";

/** Applies, deletes, pauses and resumes groups. */
export const groups = (ports: Ports): Handler => commandHandler(ports, TOPICS.groups);
