import { createAdaptorServer } from "@hono/node-server";
import { sandboxApp } from "../../sandbox/server/app.ts";
import { pace } from "../../sandbox/server/pace.ts";
import { World } from "../../sandbox/world.ts";
import { listenOnLoopback } from "../support/loopback.ts";

/** Runs `work` with a sandbox on loopback whose operations take a second, and whose clock moves only in `atSpeed`. */
export async function withSandbox(work) {
  const errors = [];
  const onHandlerError = (error) => errors.push(error);
  // Nobody knows whether operations on one group take turns. If they did, no tuning could help the peer.
  const switches = { operationsTakeTurns: false };
  const world = new World({ startTime: Date.now(), operationSeconds: 1, switches, onHandlerError });
  const { fetch } = sandboxApp(world, async (topic, message) => world.publish(topic, message));
  // Closing an idle connection just as the peer reuses it would fail the peer's run.
  const server = createAdaptorServer({ fetch, serverOptions: { keepAliveTimeout: 0 } });
  const { url, close } = await listenOnLoopback(server);

  async function atSpeed(speed, task) {
    const stopping = new AbortController();
    const pacing = pace(world, speed, stopping.signal, onHandlerError);
    const result = await task().finally(() => stopping.abort());
    await pacing;
    if (errors.length > 0) throw errors[0];
    return result;
  }

  try {
    return await work({ endpoint: url, world, atSpeed });
  } finally {
    await close();
  }
}
