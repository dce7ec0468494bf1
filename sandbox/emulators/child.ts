import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

/**
 * Runs a command beside a watcher, which ends their whole process group when standard input closes. That happens
 * however this process ends, and it also catches the JVM that gcloud would leave running.
 */
const WITH_WATCHER = 'exec 3<&0; (read _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-';

const START_TIMEOUT_MS = 120_000;
const POLL_MS = 20;
const LINES_KEPT = 20;

export interface Child {
  pid: number | undefined;
  exited: Promise<void>;
  /** Waits until `probe` stops throwing. If the process ends first, throws with its last words. */
  waitUntil(probe: () => Promise<unknown>): Promise<void>;
  stop(): Promise<void>;
}

export interface ChildOptions {
  /** For error messages. */
  name: string;
  command: string[];
  env: NodeJS.ProcessEnv;
  onLine?: (line: string) => void;
}

export function startChild({ name, command, env, onLine }: ChildOptions): Child {
  const child = spawn("/bin/sh", ["-c", WITH_WATCHER, "sh", ...command], { env, detached: true });
  const lastLines: string[] = [];
  const remember = (line: string): void => {
    if (lastLines.push(line) > LINES_KEPT) lastLines.shift();
    onLine?.(line);
  };
  for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", remember);
  child.on("error", (error) => remember(error.message));

  let running = true;
  const exited = new Promise<void>((resolve) => {
    child.on("close", () => {
      running = false;
      resolve();
    });
  });

  return {
    pid: child.pid,
    exited,

    async waitUntil(probe) {
      const deadline = performance.now() + START_TIMEOUT_MS;
      while (running && performance.now() < deadline) {
        try {
          await probe();
          return;
        } catch {
          await sleep(POLL_MS);
        }
      }
      throw new Error(`${name} did not start:\n${lastLines.join("\n")}`);
    },

    stop() {
      child.stdin.destroy();
      return exited;
    },
  };
}
