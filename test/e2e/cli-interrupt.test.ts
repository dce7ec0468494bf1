import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { cliSandbox, WEB, web } from "../support/cli.ts";

const API = "shop-prod/us-central1-a/api";
const STEPS = { rollout: { steps: [{ canary: 1 }, { bake: "1h" }] } };
const api = (options = {}) => web({ ...options, metadata: { name: "api" } });
const documents = (...manifests) => manifests.map((manifest) => JSON.stringify(manifest)).join("\n---\n");
const until = (condition) => vi.waitUntil(condition, { timeout: 30_000 });

test.each(["SIGINT", "SIGTERM"])(
  "%s during a wait prints one JSON value, and still ends the process",
  async (signal) => {
    const cli = await cliSandbox();
    await cli.given(web({ spec: STEPS }));
    const line = `rollout start ${WEB} --template v2 --wait -o json`;
    const child = spawn(process.execPath, ["--import", "tsx", "cli/drover.ts", ...line.split(" ")], {
      env: { DROVER_ENDPOINT: cli.endpoint, METADATA_SERVER_DETECTION: "none" },
    });
    onTestFinished(() => void child.kill());
    const [stdout, exit] = [text(child.stdout), once(child, "exit")];
    await once(child.stderr, "data");

    child.kill(signal);

    expect(JSON.parse(await stdout).results).toMatchObject([
      { group: WEB, state: "interrupted", reason: "Interrupted", revision: 2 },
    ]);
    expect(await exit).toEqual([null, signal]);
    await cli.advance("2h");
    expect(cli.templatesOf(WEB)).toEqual({ v2: 4 });
  },
);

test("with several groups, one that had finished keeps its result", async () => {
  const cli = await cliSandbox();
  await cli.given(web({ spec: STEPS }), api());
  const stdin = documents(web({ template: "v2", spec: STEPS }), api());
  const waiting = cli.start("apply -f - --wait -o json", { stdin });
  await until(() => waiting.seen.stderr.includes(API));

  waiting.interrupt();

  const { code, json } = await waiting.finished;
  expect(code).toBe(130);
  expect(json().results).toMatchObject([
    { group: WEB, state: "interrupted" },
    { group: API, state: "done" },
  ]);
});

test("before the receipt has come, it says that the command may still take effect", async () => {
  const cli = await cliSandbox();
  await cli.given(web());
  const reads = vi.spyOn(cli.world.store, "getReceipt").mockResolvedValue(undefined);
  const waiting = cli.start("pause web --wait -o json");
  await until(() => reads.mock.calls.length > 2);

  waiting.interrupt();

  expect((await waiting.finished).json().results).toMatchObject([
    { state: "interrupted", message: expect.stringContaining("may still take effect") },
  ]);
});

test("rollout status --wait gives the rollout as it last saw it", async () => {
  const cli = await cliSandbox();
  await cli.given(web({ spec: STEPS }));
  await cli.run("rollout start web --template v2");
  const waiting = cli.start("rollout status web --wait -o json");
  await until(() => waiting.seen.stderr);

  waiting.interrupt();

  const { code, json } = await waiting.finished;
  expect(code).toBe(130);
  expect(json()).toMatchObject({ rollout: { phase: "Progressing" }, outcome: { state: "interrupted" } });
});
