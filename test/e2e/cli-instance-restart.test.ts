import { expect, test } from "vitest";
import { cliSandbox, DB, db } from "../support/cli.ts";

async function sandboxWithDb() {
  const cli = await cliSandbox();
  await cli.given(db({ names: ["db-0", "db-1", "db-2"] }));
  const from = cli.world.simulator.vmLog.length;
  return { cli, story: () => cli.world.simulator.vmLog.slice(from).map(({ kind, vm }) => `${kind} ${vm}`) };
}

test("restart and replace wait for their VMs, and the journal says who asked for which", async () => {
  const { cli, story } = await sandboxWithDb();

  const restarted = await cli.runThrough("instance restart db db-1 db-2 --wait --by ana -o json");
  const replaced = await cli.runThrough("instance replace db db-0 --wait --by ana");

  expect([restarted.code, replaced.code]).toEqual([0, 0]);
  expect(restarted.json().results).toMatchObject([{ group: DB, type: "instance.restart", state: "done" }]);
  expect(story()).toEqual(["restarted db-1", "restarted db-2", "recreated db-0"]);
  const { entries } = (await cli.run("log db --by ana -o json")).json();
  expect(entries.filter(({ kind }) => kind === "command")).toMatchObject([
    { type: "instance.restart", message: "db-1, db-2 will be restarted" },
    { type: "instance.replace", message: expect.stringContaining("that keeps disk db-0-data") },
  ]);
});

test("instance list shows the queue, and an abort by selector empties it", async () => {
  const { cli, story } = await sandboxWithDb();
  await cli.given({
    ...db({ names: ["db-0", "db-1", "db-2"] }),
    metadata: { ...db().metadata, labels: { app: "db" } },
  });

  await cli.run("instance restart db db-1 db-2");
  await cli.advance("10s");
  const { instances } = (await cli.run("instance list db -o json")).json();
  await cli.run("rollout abort -l app=db");
  await cli.advance("20m");

  expect(instances.map(({ place }) => place)).toEqual([undefined, 0, 1]);
  expect(story()).toEqual(["restarted db-1"]);
});

test("a wrong name exits 1, no name 2, and a wait in a paused group 3", async () => {
  const { cli, story } = await sandboxWithDb();

  const mistyped = await cli.run("instance replace db db_1x");
  const unknown = await cli.run("instance replace db db1");
  const nameless = await cli.run("instance restart db");
  await cli.run("pause db");
  const held = await cli.runThrough("instance restart db db-1 --wait");

  expect([mistyped.code, unknown.code, nameless.code, held.code]).toEqual([2, 1, 2, 3]);
  expect(unknown.stdout).toContain("did you mean db-1?");
  expect(story()).toEqual([]);
});
