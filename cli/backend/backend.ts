import type { Compute, PipelineStore, Store } from "../../shared/engine/ports.ts";
import type { Transport } from "../../shared/google/http/transport.ts";
import type { Command, CommandTopic } from "../../shared/model/commands.ts";
import { MINUTE } from "../../shared/time/duration.ts";

/** How long a published command may go without a receipt. */
export const RECEIPT_TIMEOUT_MS = 2 * MINUTE;

/** A deployment of Drover, or a sandbox. The CLI changes a user's groups only by publishing commands. */
export interface Backend {
  store: Pick<Store, "load" | "getReceipt" | "summaries" | "getHeartbeat" | "readJournal" | "listGroups"> & {
    pipelines: Pick<PipelineStore, "load" | "summaries">;
  };
  compute: Compute;
  /** Google's REST APIs, with the user's own credentials. */
  transport: Transport;
  /** The sender goes in an attribute, which a deployment of any release lets pass. */
  publish(topic: CommandTopic, command: Command): Promise<void>;
  /** Epoch milliseconds on the backend's clock, which a sandbox can move. */
  now(): Promise<number>;
  close(): Promise<void>;
}

/** The global options that choose a backend. */
export interface BackendOptions {
  project?: string;
  /** Where Drover is deployed. */
  droverProject?: string;
  database: string;
  billingProject?: string;
  /** A sandbox, from DROVER_ENDPOINT. */
  endpoint?: string;
  /** Who set off the CI job that this is. */
  actor?: string;
}

/** Undefined leaves it to the credentials. */
export function deploymentProject(options: BackendOptions, groupProject?: string): string | undefined {
  return options.droverProject ?? options.project ?? groupProject;
}
