import { expect, test } from "vitest";
import { cliSandbox, DB, db } from "../support/cli.ts";
import { storedGroups } from "../support/format-1.ts";

const WEB = "shop-prod/us-central1/web";

async function sandboxGiving(record) {
  const cli = await cliSandbox();
  cli.world.store.load = async () => ({ record, version: "1" });
  return cli;
}

test("the command reads a record that an older release's sandbox gives in format 1", async () => {
  const cli = await sandboxGiving(storedGroups().find(({ record }) => record.group === WEB).record);

  const { code, json } = await cli.run(`rollout status ${WEB} -o json`);

  expect(code).toBe(0);
  expect(json().rollout).toMatchObject({ phase: "AwaitingApproval", template: "v2" });
});

test("the command says to upgrade it when a later release's sandbox gives a record", async () => {
  const cli = await sandboxGiving({ format: 99, group: WEB });

  const { code, stderr } = await cli.run(`get ${WEB}`);

  expect(code).toBe(1);
  expect(stderr).toMatch(/format 99.*upgrade it/);
  expect(stderr).not.toMatch(/\n\s+at /);
});

/** Its schemas are strict, and lack what has been added since. */
async function sandboxWithOlderSchemas() {
  const cli = await cliSandbox();
  const publish = cli.world.publish.bind(cli.world);
  cli.world.publish = (topic, message) => {
    const text = atob(message.data).replace(
      /"(instance\.(?:edit|restart|replace)|sequenceName|resetSequence|restore)"/,
      '"unknown"',
    );
    return publish(topic, { ...message, data: btoa(text) });
  };
  await cli.given(db({ names: ["db-0"] }));
  return cli;
}

test("instance put sends whole configs to a deployment that cannot read an edit", async () => {
  const cli = await sandboxWithOlderSchemas();

  const { code, json } = await cli.runThrough("instance put db db-0 --metadata tier=gold --wait -o json");

  expect(code).toBe(0);
  expect(json().results).toMatchObject([{ type: "instance.put", state: "done" }]);
  expect(cli.world.simulator.vmsOf(DB)[0].metadata).toMatchObject({ role: "replica", tier: "gold" });
});

test("a new flag is sent only when it is given, and its refusal says to upgrade", async () => {
  const cli = await sandboxWithOlderSchemas();

  const released = await cli.run("rollout start db --template db-v2 --sequence 5");
  const named = await cli.run("rollout start db --template db-v3 --sequence 1 --sequence-name release");

  expect(released).toMatchObject({ code: 0, stderr: "" });
  expect(named).toMatchObject({ code: 1, stderr: expect.stringContaining("Upgrade it") });
});

test.each(["restart", "replace"])("instance %s says to upgrade, and suggests no other command", async (verb) => {
  const cli = await sandboxWithOlderSchemas();

  const { code, json, stderr } = await cli.run(`instance ${verb} db db-0 --wait -o json`);

  expect({ code, stderr }).toMatchObject({ code: 1, stderr: expect.stringContaining("Upgrade it") });
  expect(json().results).toMatchObject([
    { state: "refused", message: `this deployment does not know instance ${verb}, so no VM was touched` },
  ]);
});
