import { setTimeout as sleep } from "node:timers/promises";
import { type Context, Hono } from "hono";
import * as z from "zod";
import { TOPICS, teamTopic } from "../../shared/model/commands.ts";
import { MINUTE } from "../../shared/time/duration.ts";
import { parseOrRefuse, Refusal } from "../apis/refusal.ts";
import type { Answer, ComputeCall } from "../compute/core/types.ts";
import type { Message } from "../memory/topics.ts";
import type { World } from "../world.ts";
import { readJson } from "./read-body.ts";

/** Publishes one message and gives its id. */
export type Publish = (topic: string, message: Message) => Promise<string>;

const MAX_WAIT_MS = 2 * MINUTE;
const WAIT_POLL_MS = 10;
const EVENTARC_LIMIT_BYTES = 512 * 1024;

const message = z
  .object({
    data: z
      .string()
      .regex(/^[\w+/\s-]*={0,2}\s*$/, "Must be base64")
      .refine((data) => Buffer.byteLength(data, "base64") <= EVENTARC_LIMIT_BYTES, "Eventarc carries at most 512 KB")
      .optional(),
    attributes: z.record(z.string(), z.string()).optional(),
  })
  .refine(({ data, attributes = {} }) => data || Object.keys(attributes).length > 0, "Needs data or an attribute");
const publishRequest = z.object({ messages: z.array(message).min(1).max(1000) });

/** What Google's own clients call: Compute, Pub/Sub's publish, Monitoring's Prometheus API and Secret Manager. */
export function googleRoutes(world: World, publish: Publish): Hono {
  const routes = new Hono();

  routes.post("/v1/projects/:project/topics/:call{[^/]+(?::|%3A)publish}", async (context) => {
    const [topic = ""] = context.req.param("call").split(":");
    const topics: string[] = Object.values(TOPICS).filter((name) => name !== TOPICS.events);
    topics.push(...Object.keys(world.ports.settings.teams ?? {}).map(teamTopic));
    if (!topics.includes(topic)) throw new Refusal(404, `No function listens on ${topic}. Use ${topics.join(", ")}.`);
    const { messages } = parseOrRefuse(publishRequest, await readJson(context));
    const messageIds: string[] = [];
    for (const content of messages) messageIds.push(await publish(topic, content));
    return context.json({ messageIds });
  });

  routes.post("/v1/projects/:project/location/global/prometheus/*", async (context) => {
    const text = await context.req.text();
    const body = text.trimStart().startsWith("{")
      ? await readJson(context)
      : Object.fromEntries(new URLSearchParams(text));
    return respond(world.apis.answer(callOf(context, body)));
  });

  routes.post("/compute/:operation{.+/operations/[^/]+}/wait", async (context) => {
    const call = callOf(context, undefined);
    return respond(await waitForOperation(world, call, context.req.raw.signal));
  });

  routes.on(["GET", "POST", "PUT", "PATCH", "DELETE"], ["/compute/*", "/v1/*"], async (context) =>
    respond(world.apis.answer(callOf(context, await readJson(context)))),
  );

  return routes;
}

function callOf({ req }: Context, body: unknown): ComputeCall {
  return { method: req.method, path: new URL(req.url).pathname, query: req.query(), body };
}

function respond({ status, body }: Answer): Response {
  return Response.json(body ?? {}, { status });
}

/** As Compute does, it gives up after two minutes and returns the operation unfinished. */
async function waitForOperation(world: World, call: ComputeCall, hungUp: AbortSignal): Promise<Answer> {
  const isRunning = ({ status, body }: Answer): boolean =>
    status === 200 && (body as { status: string }).status !== "DONE";
  const giveUpAt = { sandbox: world.now + MAX_WAIT_MS, real: Date.now() + MAX_WAIT_MS };
  let answer = world.apis.answer(call);
  while (isRunning(answer) && world.now < giveUpAt.sandbox && Date.now() < giveUpAt.real && !hungUp.aborted) {
    await sleep(WAIT_POLL_MS);
    answer = world.simulator.peek(call);
  }
  return answer;
}
