import { expect, test } from "vitest";
import { cliSandbox, WEB, web } from "../support/cli.ts";

test.each([
  ["--project", ""],
  ["--project", "Shop/prod"],
  ["--location", "us-central"],
  ["--drover-project", ""],
  ["--billing-project", ""],
  ["--database", ""],
])('%s "%s" is bad usage, and nothing is sent', async (flag, value) => {
  const cli = await cliSandbox();

  const result = await cli.run(["apply", "-f", "-", flag, value, "-o", "json"], { stdin: web() });

  expect(result.code).toBe(2);
  expect(result.json().error.message).toContain(flag);
  expect(await cli.world.store.summaries()).toEqual([]);
});

test("--all fails where Drover manages nothing, and names what it does manage", async () => {
  const cli = await cliSandbox();
  await cli.given(web());
  const isPaused = async () => (await cli.world.store.load(WEB))?.record.intent.pause?.paused ?? false;
  const notFound = { code: 1, stderr: expect.stringContaining(WEB) };

  expect(await cli.run("pause --all --project shop-prd")).toMatchObject(notFound);
  expect(await isPaused()).toBe(false);
  expect((await cli.run("resume --all --project shop-prod")).code).toBe(0);

  await cli.run("pause --all --project shop-prod");
  expect(await cli.run("resume --all --location us-central1")).toMatchObject(notFound);
  expect(await isPaused()).toBe(true);
});
