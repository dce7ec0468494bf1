import { Hono } from "hono";
import type { Delivery, Message } from "../memory/topics.ts";
import { topicPath } from "./emulated-topics.ts";

export interface Push {
  message: Delivery["message"];
  subscription: string;
}

export interface RelayOptions {
  now(): number;
  setTimer(at: number, fire: () => void): void;
  /** The sandbox's own routes. */
  fetch(request: Request): Response | Promise<Response>;
  /** Gives whether the message was acknowledged. */
  deliver(topic: string, push: Push): Promise<boolean>;
  publish(topic: string, message: Message): void;
}

interface Task {
  name: string;
  scheduleTime: string;
  httpRequest: { url: string; body: string };
}

/** What the emulators and the functions call: it passes pushes on, and stands in for Cloud Tasks. */
export function relayApp(options: RelayOptions): Hono {
  const publishTimes = new Map<string, string>();
  const waitingTasks = new Set<string>();

  return new Hono()
    .post(`/${topicPath(":topic")}`, async ({ req }) => {
      const { message, subscription } = await req.json<Push>();
      // The emulator stamps real time. The sandbox's clock has stood still since this was published.
      const publishTime = publishTimes.get(message.messageId) ?? new Date(options.now()).toISOString();
      publishTimes.set(message.messageId, publishTime);
      const push = { message: { ...message, publishTime }, subscription };
      if (!(await options.deliver(req.param("topic") ?? "", push))) return new Response(null, { status: 500 });
      publishTimes.delete(message.messageId);
      return new Response(null, { status: 204 });
    })
    .post("/v2/projects/:project/locations/:location/queues/:queue/tasks", async ({ req }) => {
      const { task } = await req.json<{ task: Task }>();
      const topic = /^https:\/\/pubsub\.googleapis\.com\/v1\/.+\/topics\/(.+):publish$/.exec(task.httpRequest.url)?.[1];
      if (!topic) return refuse(400, "INVALID_ARGUMENT", "The sandbox runs only tasks that publish to Pub/Sub");
      if (waitingTasks.has(task.name)) return refuse(409, "ALREADY_EXISTS", "Requested entity already exists");
      const { messages } = JSON.parse(Buffer.from(task.httpRequest.body, "base64").toString());
      waitingTasks.add(task.name);
      options.setTimer(Date.parse(task.scheduleTime), () => {
        waitingTasks.delete(task.name);
        for (const message of messages) options.publish(topic, message);
      });
      return Response.json(task);
    })
    .all("*", ({ req }) => options.fetch(req.raw));
}

function refuse(code: number, status: string, message: string): Response {
  return Response.json({ error: { code, status, message } }, { status: code });
}
