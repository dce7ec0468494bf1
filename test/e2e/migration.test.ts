import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { cliSandbox } from "../support/cli.ts";
import { describeWithTools, openGcloud, openTofu } from "../support/real-clients.ts";

const PROJECT = "shop-prod";
const WEB = `${PROJECT}/us-central1/web`;
const DB = `${PROJECT}/us-central1-a/db`;
const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");
const isWrite = ({ method, path }) => method !== "GET" && !/\/(list\w+|wait)$/.test(path);

/** The shell blocks of the page, each as its lines. */
const steps = [...read("../../docs/migrating.md").matchAll(/```sh\n(.*?)\n```/gs)].map(([, block]) =>
  block.split("\n"),
);

/** Runs the lines as a shell in OpenTofu's folder would, and gives what each printed. */
async function follow(lines, sandbox, tofu) {
  const results = [];
  for (const line of lines) {
    const [command, target] = line.split(" > ");
    const [program, ...args] = command.split(" ");
    const inFolder = args.map((arg, index) => (args[index - 1] === "-f" ? join(tofu.folder, arg) : arg));
    const result = program === "tofu" ? await tofu.attempt(...args) : await sandbox.run(inFolder);
    expect(result.code, `${line}\n${result.stdout}${result.stderr}`).toBe(0);
    if (target) writeFileSync(join(tofu.folder, target), result.stdout);
    results.push(result);
  }
  return results;
}

describeWithTools(["tofu", "gcloud"], "the migration page", () => {
  test("groups that OpenTofu made move to Drover untouched, and outside changes are then repaired or reported", async () => {
    const sandbox = await cliSandbox({ speed: 10, operationSeconds: 0 });
    const { simulator } = sandbox.world;
    const target = { endpoint: sandbox.endpoint, project: PROJECT };
    const tofu = await openTofu({ ...target, providerSettings: 'poll_interval = "1s"' });
    onTestFinished(tofu.close);
    const gcloud = await openGcloud(target);
    onTestFinished(gcloud.close);

    tofu.write("main.tf", read("../fixtures/convert/migration/main.tf"));
    await tofu.apply();
    await sandbox.advance("20m");
    expect(sandbox.templatesOf(WEB)).toEqual({ "web-v1": 3 });
    expect(sandbox.templatesOf(DB)).toEqual({ "db-v1": 2 });
    const vmEvents = simulator.vmLog.length;
    simulator.resetCalls();

    const [write, apply, convert, handOver] = steps;
    const [imported, plan] = await follow(write, sandbox, tofu);
    expect(plan.stdout).toMatch(/no changes/i);
    await follow(apply, sandbox, tofu);

    const [, converted] = await follow(convert, sandbox, tofu);
    const plainPlan = (file) => sandbox.run(["plan", "-o", "json", "-f", join(tofu.folder, file)]);
    expect((await plainPlan("converted.yaml")).json().changes).toEqual([]);
    expect((await plainPlan("state.json")).json().changes).toEqual([]);

    tofu.write("main.tf", converted.stderr.slice(converted.stderr.indexOf("removed {")));
    const [handOverPlan] = await follow(handOver, sandbox, tofu);
    expect(handOverPlan.stdout).toContain("0 to destroy");
    expect(await tofu.run("state", "list")).toBe("");

    const [db, web] = ["db", "web"].map((name) =>
      parseAllDocuments(imported.stdout)
        .map((document) => document.toJS())
        .find(({ metadata }) => metadata.name === name),
    );
    db.spec.management.drift = "report";
    await sandbox.given(db);
    await sandbox.advance("2h");
    expect(simulator.calls.filter(isWrite)).toEqual([]);
    expect(simulator.vmLog).toHaveLength(vmEvents);

    const managed = ["compute", "instance-groups", "managed"];
    const described = await gcloud.run(...managed, "describe", "web", "--region=us-central1");
    expect((await sandbox.run("convert -f - -o json", { stdin: described })).json()).toEqual([web]);

    await gcloud.run(...managed, "update", "web", "--region=us-central1", "--initial-delay=5");
    await gcloud.run(...managed, "update", "db", "--zone=us-central1-a", "--description=Changed");
    await sandbox.advance("5m");

    const statusOf = async (group) => (await sandbox.run(`get ${group} -o json`)).json().status;
    const [repaired, reported] = [await statusOf(WEB), await statusOf(DB)];
    expect(repaired.manager.autoHealingPolicies[0].initialDelaySec).toBe(
      web.spec.manager.autoHealingPolicies[0].initialDelaySec,
    );
    expect(repaired.conditions).toContainEqual(expect.objectContaining({ type: "Synced", status: "True" }));
    expect(reported.manager.description).toBe("Changed");
    expect(reported.conditions).toContainEqual(
      expect.objectContaining({ type: "Synced", status: "False", message: expect.stringContaining("description") }),
    );
    expect(simulator.vmLog).toHaveLength(vmEvents);
  }, 400_000);
});
