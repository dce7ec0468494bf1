import { acceptCommand } from "../shared/engine/handlers/accept.ts";
import type { Ports } from "../shared/engine/ports.ts";
import { readDelivery } from "../shared/google/messaging/envelope.ts";
import type { CommandTopic } from "../shared/model/commands.ts";
import type { Handler } from "./handler.ts";

/** The topic is never read from the message, since it is the sender's permission. */
export function commandHandler(ports: Ports, topic: CommandTopic): Handler {
  return async (event) => {
    const delivery = readDelivery(event, ports.now());
    if (delivery) await acceptCommand(ports, { topic, ...delivery });
    else ports.log.warn({ topic, reason: "Malformed" }, "dropped an event that holds no Pub/Sub message");
  };
}
