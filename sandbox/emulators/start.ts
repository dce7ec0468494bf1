import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { getRequestListener } from "@hono/node-server";
import { HANDLERS } from "../../functions/handlers.ts";
import type { Store } from "../../shared/engine/ports.ts";
import { firestoreStore } from "../../shared/google/firestore/store.ts";
import { messageOf } from "../../shared/google/http/api-call.ts";
import { TOPICS, teamTopic } from "../../shared/model/commands.ts";
import type { CloudEvent } from "../../shared/model/events.ts";
import type { Teams } from "../../shared/model/teams.ts";
import type { Message } from "../memory/topics.ts";
import { sandboxVmAccess, type VmOptions } from "../vm-access.ts";
import type { Remote } from "../world.ts";
import { Backlog } from "./backlog.ts";
import { emulatedFirestore } from "./emulated-firestore.ts";
import { EmulatedTopics, topicPath } from "./emulated-topics.ts";
import { FunctionProcess } from "./function-process.ts";
import { EMULATED_PROJECT, type GoogleEmulator, startGoogleEmulator } from "./google-emulator.ts";
import { type Push, type RelayOptions, relayApp } from "./relay.ts";

/** The sandbox around the emulators. */
export interface EmulatorHost extends Pick<RelayOptions, "now" | "setTimer" | "fetch"> {
  onEvent(event: CloudEvent): void;
  onLog(line: string): void;
}

export interface EmulatorOptions extends VmOptions {
  /** The functions' bundle. The default is this package's own. */
  source?: string;
  /** The Node that runs them. The default is this one. */
  node?: string;
  teams?: Teams;
  /** More settings for the functions. */
  env?: Record<string, string>;
  /** Hears of each message as it is handed to its function. */
  onPush?: (topic: string, push: Push) => void;
}

export interface Emulators extends Remote {
  store: Store;
  firestoreHost: string;
  pubsubHost: string;
  /** The settings that the functions run with. */
  env: Record<string, string>;
  /** By the topic that triggers each. */
  functions: Map<string, FunctionProcess>;
  close(): Promise<void>;
}

type Cleanup = () => unknown;

/** Runs the built functions as Functions Framework processes, against Google's Firestore and Pub/Sub emulators. */
export async function startEmulators(host: EmulatorHost, options: EmulatorOptions = {}): Promise<Emulators> {
  const cleanups: Cleanup[] = [];
  async function close(): Promise<void> {
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  }
  try {
    return { ...(await assemble(host, options, cleanups)), close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function assemble(
  host: EmulatorHost,
  options: EmulatorOptions,
  cleanups: Cleanup[],
): Promise<Omit<Emulators, "close">> {
  const { source = fileURLToPath(new URL("../../dist/functions", import.meta.url)), node = process.execPath } = options;
  if (!existsSync(join(source, "index.js"))) throw new Error(`${source} holds no functions: run "npm run build"`);

  const [firestoreHost, pubsubHost] = await startBoth(cleanups);
  const firestore = emulatedFirestore(firestoreHost);
  cleanups.push(() => firestore.terminate());
  const topics = new EmulatedTopics(pubsubHost);
  const backlog = new Backlog(() => topics.newlyPublished());
  const functions = new Map<string, FunctionProcess>();
  const publish = (topic: string, message: Message): Promise<string> =>
    backlog.publishing(topics.publish(topic, message));
  const logError = (error: unknown): void => host.onLog(messageOf(error));

  async function deliver(topic: string, push: Push): Promise<boolean> {
    options.onPush?.(topic, push);
    try {
      if (topic === TOPICS.events) host.onEvent(JSON.parse(Buffer.from(push.message.data ?? "", "base64").toString()));
      return ((await functions.get(topic)?.post(`/${topicPath(topic)}`, push)) ?? 204) < 300;
    } catch (error) {
      logError(error);
      return false;
    }
  }

  const relay = relayApp({
    ...host,
    deliver: (topic, push) => backlog.handling(push.message.messageId, deliver(topic, push)),
    publish: (topic, message) => publish(topic, message).catch(logError),
  });
  const server = createServer(getRequestListener(relay.fetch, { overrideGlobalObjects: false }));
  await once(server.listen(0, "127.0.0.1"), "listening");
  cleanups.push(() => server.close().closeAllConnections());
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const sockets = await mkdtemp(join(tmpdir(), "drover-"));
  cleanups.push(() => rm(sockets, { recursive: true, force: true }));
  const { teams = {} } = options;
  const env = {
    ...functionSettings({ endpoint, firestoreHost, pubsubHost }),
    DROVER_TEAMS: JSON.stringify(teams),
    DROVER_VPC_NETWORK: options.vpcEgress ?? "",
    DROVER_VM_PORTS: options.vmPorts?.join(",") ?? "",
    DROVER_HOOK_SECRETS: sandboxVmAccess(options).secrets.join(","),
    ...options.env,
  };
  const teamTopics = Object.keys(teams).map(teamTopic);
  const triggers = [
    ...Object.entries(HANDLERS).map(([name, { topic }]) => ({ name, topic })),
    ...teamTopics.map((topic) => ({ name: "teams", topic })),
  ];
  for (const [index, { name, topic }] of triggers.entries()) {
    const served = new FunctionProcess({
      name,
      source,
      node,
      socketPath: join(sockets, `${name}-${index}`),
      env,
      onLine: host.onLog,
    });
    functions.set(topic, served);
    cleanups.push(() => served.stop());
  }
  cleanups.push(() => backlog.close());
  await Promise.all([
    topics.create(endpoint, teamTopics),
    ...Array.from(functions.values(), (served) => served.start()),
  ]);

  return {
    store: firestoreStore(firestore),
    firestoreHost,
    pubsubHost,
    env,
    functions,
    publish: (topic, { data, attributes }) => publish(topic, { data: data.toString("base64"), attributes }),
    quiet: () => backlog.quiet(),
  };
}

/** Waits for both even if one fails, so that the other can be stopped. */
async function startBoth(cleanups: Cleanup[]): Promise<[firestore: string, pubsub: string]> {
  const keep = ({ host, stop }: GoogleEmulator): string => {
    cleanups.push(stop);
    return host;
  };
  const both = [startGoogleEmulator("firestore").then(keep), startGoogleEmulator("pubsub").then(keep)] as const;
  await Promise.allSettled(both);
  return Promise.all(both);
}

function functionSettings(at: { endpoint: string; firestoreHost: string; pubsubHost: string }): Record<string, string> {
  return {
    DROVER_ENDPOINT: at.endpoint,
    DROVER_PROJECT: EMULATED_PROJECT,
    DROVER_TASKS_QUEUE: `projects/${EMULATED_PROJECT}/locations/local/queues/drover`,
    DROVER_TASKS_SERVICE_ACCOUNT: `drover@${EMULATED_PROJECT}.iam.gserviceaccount.com`,
    DROVER_WEBHOOK_HOSTS: "127.0.0.1,localhost",
    FIRESTORE_EMULATOR_HOST: at.firestoreHost,
    PUBSUB_EMULATOR_HOST: at.pubsubHost,
  };
}
