import { expect, test } from "vitest";
import { cliSandbox, DB, db } from "../support/cli.ts";

test("--remove-metadata warns of an item that another tool set, and its advice removes it", async () => {
  const cli = await cliSandbox();
  await cli.given(db({ names: ["db-0"] }));
  const manager = `${cli.endpoint}/compute/v1/projects/shop-prod/zones/us-central1-a/instanceGroupManagers/db`;
  const post = async (method: string, body = {}) =>
    (await fetch(`${manager}/${method}`, { method: "POST", body: JSON.stringify(body) })).json();
  const metadata = async () => (await post("listPerInstanceConfigs")).items[0].preservedState.metadata;
  const [{ preservedState }] = (await post("listPerInstanceConfigs")).items;
  preservedState.metadata.theirs = "1";
  await post("updatePerInstanceConfigs", { perInstanceConfigs: [{ name: "db-0", preservedState }] });
  await cli.advance("15m");

  const ignored = await cli.run("instance put db db-0 --remove-metadata theirs");
  await cli.advance("15m");
  expect(ignored).toMatchObject({ code: 0, stderr: expect.stringContaining('no metadata "theirs" on db-0') });
  expect(await metadata()).toEqual({ role: "replica", theirs: "1" });

  await cli.runThrough("instance put db db-0 --metadata theirs=1 --wait");
  expect((await cli.run("instance put db db-0 --remove-metadata theirs")).stderr).toBe("");
  await cli.advance("15m");
  expect(await metadata()).toEqual({ role: "replica" });
});

test("a whole manifest given to instance put points to apply, and changes nothing", async () => {
  const cli = await cliSandbox();
  await cli.given(db());

  const result = await cli.run("instance put db -f -", { stdin: db({ names: ["db-0", "db-1", "db-2"] }) });
  await cli.advance("15m");

  expect(result).toMatchObject({ code: 2, stderr: expect.stringMatching(/^error: .*drover apply.*\n$/) });
  expect(cli.templatesOf(DB)).toEqual({ "db-v1": 2 });
});

test("20 puts of different keys at once all last", async () => {
  const cli = await cliSandbox();
  await cli.given(db({ names: ["db-0"] }));
  const keys = Array.from({ length: 20 }, (_, index) => `k${index}`);

  const results = await Promise.all(keys.map((key) => cli.run(`instance put db db-0 --metadata ${key}=v -o json`)));
  await cli.advance("15m");

  for (const result of results)
    expect(result.json().results).toMatchObject([{ type: "instance.put", state: "accepted" }]);
  expect(Object.keys(cli.world.simulator.vmsOf(DB)[0].metadata)).toEqual(expect.arrayContaining(["role", ...keys]));
});
