import type { Readable, Writable } from "node:stream";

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
