import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { webhookPoster } from "../../shared/google/http/post-webhook.ts";
import { httpTransport } from "../../shared/google/http/transport.ts";
import type { Teams } from "../../shared/model/teams.ts";
import { MINUTE } from "../../shared/time/duration.ts";
import type { EmulatorOptions, Emulators } from "../emulators/start.ts";
import type { VmOptions } from "../vm-access.ts";
import { type LogEntry, World } from "../world.ts";
import { sandboxApp } from "./app.ts";
import type { Publish } from "./google-routes.ts";
import { pace } from "./pace.ts";

export interface SandboxOptions extends VmOptions {
  /** The default, 0, picks a free one. */
  port?: number;
  /** Sandbox seconds for each real second. The default is 1, and 0 stands still. */
  speed?: number;
  /** Epoch milliseconds. The default is now. */
  startTime?: number;
  operationSeconds?: number;
  strict?: boolean;
  teams?: Teams;
  /** Runs the built functions against Google's Firestore and Pub/Sub emulators. */
  emulators?: boolean | EmulatorOptions;
  onLog?: (entry: LogEntry) => void;
}

export interface Sandbox {
  endpoint: string;
  world: World;
  emulators?: Emulators;
  close(): Promise<void>;
}

export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const { port = 0, speed = 1, startTime = Date.now(), operationSeconds, strict, teams, onLog } = options;
  const { vmPorts, vpcEgress, hookSecrets } = options;
  const vmOptions = { vmPorts, vpcEgress, hookSecrets };
  const logError = (error: unknown): void => onLog?.({ time: world.now, level: "error", message: String(error) });

  const remote = options.emulators
    ? await (await import("../emulators/start.ts")).startEmulators(
        {
          now: () => world.now,
          setTimer: (at, fire) => world.setTimer(at, fire),
          fetch: (request) => app.fetch(toNative(request)),
          onEvent: (event) => world.events.push(event),
          onLog: (line) => onLog?.({ time: world.now, level: "info", message: line }),
        },
        { teams, ...vmOptions, ...(options.emulators === true ? {} : options.emulators) },
      )
    : undefined;

  const world: World = new World({
    startTime,
    operationSeconds,
    strict,
    settings: { teams },
    ...vmOptions,
    remote,
    store: remote?.store,
    postWebhook: webhookPoster(),
    openPrometheus: httpTransport,
    onLog,
    onHandlerError: logError,
  });

  const publish: Publish = async (topic, { data = "", attributes }) => {
    // A receipt is keyed by the id that the function sees, so the emulator's own id has to come back.
    if (remote) return remote.publish(topic, { data: Buffer.from(data, "base64"), attributes });
    const messageId = world.publish(topic, { data, attributes });
    world.settle().catch(logError);
    return messageId;
  };

  const app: ReturnType<typeof sandboxApp> = sandboxApp(world, publish);
  const listener = getRequestListener((request) => app.fetch(toNative(request)), { overrideGlobalObjects: false });
  // After a long advance, a short idle limit would close connections whose next request is already on its way.
  const server = createServer({ keepAliveTimeout: 10 * MINUTE }, listener);
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
  } catch (error) {
    await remote?.close();
    throw error;
  }

  const stopping = new AbortController();
  const pacing = pace(world, speed, stopping.signal, logError);
  return {
    endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    world,
    emulators: remote,
    async close() {
      stopping.abort();
      world.stop();
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await remote?.close();
      await Promise.all([closed, pacing]);
    },
  };
}

/** The body limit copies a request, which fails for the server's own kind unless that replaces the global one. */
function toNative({ url, method, headers, body, signal }: Request): Request {
  return new Request(url, { method, headers, body, signal, duplex: "half" } as RequestInit);
}
