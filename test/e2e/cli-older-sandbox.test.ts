import { expect, test } from "vitest";
import { cliSandbox } from "../support/cli.ts";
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
