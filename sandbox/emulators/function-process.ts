import { once } from "node:events";
import { rmSync } from "node:fs";
import { type IncomingMessage, request } from "node:http";
import { createRequire } from "node:module";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import { lazy } from "../../shared/google/runtime/lazy.ts";
import { type Child, startChild } from "./child.ts";

export interface FunctionOptions {
  name: string;
  /** The built bundle. */
  source: string;
  node: string;
  /** The framework would open a port on every interface, so it listens on this Unix socket. */
  socketPath: string;
  env: Record<string, string>;
  onLine?: (line: string) => void;
}

/** One function under the Functions Framework. As on Cloud Run, a process that died is replaced by the next request. */
export class FunctionProcess {
  private readonly options: FunctionOptions;
  private child: Child | undefined;
  private stopped = false;
  /** Resolves once a process is serving. */
  start = lazy(() => this.launch());

  constructor(options: FunctionOptions) {
    this.options = options;
  }

  get pid(): number | undefined {
    return this.child?.pid;
  }

  /** Gives the HTTP status. Throws if the process dies before it answers. */
  async post(path: string, body: unknown): Promise<number> {
    await this.start();
    const headers = { "content-type": "application/json" };
    const sent = request({ socketPath: this.options.socketPath, method: "POST", path, headers, agent: false });
    const [response] = (await once(sent.end(JSON.stringify(body)), "response")) as [IncomingMessage];
    return response.resume().statusCode ?? 500;
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await this.child?.stop();
  }

  private async launch(): Promise<void> {
    const { name, source, node, socketPath, env, onLine } = this.options;
    if (this.stopped) throw new Error(`The ${name} function has been stopped`);
    rmSync(socketPath, { force: true });
    const library = createRequire(join(source, "index.js")).resolve("@google-cloud/functions-framework");
    const child = startChild({
      name: `The ${name} function`,
      command: [
        node,
        join(dirname(library), "main.js"),
        `--source=${source}`,
        `--target=${name}`,
        `--port=${socketPath}`,
      ],
      env: { NODE_ENV: "production", METADATA_SERVER_DETECTION: "none", ...env },
      onLine,
    });
    this.child = child;
    await child.waitUntil(async () => {
      const socket = connect(socketPath);
      await once(socket, "connect");
      socket.destroy();
    });
    void child.exited.then(() => {
      this.start = lazy(() => this.launch());
    });
  }
}
