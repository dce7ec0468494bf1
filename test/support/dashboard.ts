import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { sandboxBackend } from "../../cli/backend/sandbox-backend.ts";
import { Reader } from "../../cli/dashboard/reader.ts";
import { startDashboard } from "../../cli/dashboard/server.ts";
import { startSandbox } from "../../sandbox/server/start.ts";
import { pageBuild } from "../../scripts/dashboard-page.ts";
import { lazy } from "../../shared/google/runtime/lazy.ts";
import { topicOf } from "../../shared/model/commands.ts";
import { durationMs } from "../../shared/time/duration.ts";
import { tools } from "./real-clients.ts";

function launchChromium() {
  const args = ["gpu", "quic", "background-networking", "component-update", "sync"].map((name) => `--disable-${name}`);
  return chromium.launch({ executablePath: tools.chromium.path, args: [...args, "--no-first-run"] });
}

/** A freshly built dashboard on any backend. */
export async function dashboardOn(backend, options = {}) {
  const outdir = mkdtempSync(join(tmpdir(), "drover-page-"));
  await build({ ...pageBuild, outdir });
  const reader = new Reader(backend, { source: "Sandbox", flags: "", pattern: {}, refreshMs: 300, ...options });
  const dashboard = await startDashboard(reader, 0, pathToFileURL(`${outdir}/`));
  rmSync(outdir, { recursive: true });
  return { url: dashboard.url, close: lazy(dashboard.close) };
}

/** One Chromium for the enclosing suite. Gives the way to open a watched page in it. */
export function withChromium() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());
  return (url, options = {}) => watchedPage(browser, url, options);
}

/** It fails the test if the page logs an error, breaks its policy or asks any other host. */
async function watchedPage(browser, url, { expectErrors = false, ...options } = {}) {
  const page = await browser.newPage(options);
  const troubles = [];
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("console", (message) => message.type() === "error" && !expectErrors && troubles.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || troubles.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(troubles).toEqual([]);
  });
  return page;
}

export const shows = (locator, text, timeout = 30_000) =>
  expect.poll(() => locator.innerText(), { timeout }).toMatch(text);

/** A sandbox whose clock moves only when told to, and a dashboard on it. Call `close` when done. */
export async function sandboxDashboard(options = {}) {
  const sandbox = await startSandbox({ speed: 0, startTime: Date.parse("2027-03-01T09:00:00Z") });
  const { world } = sandbox;
  const dashboard = await dashboardOn(await sandboxBackend(sandbox.endpoint), options);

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
    endpoint: sandbox.endpoint,
    stopServer: dashboard.close,
    close: () => Promise.all([dashboard.close(), sandbox.close()]),
  };
}
