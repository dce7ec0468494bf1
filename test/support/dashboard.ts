import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { sandboxBackend } from "../../cli/backend/sandbox-backend.ts";
import { Reader } from "../../cli/dashboard/reader.ts";
import { startDashboard } from "../../cli/dashboard/server.ts";
import { startSandbox } from "../../sandbox/server/start.ts";
import { pageBuild } from "../../scripts/dashboard-page.ts";
import { topicOf } from "../../shared/model/commands.ts";
import { durationMs } from "../../shared/time/duration.ts";
import { tools } from "./real-clients.ts";

export function launchChromium() {
  const args = ["gpu", "quic", "background-networking", "component-update", "sync"].map((name) => `--disable-${name}`);
  return chromium.launch({ executablePath: tools.chromium.path, args: [...args, "--no-first-run"] });
}

/** A sandbox whose clock moves only when told to, and a freshly built dashboard on it. Call `close` when done. */
export async function sandboxDashboard() {
  const outdir = mkdtempSync(join(tmpdir(), "drover-page-"));
  await build({ ...pageBuild, outdir });
  const sandbox = await startSandbox({ speed: 0, startTime: Date.parse("2027-03-01T09:00:00Z") });
  const { world } = sandbox;
  const reader = new Reader(await sandboxBackend(sandbox.endpoint), { source: "Sandbox", pattern: {}, refreshMs: 300 });
  const dashboard = await startDashboard(reader, 0, pathToFileURL(`${outdir}/`));

  let stopped: Promise<void> | undefined;
  const stopServer = () => {
    stopped ??= dashboard.close();
    return stopped;
  };

  async function send(command) {
    const id = world.publishJson(topicOf(command.type), command);
    await world.advance(0);
    const receipt = await world.store.getReceipt(topicOf(command.type), id);
    if (!receipt?.accepted) throw new Error(`${command.type} was refused: ${receipt?.message}`);
  }

  return {
    url: dashboard.url,
    world,
    send,
    apply: (manifest) => send({ type: "group.apply", manifest }),
    advance: (duration) => world.advance(durationMs(duration)),
    stopServer,
    async close() {
      await Promise.all([stopServer(), sandbox.close()]);
      rmSync(outdir, { recursive: true });
    },
  };
}
