import { createHash } from "node:crypto";
import { describe, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { cliSandbox, DB, db, WEB, web } from "../support/cli.ts";

const MANAGER = "/compute/v1/projects/shop-prod/zones/us-central1-a/instanceGroupManagers/web";
const stagingWeb = () => web({ size: 1, metadata: { project: "shop-staging", labels: { env: "staging" } } });

describe("apply", () => {
  test("with --wait it ends when the VMs are up, and logs plain lines on the way", async () => {
    const cli = await cliSandbox();

    const result = await cli.runThrough("apply -f - --wait -o json", { stdin: web() });

    expect(result.code).toBe(0);
    expect(result.json().results).toMatchObject([{ group: WEB, type: "group.apply", state: "done" }]);
    expect(cli.world.simulator.vmsOf(WEB).filter((vm) => vm.healthy)).toHaveLength(4);
    expect(result.stderr).toContain(`${WEB}  VMs v1 (4 ready)`);
    expect(result.stderr).not.toContain("\u001b");
  });

  test("one invalid document means nothing is applied", async () => {
    const cli = await cliSandbox();

    const result = await cli.run("apply -f -", { stdin: [db(), web({ size: -1 })] });

    expect(result.code).toBe(2);
    expect(await cli.world.store.summaries()).toEqual([]);
  });

  test("one command too large to send means nothing is applied", async () => {
    const cli = await cliSandbox();
    const noise = (seed: string) => createHash("shake256", { outputLength: 20_000 }).update(seed).digest("base64");
    const large = db({ names: Array.from({ length: 30 }, (_, index) => `db-${index}`) });
    for (const name of Object.keys(large.spec.instances))
      large.spec.instances[name].preservedState.metadata.key = noise(name);

    const result = await cli.run("apply -f -", { stdin: [web(), large] });

    expect(result).toMatchObject({ code: 2, stderr: expect.stringMatching(/db: the command is .* limit/) });
    expect(await cli.world.store.summaries()).toEqual([]);
  });

  test("a timeout exits 1 and cancels nothing", async () => {
    const cli = await cliSandbox();

    const result = await cli.run("apply -f - --wait --timeout 1s -o json", { stdin: web() });
    await cli.advance("15m");

    expect(result.code).toBe(1);
    expect(result.json().results).toMatchObject([{ state: "timedOut" }]);
    expect(cli.templatesOf(WEB)).toEqual({ v1: 4 });
  });

  test("--allow-destroy covers only the groups it names, and a refusal outranks a success", async () => {
    const cli = await cliSandbox();
    const config = { onRemove: "deleteInstance" };
    await cli.given(web(), db({ config }));
    const stdin = [web({ size: 2 }), db({ names: ["db-0"], config })];

    const refused = await cli.run("apply -f - --allow-destroy web -o json", { stdin });
    await cli.advance("15m");
    expect(refused.code).toBe(1);
    expect(refused.json().results).toMatchObject([
      { state: "accepted" },
      { state: "refused", reason: "NeedsAllowDestroy" },
    ]);
    expect(cli.templatesOf(DB)).toEqual({ "db-v1": 2 });

    expect((await cli.run("apply -f - --allow-destroy bd", { stdin })).code).toBe(2);
    expect((await cli.runThrough("apply -f - --allow-destroy db --wait", { stdin })).code).toBe(0);
    expect(cli.templatesOf(DB)).toEqual({ "db-v1": 1 });
  });

  test("--allow-destroy never covers a namesake", async () => {
    const cli = await cliSandbox();
    const result = await cli.run("apply -f - --allow-destroy web", { stdin: [web(), stagingWeb()] });
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("shop-staging") });
  });
});

describe("plan", () => {
  test("shows a creation and writes nothing; after the apply it is empty", async () => {
    const cli = await cliSandbox();

    const before = await cli.run("plan -f - -o json", { stdin: web() });
    expect(before.code).toBe(0);
    expect(before.json().changes).toContainEqual(expect.objectContaining({ group: WEB, action: "create" }));
    expect(cli.world.simulator.groups()).toEqual([]);
    expect(await cli.world.store.summaries()).toEqual([]);

    await cli.given(web());
    expect((await cli.run("plan -f - -o json", { stdin: web() })).json()).toMatchObject({ changes: [], refusals: [] });
  });

  test("is a coloured diff on a terminal", async () => {
    const cli = await cliSandbox();
    await cli.given(web());
    const stdin = web({ manager: { namedPorts: [{ name: "http", port: 8080 }] } });

    const { stdout } = await cli.run("plan -f -", { stdin, terminal: true });

    expect(stdout).toMatch(/namedPorts.*8080/);
    expect(stdout).toContain("\u001b[32m");
  });

  test("that only lacks --allow-destroy lists what is lost and exits 0", async () => {
    const cli = await cliSandbox();
    const settings = { autoDelete: "ON_PERMANENT_INSTANCE_DELETION", config: { onRemove: "deleteInstance" } };
    await cli.given(db(settings));

    const { code, stdout } = await cli.run("plan -f -", { stdin: db({ ...settings, names: ["db-0"] }) });

    expect(code).toBe(0);
    expect(stdout).toContain("delete 1 VM: db-1");
    expect(stdout).toMatch(/loses .*db-1-data/);
    expect(stdout).toContain(`Apply needs --allow-destroy ${DB}`);
  });

  test("exits 1 when the apply would be refused", async () => {
    const cli = await cliSandbox();
    const inZones = (...zones: string[]) =>
      web({
        metadata: { location: "us-central1" },
        manager: { distributionPolicy: { zones: zones.map((zone) => ({ zone })) } },
      });
    await cli.given(inZones("us-central1-a", "us-central1-b"));

    const result = await cli.run("plan -f - -o json", { stdin: inZones("us-central1-a", "us-central1-c") });

    expect(result.code).toBe(1);
    expect(result.json().refusals).toMatchObject([{ message: expect.stringContaining("zones") }]);
  });
});

describe("get", () => {
  test("lists the fleet, narrowed by labels or project", async () => {
    const cli = await cliSandbox();
    await cli.given(web({ metadata: { labels: { env: "prod" } } }), stagingWeb(), db());
    const listed = async (flags: string) =>
      (await cli.run(`get ${flags}`)).stdout
        .split("\n")
        .slice(1, -1)
        .map((row) => row.split(" ")[0]);

    expect((await cli.run("get")).stdout).toMatch(/us-central1-a\/web +settled +4\/4 +v1/);
    expect(await listed("-l env=prod")).toEqual([WEB]);
    expect(await listed("--selector env,env!=prod")).toEqual(["shop-staging/us-central1-a/web"]);
    expect(await listed("-l !env")).toEqual([DB]);
    expect(await listed("--project shop-prod")).toEqual([DB, WEB]);
  });

  test("finds a group by any form, and helps when it cannot", async () => {
    const cli = await cliSandbox();
    await cli.given(web(), stagingWeb());

    for (const form of [WEB, `https://www.googleapis.com${MANAGER}`, "web --project shop-prod"]) {
      expect((await cli.run(`get ${form} -o json`)).json()).toMatchObject({
        ...web(),
        status: { templatesInUse: { v1: 4 } },
      });
    }
    expect(await cli.run("get web")).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/shop-prod.*shop-staging/),
    });
    expect(await cli.run("get wbe")).toMatchObject({ code: 1, stderr: expect.stringContaining(WEB) });
  });

  test("says who drifted the group, and keeps their text from steering the terminal", async () => {
    const cli = await cliSandbox();
    const description = "\u001b[2J\u009b\u202eshop";
    await cli.given(web({ manager: { description }, spec: { management: { drift: "report" } } }));
    const principal = "ana\u001b[2J@example.com";
    cli.world.simulator.request({ method: "POST", path: `${MANAGER}/resize`, query: { size: "7" }, principal });
    await cli.advance("5m");

    const [text, json, yaml] = await Promise.all(
      ["text", "json", "yaml"].map((format) => cli.run(`get web -o ${format}`)),
    );

    expect(text.stdout).toMatch(/changed by ana\\u001b\[2J@example.com at 2027-03-01 10:15Z/);
    expect(text.stdout).toMatch(/targetSize: found 7, wanted 4/);
    expect(json.json().spec.manager.description).toBe(description);
    expect(parse(yaml.stdout)).toEqual(json.json());
    expect((text.stdout + json.stdout + yaml.stdout).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  });

  test("--watch writes a line only when something changes, until interrupted", async () => {
    const cli = await cliSandbox();
    await cli.given(web());

    const watching = cli.start("get web --watch");
    await vi.waitFor(() => expect(watching.seen.stdout).toContain("v1 (4 ready)"), 30_000);
    await cli.given(web({ size: 6 }));
    await vi.waitFor(() => expect(watching.seen.stdout).toContain("v1 (6 ready)"), 30_000);
    watching.interrupt();

    const { code, stdout } = await watching.finished;
    expect(code).toBe(0);
    expect(stdout.match(/v1 \(4 ready\)/g)).toHaveLength(1);
  });

  test("--watch with -o json still prints one value", async () => {
    const cli = await cliSandbox();
    await cli.given(web());

    const watching = cli.start("get --watch -o json");
    await vi.waitFor(() => expect(watching.seen.stderr).toContain(WEB), 30_000);
    watching.interrupt();

    expect((await watching.finished).json().groups).toMatchObject([web()]);
  });
});

describe("delete", () => {
  test("needs --allow-destroy, wherever it stands", async () => {
    const cli = await cliSandbox();
    await cli.given(web());

    expect(await cli.run("delete web")).toMatchObject({ code: 1, stdout: expect.stringContaining("--allow-destroy") });
    await cli.advance("15m");
    expect(cli.world.simulator.groups()).toEqual([WEB]);

    expect((await cli.runThrough("delete --allow-destroy web --wait")).code).toBe(0);
    expect(cli.world.simulator.groups()).toEqual([]);
    expect((await cli.run(`get ${WEB} -o json`)).json().error.reason).toBe("NotFound");
  });

  test("--orphan forgets the group and leaves it running", async () => {
    const cli = await cliSandbox();
    await cli.given(web());

    expect((await cli.runThrough("delete web --orphan --wait")).code).toBe(0);

    expect(cli.templatesOf(WEB)).toEqual({ v1: 4 });
    expect((await cli.run("get -o json")).json()).toEqual({ groups: [] });
  });

  test.each([false, true])("--orphan --restore gives the size back (after a plain orphan: %s)", async (isOrphan) => {
    const cli = await cliSandbox();
    await cli.given(web());
    await cli.runThrough("schedule override web --size 0 --for 9h --wait");
    if (isOrphan) expect((await cli.run("delete web --orphan")).stdout).toContain("--restore");

    expect((await cli.runThrough("delete web --orphan --restore --wait")).code).toBe(0);

    expect(cli.templatesOf(WEB)).toEqual({ v1: 4 });
    expect((await cli.run("get -o json")).json()).toEqual({ groups: [] });
  });
});

describe("pause and resume", () => {
  test("--all holds every group, and a wait on one exits 3", async () => {
    const cli = await cliSandbox();
    await cli.given(web(), db());

    expect((await cli.runThrough("pause --all --wait -o json")).json().results).toMatchObject([
      { state: "done" },
      { state: "done" },
    ]);
    expect((await cli.runThrough("apply -f - --wait", { stdin: web({ size: 6 }) })).code).toBe(3);
    expect(cli.templatesOf(WEB)).toEqual({ v1: 4 });

    expect((await cli.runThrough("resume --all --wait")).code).toBe(0);
    expect(cli.templatesOf(WEB)).toEqual({ v1: 6 });
  });

  test("resume shows outside changes, and undoes them only with --revert", async () => {
    const cli = await cliSandbox();
    await cli.given(web());
    await cli.run("pause web");
    cli.world.simulator.request({
      method: "POST",
      path: `${MANAGER}/resize`,
      query: { size: "7" },
      principal: "ana@example.com",
    });
    await cli.advance("5m");

    const refused = await cli.run("resume web");
    await cli.advance("15m");
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("ana@example.com") });
    expect(refused.stdout).toContain("--revert");
    expect(cli.templatesOf(WEB)).toEqual({ v1: 7 });

    expect((await cli.runThrough("resume web --revert --wait")).code).toBe(0);
    expect(cli.templatesOf(WEB)).toEqual({ v1: 4 });
  });
});
