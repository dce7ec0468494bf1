import type { Readable, Writable } from "node:stream";
import type { Backend } from "./backend.ts";
import type { Format, Output } from "./output.ts";

export type Terminal = Writable & { isTTY?: boolean; columns?: number };

/** All that a command may use of its process, so that tests can run it in theirs. */
export interface Io {
  readonly stdin: Readable;
  stdout: Terminal;
  stderr: Terminal;
  env: Record<string, string | undefined>;
  /** Resolves on SIGINT, SIGTERM or a closed output. Once it is called, the first signal does not end the process. */
  interrupted(): Promise<void>;
  /** Hears of every SIGINT, SIGTERM and SIGHUP. Once it is called, none of them ends the process. */
  onSignal(listener: () => void): void;
}

export interface GlobalOptions {
  output: Format;
  project?: string;
  location?: string;
  /** Where Drover is deployed. */
  droverProject?: string;
  database: string;
  billingProject?: string;
  /** A sandbox, from DROVER_ENDPOINT. */
  endpoint?: string;
}

export interface Context {
  options: GlobalOptions;
  io: Io;
  output: Output;
  /** Opened on first use and closed when the command ends. `groupProject` helps to find the deployment. */
  backend(groupProject?: string): Promise<Backend>;
}
