import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { cliSandbox, drover, web } from "../support/cli.ts";

/** A real process, with an empty home and no metadata server, so that there are no credentials to find. */
function spawnDrover(line: string, env: Record<string, string> = {}) {
  const home = mkdtempSync(join(tmpdir(), "drover-home-"));
  const child = spawn(process.execPath, ["--import", "tsx", "cli/drover.ts", ...line.split(" ")], {
    env: { HOME: home, METADATA_SERVER_DETECTION: "none", ...env },
  });
  onTestFinished(() => {
    child.kill();
    rmSync(home, { recursive: true });
  });
  return { child, stderr: text(child.stderr), exit: once(child, "exit").then(([code]) => code) };
}

async function listening(reply: string) {
  const server = createServer((_request, response) => response.end(reply));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const { port } = server.address() as AddressInfo;
  return { server, port, endpoint: `http://127.0.0.1:${port}` };
}

describe("drover sandbox", () => {
  test.each(["SIGINT", "SIGTERM"] as const)("prints its endpoint, serves, and ends cleanly on %s", async (signal) => {
    const { child, exit } = spawnDrover("sandbox --port 0 --speed 0 --start-time 2027-03-01T10:00:00+01:00");

    const [line] = await once(child.stdout.setEncoding("utf8"), "data");
    expect(line).toMatch(/^DROVER_ENDPOINT=http:\/\/127\.0\.0\.1:\d+\n$/);
    const clock = await fetch(`${line.trim().split("=")[1]}/sandbox/clock`);
    expect(await clock.json()).toEqual({ now: "2027-03-01T09:00:00.000Z" });

    child.kill(signal);
    expect(await exit).toBe(0);
  });

  test("says so when its port is taken", async () => {
    const { port } = await listening("");
    const result = await drover(`sandbox --port ${port} -o json`);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("--port") });
    expect(result.json().error.reason).toBe("PortUnavailable");
  });
});

describe("a backend that is not there", () => {
  test("a sandbox that has ended gets one line with the fix", async () => {
    const { server, endpoint } = await listening("");
    await once(server.close(), "close");

    const result = await drover("get -o json", { env: { DROVER_ENDPOINT: endpoint } });

    expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/^error: .*drover sandbox.*\n$/) });
    expect(result.json().error.reason).toBe("Unreachable");
  });

  test.each(["<html>", "{}"])("a server that answers %s is not taken for a sandbox", async (reply) => {
    const { endpoint } = await listening(reply);
    const result = await drover("get", { env: { DROVER_ENDPOINT: endpoint } });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("is not a Drover sandbox") });
  });

  test("an empty DROVER_ENDPOINT does not fall through to Google Cloud", async () => {
    const { stderr, exit } = spawnDrover("get", { DROVER_ENDPOINT: "" });
    expect(await exit).toBe(2);
    expect(await stderr).toContain("DROVER_ENDPOINT");
  });

  test("missing credentials get one line with the fix", async () => {
    const { stderr, exit } = spawnDrover("get --project shop-prod");
    expect(await exit).toBe(1);
    expect(await stderr).toMatch(/^error: .*gcloud auth application-default login.*\n$/);
  });
});

test("a watch whose reader has gone ends quietly", async () => {
  const cli = await cliSandbox();
  await cli.given(web());
  const { child, stderr, exit } = spawnDrover("get web --watch", { DROVER_ENDPOINT: cli.endpoint });

  child.stdout.destroy();

  expect(await exit).toBe(0);
  expect(await stderr).toBe("");
});
