import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { cliSandbox, DB, db, drover, startDrover } from "../support/cli.ts";

function hooked(http) {
  const manifest = db();
  return { ...manifest, spec: { ...manifest.spec, disruption: { before: { http } } } };
}

test("drover sandbox calls a server at the address that Compute gives each VM, with the listed secret", async () => {
  const sandbox = startDrover("sandbox --port 0 --speed 0 --hook-secrets -", { stdin: { login: "Basic aHVzaA==" } });
  onTestFinished(() => {
    sandbox.interrupt();
    return sandbox.finished;
  });
  await expect.poll(() => sandbox.seen.stdout).toContain("DROVER_ENDPOINT=");
  const endpoint = sandbox.seen.stdout.trim().split("=")[1];
  const run = (line, stdin) => drover(line, { env: { DROVER_ENDPOINT: endpoint }, stdin });
  const advance = () => fetch(`${endpoint}/sandbox/clock`, { method: "POST", body: '{"advance": "10m"}' });
  await run("apply -f -", db());
  await advance();

  const { items } = await (
    await fetch(`${endpoint}/compute/v1/projects/shop-prod/zones/us-central1-a/instances`)
  ).json();
  const heard = [];
  let port = 0;
  for (const { name, networkInterfaces } of items) {
    const server = createServer(({ url, headers }, response) => {
      heard.push(`${name} ${url} ${headers.authorization}`);
      response.end();
    });
    await once(server.listen(port, networkInterfaces[0].networkIP), "listening");
    onTestFinished(() => void server.close());
    port = server.address().port;
  }
  await run("apply -f -", hooked({ port, path: "/drain/${instance}", authSecret: "login" }));
  await run(`rollout restart ${DB}`);
  await advance();

  expect(heard.sort()).toEqual(["db-0 /drain/db-0 Basic aHVzaA==", "db-1 /drain/db-1 Basic aHVzaA=="]);
  expect((await run(`get ${DB} -o json`)).json().status.activity).toBe("settled");
});

test("a sandbox's refusal names its own flag", async () => {
  const cli = await cliSandbox({ vmPorts: [8008] });

  const refused = await cli.run("apply -f -", { stdin: hooked({ port: 22, path: "/" }) });

  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("--vm-ports") });
});

test.each([
  ["--vm-ports 8008,http", "", "Give ports"],
  ["--vpc-egress default", "", "projects/PROJECT/global/networks/NAME"],
  ["--hook-secrets -", '{"login": Basic aHVzaA== "', "one map from secrets' names to headers"],
  ["--hook-secrets -", '["Basic aHVzaA=="]', "one map from secrets' names to headers"],
])("sandbox %s is refused", async (flags, stdin, message) => {
  const { code, stderr } = await drover(`sandbox --port 0 ${flags}`, { stdin });

  expect(code).toBe(2);
  expect(stderr).toContain(message);
  expect(stderr).not.toContain("aHVzaA");
});

test("a deployment from before http refuses it, and the command says to upgrade", async () => {
  const cli = await cliSandbox();
  const publish = cli.world.publish.bind(cli.world);
  cli.world.publish = (topic, message) =>
    publish(topic, { ...message, data: btoa(atob(message.data).replace('"http"', '"unknown"')) });

  const refused = await cli.run("apply -f -", { stdin: hooked({ port: 8008, path: "/" }) });

  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("older than the drover command. Upgrade it"),
  });
});
