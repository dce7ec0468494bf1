import { createHash } from "node:crypto";
import { TOPICS } from "../../model/commands.ts";
import { bodyOf, encodePath, refusalOf } from "../http/api-call.ts";
import type { Transport } from "../http/transport.ts";
import { encodeMessage } from "./message-codec.ts";

export interface TimerSettings {
  /** Holds the wakeups topic. */
  project: string;
  /** `projects/P/locations/L/queues/Q`. */
  queue: string;
  /** The account that Cloud Tasks publishes as. */
  serviceAccount: string;
}

/** Has `value` published on the wakeups topic at a time. */
export type SetTimer = (at: number, value: unknown) => Promise<void>;

/** Each timer is a task that calls Pub/Sub, so that no function has to take HTTP requests. */
export function cloudTasksTimers(transport: Transport, { project, queue, serviceAccount }: TimerSettings): SetTimer {
  return async (at, value) => {
    const { data, attributes } = encodeMessage(value);
    const publishBody = JSON.stringify({ messages: [{ data: data.toString("base64"), attributes }] });
    const time = Math.ceil(at);
    // A name stays taken after its task has run, so it includes the time. The hash comes first to spread the load.
    const hash = createHash("sha256").update(`${time} ${publishBody}`).digest("hex").slice(0, 32);
    const task = {
      name: `${queue}/tasks/${hash}-${time}`,
      scheduleTime: new Date(time).toISOString(),
      httpRequest: {
        httpMethod: "POST",
        url: `https://pubsub.googleapis.com/v1/projects/${encodePath(project)}/topics/${TOPICS.wakeups}:publish`,
        headers: { "Content-Type": "application/json" },
        body: Buffer.from(publishBody).toString("base64"),
        oauthToken: { serviceAccountEmail: serviceAccount, scope: "https://www.googleapis.com/auth/pubsub" },
      },
    };
    const path = `/v2/${encodePath(...queue.split("/"))}/tasks`;
    const response = await transport({ service: "cloudtasks", method: "POST", path, body: { task } });
    if (refusalOf(response).reason !== "ALREADY_EXISTS") bodyOf(response, "setting a timer");
  };
}
