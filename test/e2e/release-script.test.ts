import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { cliSandbox, WEB, web } from "../support/cli.ts";

const SCRIPT = "examples/release.sh";

/** A sandbox with the group `web`, and the script as a pipeline would run it, with `drover` on its path. */
async function pipeline(steps: object[], onFailure?: string) {
  const sandbox = await cliSandbox();
  await sandbox.given(web({ spec: { rollout: { steps, onFailure } } }));
  const bin = mkdtempSync(join(tmpdir(), "drover-bin-"));
  onTestFinished(() => rmSync(bin, { recursive: true }));
  writeFileSync(join(bin, "drover"), '#!/bin/sh\nexec "$NODE" --import tsx cli/drover.ts "$@"\n', { mode: 0o755 });
  const env = {
    PATH: bin + delimiter + process.env.PATH,
    NODE: process.execPath,
    DROVER_ENDPOINT: sandbox.endpoint,
    METADATA_SERVER_DETECTION: "none",
  };

  async function release(template: string, build: number) {
    const child = spawn(SCRIPT, [WEB, template, String(build)], { env });
    const result = { code: undefined, output: "" };
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (result.output += text));
    child.on("close", (code) => (result.code = code));
    while (result.code === undefined) {
      await setTimeout(50);
      if (result.output) await sandbox.advance("30s");
    }
    return result;
  }
  return { sandbox, release };
}

test("a good build passes, an older one steps aside, and a bad one fails the job", async () => {
  const { sandbox, release } = await pipeline([{ canary: 1 }, { bake: "2m" }]);
  sandbox.world.simulator.addTemplate("shop-prod", "v3", { labels: { "sandbox-health": "failing" } });

  expect(await release("v2", 20)).toEqual({ code: 0, output: expect.stringContaining("v2 is live") });
  expect(await release("v0", 19)).toEqual({ code: 0, output: expect.stringContaining("A newer build has taken over") });
  expect(await release("v3", 21)).toEqual({ code: 1, output: expect.stringContaining("v3 is not live") });
  expect(sandbox.templatesOf(WEB)).toEqual({ v2: 4 });
});

test("it releases an image or a tag, and leaves the group with no warning", async () => {
  const { sandbox, release } = await pipeline([{ canary: 1 }]);

  expect(await release("projects/shop-images/global/images/web-105", 20)).toMatchObject({ code: 0 });
  expect(await release("app-tag=2.0.1", 21)).toEqual({
    code: 0,
    output: expect.stringContaining("app-tag=2.0.1 is live"),
  });

  const vm = { image: "web-105", metadata: { "app-tag": "2.0.1" } };
  expect(sandbox.world.simulator.vmsOf(WEB)).toMatchObject([vm, vm, vm, vm]);
  expect((await sandbox.run("get web -o json")).json().status.warnings).toEqual([]);
});

test("a build that waits for approval frees the runner", async () => {
  const { sandbox, release } = await pipeline([{ canary: 1 }, { approve: true }]);

  expect(await release("v2", 20)).toEqual({ code: 0, output: expect.stringContaining("v2 is held") });
  await sandbox.advance("1m");
  expect(sandbox.templatesOf(WEB)).toEqual({ v1: 3, v2: 1 });
});

test("a bad build that is paused and not rolled back fails the job, though the command only says held", async () => {
  const { sandbox, release } = await pipeline([{ canary: 1 }, { bake: "2m" }], "pause");
  sandbox.world.simulator.addTemplate("shop-prod", "v2", { labels: { "sandbox-health": "failing" } });

  expect(await release("v2", 20)).toEqual({ code: 1, output: expect.stringContaining("v2 is not live: it failed") });
  expect(sandbox.templatesOf(WEB).v2).toBe(1);

  const { code, json } = await sandbox.run("rollout status web --wait -o json");
  expect([code, json().outcome]).toMatchObject([3, { state: "held", reason: "CanaryUnhealthy", releaseFailed: true }]);
});
