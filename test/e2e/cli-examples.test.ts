import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { cliSandbox } from "../support/cli.ts";

test("a sandbox refuses only the Kafka example, and the note leads to a manifest that it takes", async () => {
  const cli = await cliSandbox();
  const managed = async () => (await cli.world.store.summaries()).map(({ group }) => group.split("/")[2]).sort();

  const refused = await cli.run("apply -f examples");

  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('"Webhooks" in docs/sandbox.md') });
  expect(await managed()).toEqual(["db", "staging", "web"]);

  const [, from, to] = /## Webhooks\n[^#]*sed 's\|(.*)\|(.*)\|'/.exec(readFileSync("docs/sandbox.md", "utf8")) ?? [];
  const stdin = readFileSync("examples/kafka.yaml", "utf8").replaceAll(from, to);
  expect(await cli.run("apply -f -", { stdin })).toMatchObject({ code: 0, stderr: "" });
  expect(await managed()).toContain("kafka");
});
