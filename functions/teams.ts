import type { Ports } from "../shared/engine/ports.ts";
import { teamTopic } from "../shared/model/commands.ts";
import { teamOfTopic } from "../shared/model/team-name.ts";
import { commandHandler } from "./command-handler.ts";
import type { Handler } from "./handler.ts";

/** Takes every team's commands. An event's source comes from the subscription, and no publisher can set it. */
export const teams =
  (ports: Ports): Handler =>
  async (event) => {
    const team = typeof event.source === "string" ? teamOfTopic(event.source) : undefined;
    if (team) await commandHandler(ports, teamTopic(team))(event);
    else ports.log.warn({ reason: "Malformed" }, "dropped an event that is from no team's topic");
  };
