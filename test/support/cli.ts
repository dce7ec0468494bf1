import { PassThrough, Readable } from "node:stream";
import { onTestFinished } from "vitest";
import { run } from "../../cli/main.ts";
import type { SandboxOptions } from "../../sandbox/server/start.ts";
import { durationMs } from "../../shared/time/duration.ts";

export interface RunOptions {
  env?: Record<string, string | undefined>;
  /** An object is sent as JSON. */
  stdin?: string | Buffer | object;
  terminal?: boolean;
}

/** Starts the program in this process. A command line in one string is split at its spaces. */
export function startDrover(line: string | string[], { env = {}, stdin = "", terminal = false }: RunOptions = {}) {
  const seen = { stdout: "", stderr: "" };
  const capture = (name: keyof typeof seen) =>
    Object.assign(new PassThrough(), { isTTY: terminal, columns: 120, rows: 60 })
      .setEncoding("utf8")
      .on("data", (text) => {
        seen[name] += text;
      });
  const input = typeof stdin === "string" || Buffer.isBuffer(stdin) ? stdin : JSON.stringify(stdin);
  let interrupt = () => {};
  const interruption = new Promise<void>((resolve) => {
    interrupt = resolve;
  });
  let over = false;
  const finished = run(typeof line === "string" ? line.split(" ").filter(Boolean) : line, {
    stdin: Readable.from([Buffer.from(input)]),
    stdout: capture("stdout"),
    stderr: capture("stderr"),
    // Without an endpoint the program would look for real credentials. An empty one is refused.
    env: { DROVER_ENDPOINT: "", ...env },
    interrupted: () => interruption,
    onSignal: (listener) => void interruption.then(listener),
  }).then(async (code) => {
    await new Promise(setImmediate);
    over = true;
    return { code, ...seen, json: () => JSON.parse(seen.stdout) };
  });
  return { seen, finished, interrupt, isOver: () => over };
}

export function drover(line: string | string[], options?: RunOptions) {
  return startDrover(line, options).finished;
}

/** A sandbox on a free port whose clock moves only when told to, and the program pointed at it. */
export async function cliSandbox(options: SandboxOptions = {}) {
  const { startSandbox } = await import("../../sandbox/server/start.ts");
  const sandbox = await startSandbox({ port: 0, speed: 0, startTime: Date.parse("2027-03-01T10:00:00Z"), ...options });
  onTestFinished(() => sandbox.close());
  const { world, endpoint } = sandbox;
  const start = (line: string | string[], given: RunOptions = {}) =>
    startDrover(line, { ...given, env: { DROVER_ENDPOINT: endpoint, ...given.env } });
  const advance = (duration: string) => world.advance(durationMs(duration));

  return {
    world,
    endpoint,
    start,
    advance,
    run: (line: string | string[], given?: RunOptions) => start(line, given).finished,

    /** Runs a command that waits, moving the clock from its first progress until it ends. */
    async runThrough(line: string, given?: RunOptions) {
      const running = start(line, given);
      while (!running.isOver()) {
        await new Promise((resolve) => setTimeout(resolve, 20));
        if (running.seen.stderr) await advance("30s");
      }
      return running.finished;
    },

    /** Applies manifests and lets them settle. */
    async given(...manifests: object[]) {
      const stdin = manifests.map((manifest) => JSON.stringify(manifest)).join("\n---\n");
      const { code, stdout, stderr } = await start("apply -f -", { stdin }).finished;
      if (code !== 0) throw new Error(stdout + stderr);
      await advance("15m");
    },

    /** What the simulator really runs, by template. */
    templatesOf(group: string) {
      const counts: Record<string, number> = {};
      for (const { template } of world.simulator.vmsOf(group)) counts[template] = (counts[template] ?? 0) + 1;
      return counts;
    },
  };
}

export const WEB = "shop-prod/us-central1-a/web";
export const DB = "shop-prod/us-central1-a/db";

export function web({ template = "v1", size = 4, metadata = {}, manager = {}, spec = {} } = {}) {
  return {
    apiVersion: "drover/v1",
    kind: "Group",
    metadata: { name: "web", project: "shop-prod", location: "us-central1-a", ...metadata },
    spec: {
      manager: {
        instanceTemplate: template,
        targetSize: size,
        autoHealingPolicies: [{ healthCheck: "alive", initialDelaySec: 120 }],
        ...manager,
      },
      ...spec,
    },
  };
}

export function db({ names = ["db-0", "db-1"], autoDelete = "NEVER", config = {} } = {}) {
  const instances = names.map((name) => [
    name,
    {
      preservedState: { metadata: { role: "replica" }, disks: { data: { source: `${name}-data`, autoDelete } } },
      ...config,
    },
  ]);
  return {
    apiVersion: "drover/v1",
    kind: "Group",
    metadata: { name: "db", project: "shop-prod", location: "us-central1-a" },
    spec: { manager: { instanceTemplate: "db-v1" }, instances: Object.fromEntries(instances) },
  };
}
