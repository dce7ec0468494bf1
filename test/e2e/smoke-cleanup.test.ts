import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { watchInterrupts } from "../../cli/smoke/interrupts.ts";
import { removalCommand } from "../../cli/smoke/removal-commands.ts";
import { DB } from "../support/cli.ts";
import { describeWithTools, openGcloud } from "../support/real-clients.ts";
import { failedStep, forbidden, SMOKE, smokeSandbox } from "../support/smoke.ts";

const UNDELETABLE = { type: "api-error", method: "DELETE", count: 1000, ...forbidden("compute.any.delete") };
const IN_CLOUD = { output: "text", database: "drover" } as const;

const untilSeen = (seen, line) => vi.waitUntil(() => seen.stderr.includes(line), { timeout: 100_000, interval: 2 });

/** Adds faults at the first Compute call of a step. */
function runWithFaults(cli, step, ...faults) {
  const running = cli.start(`${SMOKE} -o json`);
  cli.intercept(() => {
    if (running.seen.stderr.includes(`${step}: started`))
      for (const fault of faults.splice(0)) cli.world.addFault(fault);
  });
  return running.finished;
}

/** As a user would paste them, each once the last has taken effect. */
async function runCommands(cli, leftovers) {
  cli.world.addFault({ type: "clear" });
  for (const { command } of leftovers) {
    const [first, ...words] = command.split(" ");
    if (first === "curl") {
      expect(command).toContain(`curl -X DELETE ${cli.endpoint}/`);
      expect((await fetch(words[2], { method: words[1] })).status).toBe(200);
    } else {
      expect([first, words[0]]).toEqual([`DROVER_ENDPOINT=${cli.endpoint}`, "drover"]);
      expect((await cli.run(words.slice(1))).code).toBe(0);
    }
    await cli.advance("3m");
  }
}

describe("a real signal", () => {
  function spawnSmoke({ endpoint }) {
    const child = spawn(process.execPath, ["--import", "tsx", "cli/drover.ts", ...SMOKE.split(" "), "-o", "json"], {
      env: { METADATA_SERVER_DETECTION: "none", DROVER_ENDPOINT: endpoint },
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    const seen = { stderr: "" };
    child.stderr.on("data", (chunk) => (seen.stderr += chunk));
    const finished = Promise.all([once(child, "exit"), text(child.stdout)]).then(([[code], stdout]) => ({
      code,
      json: () => JSON.parse(stdout),
    }));
    return { child, seen, finished };
  }

  test.each(["SIGINT", "SIGTERM", "SIGHUP"])("%s in mid-release leaves nothing", async (signal) => {
    const cli = await smokeSandbox();
    // The release cannot end before the signal comes.
    cli.world.addFault({ type: "api-error", path: "/applyUpdatesToInstances", count: 1000 });
    const { child, seen, finished } = spawnSmoke(cli);
    await untilSeen(seen, "release: started");
    expect(cli.list("instances")).toHaveLength(4);

    child.kill(signal);

    const result = await finished;
    expect(failedStep(result)).toMatchObject({ name: "release", reason: "Interrupted" });
    expect(result.json().leftovers).toEqual([]);
    await cli.expectAsBefore();
  });

  test("a second Ctrl-C gives up, and prints the commands that finish the job", async () => {
    const cli = await smokeSandbox({ speed: 30 });
    const { child, seen, finished } = spawnSmoke(cli);
    await untilSeen(seen, "release: started");
    cli.world.addFault({ type: "api-error", method: "DELETE", count: 1000 });

    child.kill("SIGINT");
    await untilSeen(seen, "cleanup: started");
    await sleep(1500);
    child.kill("SIGINT");

    const { leftovers } = (await finished).json();
    expect(leftovers.at(-1).message).toBe("Interrupted.");
    await runCommands(cli, leftovers);
    await cli.expectAsBefore();
  });
});

test.each(["prepare", "create", "undo", "config", "sleep", "wake", "repair", "delete"])(
  "Ctrl-C at the first Compute call of %s leaves nothing",
  async (step) => {
    const cli = await smokeSandbox({ operationSeconds: 20, speed: 600 });
    const running = cli.start(`${SMOKE} -o json`);
    cli.intercept(() => {
      if (running.seen.stderr.includes(`${step}: started`)) running.interrupt();
    });

    const result = await running.finished;
    expect(result.stderr).toContain("Stopping");
    expect(result.json().leftovers).toEqual([]);
    await cli.expectAsBefore();
  },
);

test.each([
  ["3m", 0],
  ["11m", 1],
])("an apply that arrives %s late does not outlive the test", async (by, claims) => {
  const cli = await smokeSandbox({ speed: 30 });
  const result = await runWithFaults(cli, "prepare", { type: "late-events", sources: ["command"], by, count: 1 });

  expect(failedStep(result)).toMatchObject({ name: "create", reason: "NoReceipt" });
  expect(result.json().leftovers).toHaveLength(claims);
  await cli.expectAsBefore();
});

test("one Ctrl-C that arrives twice, as under npx, does not stop the cleanup", () => {
  let signal = () => {};
  const io = { onSignal: (listener) => (signal = listener) };
  const { stopTest, stopCleanup } = watchInterrupts({ io, output: { note() {} } } as never);

  signal();
  signal();

  expect([stopTest.aborted, stopCleanup.aborted]).toEqual([true, false]);
});

test("the group goes when Drover may not delete it", async () => {
  const cli = await smokeSandbox();
  const { status, ...error } = forbidden("compute.instanceGroupManagers.delete");
  cli.intercept(({ method, principal }) =>
    principal && method === "DELETE" ? { status, body: { error: { ...error, errors: [error] } } } : undefined,
  );

  expect(failedStep(await cli.smoke())).toMatchObject({
    name: "delete",
    fix: expect.stringContaining("lacks compute.instanceGroupManagers.delete"),
  });
  await cli.expectAsBefore();
});

test.each([
  ["dies", ["command", "audit", "timer", "tick", "sweep"]],
  ["hears no command but still repairs drift", ["command"]],
])("when Drover %s, all in Compute goes, and the command to release the group is given", async (_how, sources) => {
  const cli = await smokeSandbox();

  const { group, checks, leftovers } = (await runWithFaults(cli, "config", { type: "lost-events", sources })).json();

  expect(checks.at(-1)).toMatchObject({ name: "cleanup", status: "failed", reason: "NotRemoved" });
  expect(leftovers).toMatchObject([{ resource: group, command: expect.stringContaining(`delete ${group} --orphan`) }]);
  await cli.advance("30m");
  const { managed, ...inCompute } = await cli.inventory();
  expect(managed).toEqual([DB, group]);
  expect(JSON.stringify(inCompute)).not.toContain(group.split("/")[2]);
  await runCommands(cli, leftovers);
  await cli.expectAsBefore();
});

test("a disk whose name was taken is not deleted", async () => {
  const cli = await smokeSandbox();
  let taken: string;
  cli.intercept((call, usual) => {
    if (call.method !== "POST" || !call.path.endsWith("/disks")) return;
    taken = call.body.name;
    usual({ ...call, query: {} });
  });

  expect(failedStep(await cli.smoke())).toMatchObject({ name: "prepare" });
  expect(cli.list("disks").map(({ name }) => name)).toContain(taken);
  expect(cli.list("instanceTemplates")).toHaveLength(2);
});

test("what nobody may delete is printed as commands that remove it", async () => {
  const cli = await smokeSandbox();
  cli.world.addFault(UNDELETABLE);

  const { code, stdout } = await cli.run(SMOKE);

  expect(code).toBe(1);
  expect(stdout).toMatch(/^failed +cleanup .* 4 things may be left/m);
  expect(stdout).toMatch(/^# Could not delete .*compute.any.delete/m);
  await runCommands(
    cli,
    stdout.match(/^curl .*/gm).map((command) => ({ command })),
  );
  await cli.expectAsBefore();
});

test("on Google Cloud, the command that releases the group names the deployment", () => {
  expect(
    removalCommand({ kind: "claim", resource: DB, message: "" }, { ...IN_CLOUD, database: "(default)" }, "ops"),
  ).toBe(`drover delete ${DB} --orphan --drover-project ops --database '(default)'`);
});

describeWithTools(["gcloud"], "the commands for Google Cloud", () => {
  test("remove what is left, when gcloud runs them against the sandbox", { timeout: 600_000 }, async () => {
    const cli = await smokeSandbox();
    cli.world.addFault(UNDELETABLE);
    const { leftovers } = (await cli.smoke()).json();
    cli.world.addFault({ type: "clear" });
    const gcloud = await openGcloud({ endpoint: cli.endpoint, project: "another" });
    onTestFinished(gcloud.close);

    for (const leftover of leftovers) {
      const [program, ...words] = removalCommand({ ...leftover, kind: "compute" }, IN_CLOUD, "shop-prod").split(" ");
      expect(program).toBe("gcloud");
      await gcloud.run(...words);
    }

    await cli.expectAsBefore();
  });
});
