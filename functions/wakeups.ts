import * as z from "zod";
import { handleWakeup } from "../shared/engine/handlers/wake.ts";
import { jsonOf, readDelivery } from "../shared/google/messaging/envelope.ts";
import { noticeSchema } from "../shared/google/notifications/notice.ts";
import { memberCommandSchema } from "../shared/model/member-commands.ts";
import type { FunctionPorts, Handler } from "./handler.ts";

const cause = z.enum(["timer", "tick", "scan"]);

const messageSchema = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("wake"),
    group: z.string().regex(/^[-\w.:]{1,100}(\/[-\w]{1,63}){2}$/),
    cause,
  }),
  z.object({ type: z.literal("wakePipeline"), pipeline: z.string().regex(/^[-\w.:]{1,127}\/[-\w]{1,63}$/), cause }),
  z.object({ type: z.literal("member"), command: memberCommandSchema }),
  z.object({ type: z.literal("scan"), project: z.string().regex(/^[-\w.:]{1,100}$/), round: z.int() }),
  noticeSchema,
]);

/** Handles what Drover sends itself: timers, the sweep's fan-out, pipelines' commands to their groups and notifications. */
export const wakeups =
  (ports: FunctionPorts): Handler =>
  async (event) => {
    const delivery = readDelivery(event, ports.now());
    const message = delivery && messageSchema.safeParse(jsonOf(delivery.body)).data;
    if (!message) {
      const fields = { messageId: delivery?.messageId, reason: "Malformed" };
      return ports.log.warn(fields, "dropped a message that is not a wake-up");
    }
    if (message.type === "notify") await ports.notifier?.deliver(message);
    else await handleWakeup(ports, message);
  };
