import { spawn, spawnSync } from "node:child_process";
import { chownSync, mkdirSync } from "node:fs";
import { createInterface } from "node:readline";

const IS_ROOT = process.getuid?.() === 0;
const NOBODY = 65534;

/** PostgreSQL leaves its process group, so only a namespace can end all that a guest started. */
const UNSHARE = [
  "--pid",
  "--ipc",
  "--fork",
  "--kill-child",
  "--mount-proc",
  ...(IS_ROOT ? [] : ["--map-current-user"]),
];
const AS_NOBODY = ["setpriv", `--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups"];

/**
 * The namespace's first process, with which the rest end. A line on standard input asks the program to stop. The end of
 * the input kills it, and that comes however the test's own process ends.
 */
const INIT = `exec 3<&0
"$@" </dev/null 3<&- &
program=$!
(while read _; do kill -TERM $program; done; kill -KILL $program) <&3 &
wait $program`;

/** About as long as Compute gives a VM to shut down. */
const SHUTDOWN_LIMIT_MS = 90_000;

export const missingNamespaces =
  spawnSync("unshare", [...UNSHARE, "true"]).status === 0
    ? undefined
    : "needs Linux, and the right to make a PID namespace";

export interface Program {
  command: string[];
  /** All that it gets, beside PATH. */
  env?: Record<string, string>;
  /** Under root, runs it as `nobody`. */
  unprivileged?: boolean;
}

/** A program and all that it starts, as on a machine of their own. */
export interface Guest {
  readonly isAlive: boolean;
  /** Sends SIGTERM, and powers off if that takes too long. */
  shutDown(): Promise<void>;
  powerOff(): Promise<void>;
}

/** A folder that an unprivileged program can write to. */
export function makeGuestFolder(path: string): string {
  mkdirSync(path, { recursive: true });
  if (IS_ROOT) chownSync(path, NOBODY, NOBODY);
  return path;
}

export function startGuest({ command, env, unprivileged }: Program, cwd: string, log: (line: string) => void): Guest {
  const program = IS_ROOT && unprivileged ? [...AS_NOBODY, ...command] : command;
  const child = spawn("unshare", [...UNSHARE, "/bin/sh", "-c", INIT, "init", ...program], {
    cwd,
    // With no attempts, the C library asks no name server. Python's HTTP server would look up its own address.
    env: { PATH: process.env.PATH, RES_OPTIONS: "attempts:0", ...env },
  });
  for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", log);
  for (const source of [child, child.stdin]) source.on("error", (error) => log(error.message));

  let isAlive = true;
  const ended = new Promise<void>((resolve) => {
    child.on("close", (code) => {
      isAlive = false;
      log(`ended with ${code}`);
      resolve();
    });
  });
  const powerOff = () => {
    child.stdin.destroy();
    return ended;
  };
  return {
    get isAlive() {
      return isAlive;
    },
    powerOff,
    async shutDown() {
      if (child.stdin.writable) child.stdin.write("\n");
      const limit = setTimeout(powerOff, SHUTDOWN_LIMIT_MS);
      await ended;
      clearTimeout(limit);
    },
  };
}
