import type { Compute, Store } from "../shared/engine/ports.ts";
import type { Transport } from "../shared/google/transport.ts";
import type { Command, CommandTopic } from "../shared/model/commands.ts";
import type { GlobalOptions } from "./context.ts";

/** A deployment of Drover, or a sandbox. The CLI changes a user's groups only by publishing commands. */
export interface Backend {
  store: Pick<Store, "load" | "getReceipt" | "summaries" | "getHeartbeat">;
  compute: Compute;
  /** Google's REST APIs, with the user's own credentials. */
  transport: Transport;
  publish(topic: CommandTopic, command: Command): Promise<void>;
  /** Epoch milliseconds on the backend's clock, which a sandbox can move. */
  now(): Promise<number>;
  close(): Promise<void>;
}

/** Undefined leaves it to the credentials. */
export function deploymentProject(options: GlobalOptions, groupProject?: string): string | undefined {
  return options.droverProject ?? options.project ?? groupProject;
}

export async function openBackend(options: GlobalOptions, groupProject?: string): Promise<Backend> {
  if (options.endpoint !== undefined) {
    const { sandboxBackend } = await import("./sandbox-backend.ts");
    return sandboxBackend(options.endpoint);
  }
  const { cloudBackend } = await import("./cloud-backend.ts");
  return cloudBackend(options, deploymentProject(options, groupProject));
}
