import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../shared/google/http/api-call.ts";
import { startChild } from "./child.ts";

/** The project that holds the sandbox's topics and database. */
export const EMULATED_PROJECT = "sandbox";

const COMMANDS = {
  firestore: ["gcloud", "emulators", "firestore", "start"],
  pubsub: ["gcloud", "beta", "emulators", "pubsub", "start"],
};

/** Without these, gcloud contacts Google and the metadata address. */
const OFFLINE = {
  CLOUDSDK_CORE_CHECK_GCE_METADATA: "false",
  CLOUDSDK_AUTH_DISABLE_CREDENTIALS: "true",
  CLOUDSDK_CORE_DISABLE_USAGE_REPORTING: "true",
  CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK: "true",
  CLOUDSDK_CORE_DISABLE_PROMPTS: "true",
};

const HOW_TO_INSTALL =
  "The emulators need the Google Cloud CLI and Java: " +
  "gcloud components install beta cloud-firestore-emulator pubsub-emulator";

export interface GoogleEmulator {
  /** `127.0.0.1:PORT`. */
  host: string;
  stop(): Promise<void>;
}

/** Starts one of the Google Cloud CLI's emulators on a free loopback port, apart from the user's own settings. */
export async function startGoogleEmulator(kind: keyof typeof COMMANDS): Promise<GoogleEmulator> {
  const host = `127.0.0.1:${await freePort()}`;
  const config = await mkdtemp(join(tmpdir(), `drover-${kind}-`));
  const child = startChild({
    name: `The ${kind} emulator`,
    command: [...COMMANDS[kind], `--project=${EMULATED_PROJECT}`, `--host-port=${host}`],
    // These JVMs are short-lived, so a quick start matters more than peak speed.
    env: { JAVA_TOOL_OPTIONS: "-XX:TieredStopAtLevel=1", ...process.env, ...OFFLINE, CLOUDSDK_CONFIG: config },
  });
  async function stop(): Promise<void> {
    await child.stop();
    await rm(config, { recursive: true, force: true });
  }
  try {
    await child.waitUntil(async () => (await fetch(`http://${host}/`)).text());
  } catch (cause) {
    await stop();
    throw new Error(`${messageOf(cause)}\n${HOW_TO_INSTALL}`, { cause });
  }
  return { host, stop };
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
